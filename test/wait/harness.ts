import { eventually } from 'trimtab/testing'
import { type Report, waitFor } from 'trimtab/wait'
import { expect, onTestFinished } from 'vitest'
import { client, cluster } from '../support/cluster.js'

/** Starts a wait. `until` resolves once it reports these objects, and fails if it has ended instead. */
export function waiting(targets, options = {}, from = client) {
  const stop = new AbortController()
  const warnings = []
  let latest: Report | undefined
  const result = waitFor(from, targets, {
    timeout: '150s',
    signal: stop.signal,
    onProgress: (report) => {
      latest = report
    },
    onWarning: (warning) => warnings.push(warning),
    ...options,
  })
  const ended = new AbortController()
  result.then((report) => ended.abort(new Error(`The wait ended: ${JSON.stringify(report)}`)), ended.abort.bind(ended))
  onTestFinished(() => stop.abort())
  const whileWaiting = (check) => eventually(() => check(latest), { signal: ended.signal })
  return {
    result,
    warnings,
    until: (objects) => whileWaiting((report) => expect(report?.objects).toMatchObject(objects)),
    /** Resolves once it has gone on for this much longer, by its own clock. */
    async outlasts(ms) {
      const since = latest.elapsedMs
      await whileWaiting(({ elapsedMs }) => elapsedMs > since + ms)
    },
  }
}

/** A custom kind whose controller is the test. */
export function customKind(group, kind, { status = true, scope = 'Namespaced', shortNames = [] } = {}) {
  const plural = `${kind.toLowerCase()}s`
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: open, ...(status && { status: open }) } } }
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }]
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural, shortNames }, versions },
  }
  const object = (name, spec = {}, metadata = {}) => ({
    apiVersion: `${group}/v1`,
    kind,
    metadata: { name, ...metadata },
    spec,
  })
  return { crd, object, install: () => cluster.apply([crd]).then(() => object) }
}

export async function setStatus({ apiVersion, kind, metadata }, status) {
  await client.patch(await client.discovery.kindOf(apiVersion, kind), metadata, { status }, { subresource: 'status' })
}

export const readyCondition = (status, reason, message = '') => ({
  conditions: [{ type: 'Ready', status, reason, message }],
})
