import { execFileSync } from 'node:child_process'
import { gunzipSync, gzipSync } from 'node:zlib'
import { Secret } from 'trimtab/kinds'
import { expect } from 'vitest'
import { client, cluster } from '../support/cluster.js'

export const containing = (text) => expect.stringContaining(text)

export const configMap = (name, data = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data })

/** The simulated node plays what the image names, such as `failed-job` or `slow-start-1h`. */
export const job = (name, image, { annotations, ...spec } = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, annotations },
  spec: {
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image }] } },
    ...spec,
  },
})

export const hook = (name, image, events = 'pre-install,pre-upgrade') =>
  job(name, image, { annotations: { 'helm.sh/hook': events } })

export const endlessHook = (name) => hook(name, 'slow-start-1h')

export const crd = (group, description = 'first') => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `things.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind: 'Thing', plural: 'things' },
    versions: [
      { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object', description } } },
    ],
  },
})

export const chartYaml = (name, more = {}) => JSON.stringify({ apiVersion: 'v2', name, version: '1.0.0', ...more })

export const setSecret = (namespace, name, stringData) => client.apply(Secret, { namespace, name }, { stringData })

/** The status of each revision, oldest first, as `helm history` gives them. */
export async function historyOf(namespace, name) {
  const revisions = JSON.parse(await cluster.helm(['history', name, '-n', namespace, '-o', 'json']))
  return revisions.map(({ status }) => status)
}

/** The command lines of the Helm processes that work in a namespace. */
export const helmProcesses = (namespace) =>
  execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(`--namespace=${namespace} `))

/** The release in one of Helm's storage Secrets, and the `data` that stores one. */
export const unpackRecord = ({ data }) => JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')))
export const packRecord = (release) => ({ release: btoa(gzipSync(JSON.stringify(release)).toString('base64')) })
