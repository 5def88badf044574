import { controller, ready, watched } from 'trimtab'
import { connect } from 'trimtab/client'
import { ConfigMap, Secret, Service } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, onTestFinished, test } from 'vitest'
import { Cache } from '../../src/cache/cache.js'
import { client, cluster, untilGone } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { installedWidget, rig } from '../support/rig.js'

const Widget = await installedWidget()
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).join()

/** Runs one function as the pass. `seen` gives what it last returned. */
async function reading(reads, read, options = {}) {
  let result: unknown
  const subject = await rig(
    controller(Widget, {
      condition: 'Made',
      reads,
      patches: reads,
      async reconcile(widget, context) {
        result = await read(context, widget)
        return ready({ message: typeof result === 'string' ? result : '' })
      },
    }),
    options,
  )
  const put = (kind, name, content = {}) => client.apply(kind, subject.at(name), content)
  const seen = async (spec = {}) => (await subject.set(spec)) && (await subject.until()) && result
  return Object.assign(subject, { put, seen })
}

test('reading a Secret requests and caches only that one, and a watch that nobody needs is closed', async () => {
  const { proxy, at, put, seen, set, until, metric } = await reading([Secret], async ({ get }, { spec }) =>
    namesOf([await get(Secret, spec.value)]),
  )
  const names = ['one', 'two', ...Array.from({ length: 20 }, (_, position) => `unrelated-${position}`)]
  await Promise.all(names.map((name) => put(Secret, name, { stringData: { key: 'value' } })))
  const watching = (...expected) =>
    eventually(() => expect(proxy.watches({ resource: Secret }).map(({ name }) => name)).toEqual(expected))
  await watching()
  expect(await seen({ value: 'one' })).toBe('one')
  await set({ value: 'one' }, 'b')
  await until({ message: 'one' }, 'b')
  await watching('one')
  expect(await metric('trimtab_cached_objects', 'secrets')).toBe(1)

  await seen({ value: 'two' })
  await watching('one', 'two')
  await client.delete(Widget, at('b'))
  await watching('two')
  await client.delete(Widget, at())
  await watching()
  expect(new Set(proxy.requests({ resource: Secret }).map(({ name }) => name))).toEqual(new Set(['one', 'two']))
})

test('passes that keep failing hold only the watches of the last one and of the last that returned', async () => {
  let count = 0
  const { proxy, seen, set, passes } = await reading([ConfigMap], async ({ get }, { spec }) => {
    await get(ConfigMap, spec.value || `attempt-${++count}`)
    if (!spec.value) throw new Error('again')
  })
  await seen({ value: 'input' })
  await set({})
  await eventually(() => passes().length >= 4)
  await eventually(() =>
    expect(proxy.watches({ resource: ConfigMap }).map(({ name }) => name)).toEqual(['input', `attempt-${count}`]),
  )
})

test('label and field selectors narrow on the server, declared or asked for', async () => {
  const { proxy, put, seen, until, metric } = await reading(
    [watched(ConfigMap, { labels: { team: 'a' } }), Secret],
    async ({ list }) =>
      `${namesOf(await list(ConfigMap))} ${namesOf(await list(Secret, { fields: { type: 'x.io/y' } }))}`,
  )
  await put(ConfigMap, 'in', { metadata: { labels: { team: 'a' } } })
  await put(ConfigMap, 'out', { metadata: { labels: { team: 'b' } } })
  await put(Secret, 'typed', { type: 'x.io/y' })
  await put(Secret, 'opaque')
  await seen()
  await until({ message: 'in typed' })
  expect(await metric('trimtab_cached_objects', 'configmaps')).toBe(1)
  for (const { query } of proxy.requests({ resource: ConfigMap })) expect(query.labelSelector).toBe('team=a')
  for (const { query } of proxy.requests({ resource: Secret })) expect(query.fieldSelector).toBe('type=x.io/y')
  await put(ConfigMap, 'in', { metadata: { labels: { team: 'b' } } })
  await until({ message: ' typed' })
})

test('a confined operator watches each of its namespaces and no other', async () => {
  const [namespace, second, third] = await Promise.all([1, 2, 3].map(() => cluster.namespace()))
  const { proxy, seen, until } = await reading(
    [ConfigMap],
    async ({ list }) => String((await list(ConfigMap, { allNamespaces: true, labels: { team: 'a' } })).length),
    { namespace, watchNamespaces: [namespace, second] },
  )
  await seen()
  for (const where of [third, namespace, second]) {
    await client.create(ConfigMap, { metadata: { namespace: where, name: 'x', labels: { team: 'a' } } })
  }
  await until({ message: '2' })
  expect(new Set(proxy.requests().map((request) => request.namespace))).toEqual(new Set([namespace, second]))
})

