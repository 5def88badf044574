import { crdOf } from 'trimtab'
import { toKubeconfig } from 'trimtab/client'
import { CustomResourceDefinition, Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, onTestFinished, test } from 'vitest'
import { kymaCrd } from '../../src/operators/compass/stand-in/kyma.js'
import { agentSecret, leastAccess } from './runtime-cluster.js'
import { idLabel, Kyma, landscape, Mapping } from './support.js'

/** What Compass Manager's CRD demands of a mapping. */
function upstreamCrd() {
  const crd = crdOf(Mapping)
  const properties = { registered: { type: 'boolean' }, configured: { type: 'boolean' }, state: { type: 'string' } }
  const status = { type: 'object', required: ['registered', 'configured'], properties }
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object' }, status } } }
  const version = { name: 'v1beta1', served: true, storage: true, subresources: { status: {} }, schema }
  return { ...crd, spec: { ...crd.spec, versions: [version] } }
}

// The tests that change a CRD use the second cluster as the control plane, since other files use the first.
export function switchingTests(second) {
  test("adopts Compass Manager's work with no mutation, and the mapping stays Ready throughout", async () => {
    const kcp = await landscape()
    const runtime = kcp.upstreamRuntime('a')
    const { token, connectorURL } = kcp.registry.requestOneTimeTokenForRuntime(runtime, 'account')
    const stringData = { CONNECTOR_URL: connectorURL, TOKEN: token, RUNTIME_ID: runtime.id, TENANT: 'account' }
    await second.client.delete(Secret, agentSecret)
    const secret = await second.client.create(Secret, { metadata: agentSecret, stringData })
    await kcp.addKyma('a')
    await kcp.addKubeconfig('a', toKubeconfig(await leastAccess(second)))
    await kcp.upstreamMapping('a', runtime.id)
    const { metadata, status } = await kcp.mapping('a')
    expect(status).toEqual({ registered: true, configured: true, state: 'Ready' })

    const seen = []
    const watching = new AbortController()
    onTestFinished(() => watching.abort())
    const from = { namespace: kcp.namespace, resourceVersion: metadata.resourceVersion, signal: watching.signal }
    kcp.client.watch(Mapping, from, ({ type, object }) => type === 'MODIFIED' && seen.push(object)).catch(() => {})
    await kcp.start({ APP_RESYNC_INTERVAL: '300ms' })
    const ready = await kcp.until('a', 'Ready')
    await kcp.more('runtime')
    await eventually(() => seen.some((each) => each.metadata.resourceVersion === ready.metadata.resourceVersion))
    for (const each of seen) expect(each).toMatchObject({ metadata: { labels: metadata.labels }, status })
    expect(kcp.mutations()).toEqual([])
    expect(await second.client.get(Secret, agentSecret)).toEqual(secret)
  })

  test("what it stores is valid under Compass Manager's CRD, and survives a switch there and back", async () => {
    const kcp = await landscape(second)
    const running = await kcp.start()
    await kcp.addKyma('a')
    await kcp.addKyma('stuck', { 'kyma-project.io/global-account-id': undefined })
    const id = await kcp.registered('a')
    await kcp.until('stuck', 'Registered', { status: 'False' })
    await running.stop()

    await second.apply([upstreamCrd()])
    for (const [name, status] of [
      ['a', { registered: true, configured: false, state: 'Processing' }],
      ['stuck', { registered: false, configured: false, state: 'Failed' }],
    ]) {
      await eventually(async () => expect((await kcp.mapping(name)).status).toEqual(status))
      const changed = { ...(await kcp.mapping(name)), status: { ...status, state: 'Ready' } }
      await kcp.client.update(Mapping, changed, { subresource: 'status' })
    }
    expect((await kcp.mapping('a')).metadata.labels[idLabel]).toBe(id)
    await kcp.start()
    expect(await kcp.registered('a')).toBe(id)
    expect(kcp.mutations()).toEqual(['registerRuntime'])
  })

  test('deleting the Kyma CRD deregisters nothing, while it terminates, once it is gone or when it is back', async () => {
    const kcp = await landscape(second)
    await kcp.start()
    const holder = await kcp.addKyma('holder', {}, { status: {} })
    await kcp.client.patch(Kyma, holder.metadata, { metadata: { finalizers: ['example.com/hold'] } })
    await kcp.addKyma('a')
    const id = await kcp.registered('a')

    await kcp.client.delete(CustomResourceDefinition, kymaCrd.metadata.name)
    await kcp.until('a', 'Registered', { reason: 'KymaNotServed' })
    await kcp.client.patch(Kyma, holder.metadata, { metadata: { finalizers: null } })
    await kcp.until('a', 'Configured', { message: expect.stringMatching(/does not serve Kyma/) })

    await second.apply([kymaCrd])
    await kcp.until('a', 'Registered', { reason: 'AwaitingKyma' })
    await kcp.addKyma('a')
    expect(await kcp.registered('a')).toBe(id)
    expect(kcp.mutations()).toEqual(['registerRuntime'])
  })
}
