import { controller, crdOf, kind, readinessOf, ready, watched } from 'trimtab'
import { ConfigMap, Secret, ServiceAccount } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { describe, expect, test } from 'vitest'
import { client, cluster, untilGone } from '../support/cluster.js'
import { installedWidget, rig, widgetKind } from '../support/rig.js'

const Widget = await installedWidget()

/** Makes a ConfigMap for each of `spec.names`, in the namespace `spec.value` if that is set. */
const maker = (settings = {}, options = {}) =>
  controller(Widget, {
    condition: 'Made',
    owns: [ConfigMap],
    async reconcile({ spec }, { apply }) {
      for (const name of spec.names)
        await apply(ConfigMap, { name, namespace: spec.value }, { data: { name } }, options)
      return ready()
    },
    ...settings,
  })

describe('children in another namespace', () => {
  async function twoNamespaces(declared = maker({ childrenElsewhere: true })) {
    const [namespace, other] = await Promise.all([cluster.namespace(), cluster.namespace()])
    return { ...(await rig(declared, { namespace, watchNamespaces: [namespace, other] })), other }
  }

  test('are tracked by label, repaired, pruned, and gone before their owner', async () => {
    const { at, set, until, names, other } = await twoNamespaces()
    const child = { namespace: other, name: 'x' }
    await set({ value: other, names: ['x', 'y'] })
    expect((await until()).metadata.finalizers).toHaveLength(1)
    expect((await client.get(ConfigMap, child)).metadata.ownerReferences).toBeUndefined()
    await client.delete(ConfigMap, child)
    await eventually(() => client.get(ConfigMap, child))
    await set({ value: other, names: ['x'] })
    await until()
    expect(await names(ConfigMap, other)).toEqual(['x'])

    await client.patch(ConfigMap, child, { metadata: { finalizers: ['example.com/slow'] } })
    await client.delete(Widget, at())
    await until({ reason: 'Deleting', message: `Waiting for ConfigMap ${other}/x to go` })
    await client.patch(ConfigMap, child, { metadata: { finalizers: null } })
    await untilGone(Widget, at())
  })

  test.each([
    ['with its finalizer', undefined],
    ['without waiting for its finalizer', null],
  ])('go with an owner that goes %s, though neither an answer nor the watch has shown them', async (_, finalizers) => {
    const { proxy, at, set, until, names, other } = await twoNamespaces()
    proxy.holdEvents({ resource: ConfigMap })
    const applies = { verb: 'patch', resource: ConfigMap }
    const lost = proxy.loseReply(applies)
    await set({ value: other, names: ['x'] })
    await lost.hit()
    await until({ reason: 'Retrying' })
    expect(await names(ConfigMap, other)).toEqual(['x'])
    const lag = proxy.holdEvents({ resource: Widget })
    await client.patch(Widget, at(), { metadata: { finalizers } })
    await client.delete(Widget, at())
    lag.remove()
    await untilGone(Widget, at())
    if (finalizers === null) await untilGone(ConfigMap, { namespace: other, name: 'x' })
    expect(await names(ConfigMap, other)).toEqual([])
  })

  test('are refused where nothing would clean them up', async () => {
    const { set, until, other, writes } = await twoNamespaces(maker())
    await set({ value: other, names: ['x'] })
    await until({ message: expect.stringContaining('needs childrenElsewhere: true') })
    await set({ value: 'default', names: ['x'] })
    await until({ message: expect.stringContaining('in default is outside the namespaces that are watched') })
    expect(writes({ resource: ConfigMap })).toEqual([])
  })

  test('need rights only there, if the owned kind names the namespace', async () => {
    const other = await cluster.namespace()
    const { set, until, names } = await rig(
      maker({ owns: [watched(ConfigMap, { namespace: other })], childrenElsewhere: true }),
    )
    await set({ value: other, names: ['x'] })
    await until()
    expect(await names(ConfigMap, other)).toEqual(['x'])
  })
})

test("another owner's child is refused, and taken over only by adoption", async () => {
  const options = { adopt: false }
  const { at, set, until, name, namespace } = await rig(maker({}, options))
  await set({ names: ['shared'] })
  await until()
  await set({ names: ['shared'] }, 'b')
  await until({ message: expect.stringContaining(`belongs to ${name}.widget-made/${namespace}/a`) }, 'b')

  const previous = await client.create(Secret, { metadata: at('previous') })
  const reference = { apiVersion: 'v1', kind: 'Secret', name: 'previous', uid: previous.metadata.uid, controller: true }
  const legacy = await client.create(ConfigMap, {
    metadata: { ...at('legacy'), ownerReferences: [reference] },
    data: { old: 'kept' },
  })
  await set({ names: ['legacy'] }, 'b')
  await until({ message: expect.stringContaining('belongs to Secret previous') }, 'b')
  options.adopt = true
  await set({ names: ['legacy'], size: 2 }, 'b')
  const { uid } = (await until({ status: 'True' }, 'b')).metadata
  expect(await client.get(ConfigMap, at('legacy'))).toMatchObject({
    metadata: { uid: legacy.metadata.uid, ownerReferences: [{ uid, controller: true }] },
    data: { old: 'kept', name: 'legacy' },
  })
})

