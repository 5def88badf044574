import { converting, defaulting, manifestsOf, operator, resource, validating } from 'trimtab'
import { ConfigMap, Pod } from 'trimtab/kinds'
import { expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { z } from 'zod'
import { cluster, unique } from '../support/cluster.js'

const name = unique('shop')
const Cart = resource(`${name}.example.com/v1`, 'Cart', {
  spec: z.object({ size: z.int() }),
  conditions: [],
  versions: { v1beta1: { spec: z.object({ count: z.int() }) } },
})
const steps = {
  toMain: ({ spec }) => ({ spec: { size: spec.count } }),
  fromMain: ({ spec }) => ({ spec: { count: spec.size } }),
}
const allow = { validate: () => [] }
const shop = operator(name, [], {
  webhooks: [
    converting(Cart, { v1beta1: steps }),
    validating(Cart, { ...allow, reads: [ConfigMap] }),
    defaulting(Pod, { namespaceLabels: { shop: 'open' }, fill() {} }),
  ],
})
const the = (manifests, kind) => manifests.find((each) => each.kind === kind)
const granted = (manifests, kind) =>
  the(manifests, kind)
    .rules.filter(({ resources }) => !resources.includes('leases'))
    .map(({ resources, resourceNames = '*', verbs }) => `${resources}/${resourceNames}: ${verbs}`)
    .sort()

test('the API server accepts the manifests, with the Pod under the restricted level', async () => {
  const [namespace, ...rest] = manifestsOf(shop)
  const labels = { 'pod-security.kubernetes.io/warn': 'restricted' }
  await cluster.apply([{ ...namespace, metadata: { ...namespace.metadata, labels } }])
  const mounting = the(manifestsOf(shop, { certManager: true }), 'Deployment')
  const input = [...rest, mounting].map((each) => stringify(each)).join('---\n')
  const output = await cluster.kubectl(['create', '--dry-run=server', '--warnings-as-errors', '-o=name', '-f-'], input)
  expect(output).toContain(`service/${name}-webhook\nmutatingwebhookconfiguration`)
})

test('a second field manager applies the policies and webhooks without a conflict', async () => {
  const manifests = manifestsOf(shop, { only: ['policies', 'webhooks'], webhookUrl: 'https://127.0.0.1:1' })
  const input = manifests.map((each) => stringify(each)).join('---\n')
  await cluster.apply(manifests)
  onTestFinished(() => cluster.kubectl(['delete', '-f-'], input))
  const output = await cluster.kubectl(['apply', '--server-side', '-f-'], input)
  expect(output.match(/serverside-applied/g)).toHaveLength(4)
})

test('the Service leads to the port that is served, and the probe waits for no list', () => {
  const manifests = manifestsOf(shop)
  const { metadata, spec } = the(manifests, 'Deployment').spec.template
  const service = the(manifests, 'Service')
  expect(metadata.labels).toMatchObject(service.spec.selector)
  expect(spec.containers[0].ports).toContainEqual({ name: service.spec.ports[0].targetPort, containerPort: 9443 })
  expect(spec.containers[0].readinessProbe.httpGet.path).toBe('/readyz/webhooks')
  expect(the(manifests, 'CustomResourceDefinition').spec.conversion.webhook.clientConfig).toEqual({
    service: { ...service.metadata, path: `/converting/carts.${Cart.group}` },
  })
})

test('a self-issued certificate needs rights to its own objects only', () => {
  expect(granted(manifestsOf(shop), 'Role')).toEqual([`secrets/${name}-webhook-tls: create,list,patch,watch`])
  expect(granted(manifestsOf(shop), 'ClusterRole')).toEqual([
    'configmaps/*: get,list',
    `customresourcedefinitions/carts.${Cart.group}: list,patch,watch`,
    `mutatingwebhookconfigurations/${name}-webhook: list,patch,watch`,
    `validatingwebhookconfigurations/${name}-webhook: list,patch,watch`,
  ])
})

test('with cert-manager it needs none, and mounts the certificate whose authority is injected', () => {
  const manifests = manifestsOf(shop, { certManager: true })
  expect([...granted(manifests, 'Role'), ...granted(manifests, 'ClusterRole')]).toEqual(['configmaps/*: get,list'])
  const { metadata, spec } = manifests.findLast(({ kind }) => kind === 'Certificate')
  expect(spec.dnsNames).toEqual([`${name}-webhook.${name}-system.svc`])
  for (const kind of ['CustomResourceDefinition', 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
    const from = the(manifests, kind).metadata.annotations['cert-manager.io/inject-ca-from']
    expect(from).toBe(`${metadata.namespace}/${metadata.name}`)
  }
  const { volumes, containers } = the(manifests, 'Deployment').spec.template.spec
  const volume = volumes.find(({ secret }) => secret?.secretName === spec.secretName)
  const { mountPath } = containers[0].volumeMounts.find((each) => each.name === volume.name)
  expect(containers[0].args).toContain(`--webhook-cert-dir=${mountPath}`)
})

test('a confined operator is called only for its namespaces', () => {
  const manifests = manifestsOf(shop, { watchNamespaces: ['a'] })
  expect(the(manifests, 'ValidatingWebhookConfiguration').webhooks[0].namespaceSelector.matchExpressions).toEqual([
    { key: 'kubernetes.io/metadata.name', operator: 'In', values: ['a'] },
  ])
  expect(granted(manifests, 'ClusterRole').join()).not.toContain('configmaps')
})

test.each([
  ['is there twice', () => operator('a', [], { webhooks: [validating(Pod, allow), validating(Pod, allow)] })],
  ['needs a validate function', () => validating(Pod, {})],
  ['needs a timeout', () => validating(Pod, { ...allow, timeout: '31s' })],
  ['needs operations from CREATE, UPDATE', () => defaulting(Pod, { fill() {}, operations: ['DELETE'] })],
  ['not a valid label key', () => validating(Pod, { ...allow, labels: { 'a b': 'c' } })],
  ['needs toMain and fromMain for v1beta1', () => converting(Cart, {})],
  ['names v2', () => converting(Cart, { v1beta1: steps, v2: steps })],
  ['must be https://', () => manifestsOf(shop, { webhookUrl: 'http://127.0.0.1' })],
])('a declaration is refused with "%s"', (message, declare) => {
  expect(declare).toThrow(message)
})