test('a metadata-only watch is sent no content, and what it lacks is not taken to be absent', async () => {
  const { proxy, at, put, seen } = await reading([watched(Secret, { metadataOnly: true })], async ({ list, patch }) => {
    await patch(Secret, 'typed', { data: { old: null } })
    return [await list(Secret), await list(Secret, { fields: { type: 'x.io/y' } })]
  })
  await put(Secret, 'typed', { type: 'x.io/y', data: { old: 'YQ==', kept: 'YQ==' } })
  const lean = { apiVersion: 'v1', kind: 'Secret', metadata: expect.objectContaining({ name: 'typed' }) }
  expect(await seen()).toEqual([[lean], [lean]])
  for (const { accept } of proxy.requests({ resource: Secret, verb: ['list', 'watch'] })) {
    expect(accept).toContain('PartialObjectMetadata')
  }
  expect((await client.get(Secret, at('typed'))).data).toEqual({ kept: 'YQ==' })
})

test('a transform shrinks what is stored, managedFields go unless kept, and nothing can be mutated', async () => {
  const transform = ({ data }) => ({ metadata: {}, data: { small: data.small } })
  const { put, seen } = await reading(
    [watched(ConfigMap, { transform }), watched(Secret, { keepManagedFields: true })],
    async ({ get }, widget) => [await get(ConfigMap, 'x'), await get(Secret, 'x'), widget],
  )
  const { uid } = (await put(ConfigMap, 'x', { data: { small: 'a', large: 'b' } })).metadata
  await put(Secret, 'x', { stringData: { a: 'b' } })
  const [config, secret, widget] = await seen()
  expect([config.data, config.metadata.uid]).toEqual([{ small: 'a' }, uid])
  expect(secret.metadata.managedFields).toHaveLength(1)
  expect(widget.metadata).not.toHaveProperty('managedFields')
  expect(() => widget.spec.names.push('x')).toThrow(TypeError)
})

test('a transform on the root kind cannot hide an annotation that pauses it', async () => {
  const Lean = watched(Widget, { transform: ({ spec }) => ({ metadata: {}, spec }) })
  const { at, settle, passes } = await rig(controller(Lean, { name: 'lean', reconcile: () => ready() }))
  await client.create(Widget, { metadata: { ...at(), annotations: { 'cluster.x-k8s.io/paused': '' } } })
  await settle()
  expect(passes()).toEqual([])
})

test('an index finds objects, and wakes only the readers of the values that changed', async () => {
  const indexes = { target: ({ spec }) => [spec.externalName] }
  const { at, put, seen, set, until, passes } = await reading(
    [watched(Service, { indexes })],
    async ({ list }, { spec }) =>
      namesOf(await list(Service, { index: [spec.size === 1 ? 'target' : 'typo', spec.value] })),
  )
  const alias = (name, externalName) => put(Service, name, { spec: { type: 'ExternalName', externalName } })
  await seen({ value: 'a.test' })
  await alias('elsewhere', 'b.test')
  await alias('first', 'a.test')
  await until({ message: 'first' })
  expect(passes()).toHaveLength(2)
  await alias('elsewhere', 'a.test')
  await until({ message: 'elsewhere,first' })
  await client.delete(Service, at('first'))
  await untilGone(Service, at('first'))
  await until({ message: 'elsewhere' })
  await set({ size: 2 })
  await until({ message: expect.stringContaining('has no index typo') })
})

test('a forbidden watch does not pile up own writes, before its first list or after', async () => {
  const proxy = await faultProxy()
  const cache = new Cache(await connect({ connection: proxy.route(), env: {} }), { report: expect.fail })
  onTestFinished(() => cache.close())
  const namespace = await cluster.namespace()
  proxy.fail({ verb: 'list' }, 403)
  const labels = { made: 'here' }
  const informer = cache.informer(ConfigMap, { namespace, labels })
  const gone = []
  informer.hold({ onChange: ({ key, current }) => current || gone.push(key) })
  await cache.client.create(ConfigMap, { metadata: { namespace, name: 'written', labels } })
  await eventually(() => informer.store.list().length === 0)
  proxy.heal()
  await eventually(() => informer.store.get(`${namespace}/written`) !== undefined)

  proxy.fail({}, 403)
  proxy.failWatch({}, 403)
  await eventually(() => informer.state === 'failing')
  const written = informer.store.get(`${namespace}/written`)
  const resourceVersion = `${written.metadata.resourceVersion}000`
  const learn = (name) =>
    cache.learn(ConfigMap, { ...written, metadata: { ...written.metadata, name, resourceVersion } })
  for (const name of ['written', ...Array.from({ length: 2000 }, (_, position) => `brief-${position}`)]) learn(name)
  await informer.readable()
  learn('one-too-many')
  await eventually(() => expect(informer.readable()).rejects.toMatchObject({ code: 403 }))
  expect(informer.store.list()).toMatchObject([{ metadata: { name: 'written', resourceVersion } }])
  expect(gone).toHaveLength(2001)
  proxy.heal()
  await eventually(() => informer.readable())
})

test("an empty namespace is the object's own, and not all of them", async () => {
  const [namespace, other] = [await cluster.namespace(), await cluster.namespace()]
  const { proxy, set, until } = await rig(
    controller(Widget, {
      condition: 'Made',
      reads: [Secret],
      reconcile: async ({ spec }, { list }) => (await list(Secret, { namespace: spec.value })) && ready(),
    }),
    { namespace, watchNamespaces: [namespace, other] },
  )
  await set({ value: '' })
  await until()
  expect(proxy.requests({ verb: 'list', resource: Secret })).toMatchObject([{ namespace }])
})