test('a field that is dropped from the draft goes, after a restart too, and the fields of others stay', async () => {
  const withData = (data) =>
    maker({ reconcile: async (_, { apply }) => (await apply(ConfigMap, 'x', { data })) && ready() })
  const { at, set, until, stop, start } = await rig(withData({ kept: 'a', dropped: 'b' }))
  await set()
  await until()
  await client.patch(ConfigMap, at('x'), { data: { theirs: 'c' } })
  await stop(withData({ kept: 'a' }))
  await start()
  await eventually(async () => expect((await client.get(ConfigMap, at('x'))).data).toEqual({ kept: 'a', theirs: 'c' }))
})

test('a version that retires a kind prunes what the last one made', async () => {
  const { set, until, stop, start, names } = await rig(maker())
  await set({ names: ['x'] })
  await until()
  await stop(maker({ owns: [], retires: [ConfigMap], reconcile: () => ready() }))
  await start()
  await eventually(async () => expect(await names(ConfigMap)).toEqual([]))
})

test.each([
  ['another cluster without childrenElsewhere', { anyKind: true }, { name: 'far' }],
  ["another namespace's kubeconfig", { childrenElsewhere: true }, { namespace: 'kube-system', name: 'far' }],
  ['a kind that it does not own', { childrenElsewhere: true }, undefined],
  ['any kind, if it only reads those', { anyKind: 'unowned' }, undefined],
])('an annotation on the owner does not lead a controller to %s', async (_title, settings, kubeconfig) => {
  const { proxy, at, set, until } = await rig(maker({ reads: [Secret], ...settings }))
  await set({ names: ['x'] })
  await until()
  const id = (await client.get(ConfigMap, at('x'))).metadata.labels['trimtab.dev/controller']
  const places = JSON.stringify([{ apiVersion: 'v1', kind: 'ServiceAccount', kubeconfig }])
  await client.patch(Widget, at(), { metadata: { annotations: { [`children.trimtab.dev/${id}`]: places } } })
  await set({ names: ['y'] })
  await until()
  await client.delete(Widget, at())
  await untilGone(Widget, at())
  expect([...proxy.requests({ resource: ServiceAccount }), ...proxy.requests({ name: 'far' })]).toEqual([])
})

test('kinds known only at run time are watched on demand, and pruned after a restart', async () => {
  const { proxy, at, set, until, stop, start, names, writes, settle } = await rig(
    controller(Widget, {
      condition: 'Made',
      anyKind: true,
      permissions: [{ apiGroups: [''], resources: ['configmaps', 'serviceaccounts'], verbs: ['*'] }],
      async reconcile({ spec }, { kindOf, apply }) {
        for (const name of spec.names) await apply(await kindOf('v1', name), 'x', {})
        return ready()
      },
    }),
  )
  const watchedKinds = () =>
    proxy
      .watches()
      .map(({ resource }) => resource)
      .sort()
  expect(watchedKinds()).not.toContain('configmaps')
  await set({ names: ['ConfigMap', 'ServiceAccount'] })
  await until()
  await client.delete(ServiceAccount, at('x'))
  await eventually(() => client.get(ServiceAccount, at('x')))

  await stop()
  await start()
  await settle()
  expect(writes()).toEqual([])
  await stop()
  await set({ names: ['ServiceAccount'] })
  await start()
  await until()
  expect([await names(ConfigMap), await names(ServiceAccount)]).toEqual([[], ['x']])
  await set({ names: ['ServiceAccount'], size: 2 })
  await until()
  await eventually(() => expect(watchedKinds()).toEqual(['serviceaccounts', 'widgets']))
})

test('a child of a kind that cannot report a status is ready once it exists, and any other is waited for', async () => {
  const declared = widgetKind()
  const crd = structuredClone(crdOf(declared))
  const schema = { openAPIV3Schema: { type: 'object' } }
  crd.spec.versions = [{ name: 'v1', served: true, storage: true, schema }]
  await cluster.apply([crd])
  const Setting = kind(declared.apiVersion, declared.kind)
  const { set, until } = await rig(
    controller(Widget, {
      condition: 'Made',
      owns: [Setting, Widget],
      async reconcile({ spec }, { apply, get, children }) {
        if (spec.value === 'slow')
          return readinessOf(
            await apply(Widget, 'child', {
              metadata: { annotations: { 'cluster.x-k8s.io/managed-by': '' } },
              spec: {},
            }),
          )
        return readinessOf(await apply(Setting, 'x', {}), await get(Setting, 'x'), ...(await children(Setting)))
      },
    }),
  )
  await set()
  await until()
  await set({ value: 'slow' })
  await until({ status: 'Unknown', message: expect.stringContaining('Widget child') })
})

test('what the garbage collector has missed of an earlier object of the same name is pruned', async () => {
  const { at, set, until, names } = await rig(maker())
  await set({ names: ['x'] })
  await until()
  const { labels, annotations, ownerReferences } = (await client.get(ConfigMap, at('x'))).metadata
  // The collector cannot look up an owner of this group, so only the operator can delete these.
  const earlier = { ...ownerReferences[0], apiVersion: 'unserved.example.com/v1', uid: 'earlier' }
  const marks = { annotations, labels: { ...labels, 'trimtab.dev/owner-uid': earlier.uid } }
  const owners = { freed: [], shared: [earlier, { ...earlier, uid: 'other', controller: false }], missed: [earlier] }
  for (const [name, ownerReferences] of Object.entries(owners)) {
    await client.create(ConfigMap, { metadata: { ...at(name), ...marks, ownerReferences } })
  }
  await untilGone(ConfigMap, at('missed'))
  await set({ names: ['x', 'y'] })
  await until()
  expect(await names(ConfigMap)).toEqual(['freed', 'shared', 'x', 'y'])
})
