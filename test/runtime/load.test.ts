import { conditionOf, controller, readinessOf, ready, stalled } from 'trimtab'
import {
  ConfigMap,
  CronJob,
  DaemonSet,
  Deployment,
  Ingress,
  Job,
  Lease,
  Pod,
  Secret,
  Service,
  StatefulSet,
} from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { ManualClock } from '../../src/testing/manual-clock.js'
import { client } from '../support/cluster.js'
import { gate, installedWidget, rig } from '../support/rig.js'

const Widget = await installedWidget()
const gapsOf = (entries) => entries.slice(1).map(({ time }, position) => time - entries[position].time)

test('a new object with one child costs two writes and one pass, and a restart costs no write', async () => {
  const { proxy, at, set, until, settle, passes, writes, stop, start, names } = await rig(
    controller(Widget, {
      condition: 'Made',
      owns: [ConfigMap],
      reconcile: async ({ metadata }, { apply }) =>
        (await apply(ConfigMap, metadata.name, { data: { a: 'b' } })) && ready({ status: { id: 'one' } }),
    }),
  )
  proxy.clearLog()
  await set()
  await until()
  expect(proxy.requests({ verb: ['get', 'list'] })).toEqual([])
  // The repair of another object's child shows that the echo of the first child has come and gone.
  await set({}, 'b')
  await until({ status: 'True' }, 'b')
  await client.delete(ConfigMap, at('b'))
  await eventually(async () => expect(await names(ConfigMap)).toEqual(['a', 'b']))
  await settle()
  expect(passes()).toHaveLength(1)
  expect(writes({ name: 'a' })).toMatchObject([
    { resource: 'configmaps', code: 201 },
    { subresource: 'status', code: 200 },
  ])

  await stop()
  await start()
  await settle()
  expect(passes(null)).toHaveLength(2)
  expect(writes()).toEqual([])
})

test('a condition keeps its time until its status changes, and is not sent unchanged', async () => {
  const { set, until, pass, writes } = await rig(
    controller(Widget, { condition: 'Made', reconcile: ({ spec }) => (spec.size > 2 ? stalled('Big', '') : ready()) }),
  )
  const timeAt = async (size, status) => {
    await set({ size })
    return conditionOf(await until({ status }), 'Made').lastTransitionTime
  }
  const first = await timeAt(1, 'True')
  await eventually(() => Date.now() >= Date.parse(first) + 1000)
  await pass()
  expect(writes()).toHaveLength(1)
  expect(await timeAt(2, 'True')).toBe(first)
  expect(await timeAt(3, 'False')).not.toBe(first)
})

test('a failure that writes a new text each time follows the backoff, which only a spec change cuts short', async () => {
  const { proxy, set, passes, writes, sentinel, logs, advanceUntil } = await rig(
    controller(Widget, {
      condition: 'Made',
      reconcile() {
        throw new Error(`attempt ${passes().length}`)
      },
    }),
    { clock: new ManualClock() },
  )
  await set()
  await eventually(() => passes().length >= 1)
  await advanceUntil(() => passes().length >= 2)
  const lag = proxy.holdEvents({ resource: Widget })
  await advanceUntil(() => writes().length >= 5)
  lag.remove()
  await sentinel()
  for (const [position, gap] of gapsOf(passes()).entries()) expect(gap).toBeGreaterThan(140 * 2 ** position)

  await set({ size: 2 })
  await sentinel()
  const position = passes().findIndex(({ object }) => object.spec.size === 2)
  expect(position).toBeGreaterThan(0)
  await eventually(() => expect(logs.find(({ msg }) => msg === `attempt ${position + 1}`).failures).toBe(1))
})

describe('output that differs each time', () => {
  test('a keyed list in another order is not written', async () => {
    const items = ['x', 'y', 'z'].map((name) => ({ name }))
    const { set, until, pass, writes } = await rig(
      controller(Widget, { condition: 'Made', reconcile: () => ready({ status: { items: [...items.reverse()] } }) }),
    )
    await set()
    await until()
    await pass()
    expect(writes()).toHaveLength(1)
  })

  const slowing = (logs, field) =>
    eventually(() =>
      expect(logs.map(({ msg }) => msg).join('\n')).toMatch(new RegExp(`Slowing a write loop.*${field}`)),
    )

  test('a pass that rewrites its own spec is slowed and reported with the field', async () => {
    const { set, logs, passes, advanceUntil } = await rig(
      controller(Widget, {
        condition: 'Made',
        patches: [Widget],
        reconcile: async (widget, { patch }) =>
          (await patch(Widget, widget, { spec: { size: widget.spec.size + 1 } })) && ready(),
      }),
      { clock: new ManualClock() },
    )
    await set()
    await slowing(logs, 'spec.size')
    const count = passes().length
    await advanceUntil(() => passes().length >= count + 2)
    expect(gapsOf(passes()).at(-1)).toBeGreaterThan(350)
  })

  test('two controllers that fight over a field are slowed and reported with it', async () => {
    const fighter = (name) =>
      controller(Widget, {
        name,
        reads: [ConfigMap],
        patches: [ConfigMap],
        reconcile: async (_, { patch }) => (await patch(ConfigMap, 'prize', { data: { holder: name } })) && ready(),
      })
    const { at, set, logs } = await rig([fighter('left'), fighter('right')])
    await client.create(ConfigMap, { metadata: at('prize') })
    await set()
    await slowing(logs, 'prize: data.holder')
  })
})

test('children that the server defaults or normalises are written once', async () => {
  const labels = { app: 'db' }
  const resources = { requests: { cpu: '1000m' } }
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  const { at, set, until, pass, writes, stop, start } = await rig(
    controller(Widget, {
      condition: 'Made',
      owns: [StatefulSet, Secret, Service],
      async reconcile({ spec }, { apply }) {
        await apply(Secret, 'db', { stringData: Object.fromEntries(spec.names.map((name) => [name, 'some text'])) })
        await apply(Service, 'db', { spec: { selector: labels, ports: [{ port: 5432 }] } })
        await apply(StatefulSet, 'db', {
          spec: {
            replicas: 0,
            selector: { matchLabels: labels },
            template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db:1', resources }] } },
            volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
          },
        })
        return ready()
      },
    }),
  )
  const written = () => writes({ name: 'db' }).map(({ resource }) => resource)
  await set({ names: ['user', 'password'] })
  await until()
  for (let count = 0; count < 20; count++) await pass()
  expect(written()).toEqual(['secrets', 'services', 'statefulsets'])

  await stop()
  await start()
  for (let count = 0; count < 3; count++) await pass()
  expect(written()).toEqual(['statefulsets'])
  expect((await client.get(StatefulSet, at('db'))).metadata.generation).toBe(1)

  await set({ names: ['user'] })
  await until()
  expect(Object.keys((await client.get(Secret, at('db'))).data)).toEqual(['user'])
})

test('after a restart a new object overtakes the settled ones, which still get their turn', async () => {
  const backlog = Array.from({ length: 24 }, (_, position) => `old-${position}`)
  let blocked = Promise.resolve()
  const { set, until, stop, start, passes, metric } = await rig(
    controller(Widget, { condition: 'Made', concurrency: 1, reconcile: () => blocked.then(() => ready()) }),
  )
  await Promise.all(backlog.map((name) => set({}, name)))
  for (const name of backlog) await until({ status: 'True' }, name)
  await stop()
  await set({}, 'while-down')
  const go = gate()
  blocked = go
  await start()
  await eventually(() => passes(null).length === 1)
  await set({}, 'zz-new')
  await eventually(async () => (await metric('workqueue_depth')) === backlog.length + 1)
  go.open()
  await eventually(() => passes(null).length === backlog.length + 2)
  expect(passes(null).slice(0, 2)).toMatchObject([{ name: 'while-down' }, { name: 'zz-new' }])
})

test("while the workers are busy, a child's steps share one pass, behind its end, its decline, drift, inputs and edits", async () => {
  const Part = await installedWidget()
  let blocked = Promise.resolve()
  const reconcile = async ({ metadata: { name } }, { apply, get }) => {
    await blocked
    if (name === 'read') await get(Part, name)
    return readinessOf(await apply(Part, name, { spec: { value: 'wanted' } }))
  }
  const { set, until, at, passes, settle, metric } = await rig(
    controller(Widget, { condition: 'Made', owns: [Part], concurrency: 1, reconcile }),
  )
  const report = (name, status, message = '') => {
    const conditions = [{ type: 'Ready', status, reason: 'Rolling', message }]
    return client.patch(Part, at(name), { status: { observedGeneration: 1, conditions } }, { subresource: 'status' })
  }
  const stepping = ['stepping-1', 'stepping-2']
  const urgent = ['ended', 'declined', 'drifted', 'read', 'edited']
  for (const name of [...stepping, ...urgent, 'busy']) {
    await set({}, name)
    await until({ message: expect.stringContaining(`Widget ${name}`) }, name)
  }
  await report('declined', 'True')
  await until({ status: 'True' }, 'declined')
  await settle()
  const before = passes(null).length + 1
  const go = gate()
  blocked = go
  await set({ size: 2 }, 'busy')
  await eventually(() => passes(null).length === before)

  for (const name of stepping) for (const step of [1, 2, 3]) await report(name, 'Unknown', `step ${step}`)
  await report('ended', 'True')
  await report('declined', 'Unknown')
  await client.patch(Part, at('drifted'), { metadata: { labels: { by: 'hand' } } })
  await eventually(async () => (await metric('workqueue_depth')) === 5)
  await report('read', 'Unknown', 'step 1')
  await eventually(async () => (await metric('workqueue_depth')) === 6)
  await set({ size: 2 }, 'edited')
  await eventually(async () => (await metric('workqueue_depth')) === 7)
  go.open()
  for (const name of stepping) await until({ message: expect.stringContaining('step 3') }, name)
  await settle()
  const order = passes(null)
    .slice(before)
    .map(({ name }) => name)
  // One turn in ten goes to a lower priority, so the first of the two may come anywhere.
  expect(order.toSorted()).toEqual([...stepping, ...urgent].toSorted())
  expect(order.at(-1)).toBe(stepping[1])
})

test('sixteen objects are reconciled at once, and one object never twice at once', async () => {
  const go = gate()
  const { set, until, passes, metric } = await rig(
    controller(Widget, { condition: 'Made', reconcile: () => go.then(() => ready()) }),
  )
  await set()
  await eventually(() => passes().length === 1)
  for (const size of [2, 3]) await set({ size })
  await Promise.all(Array.from({ length: 17 }, (_, position) => set({}, `other-${position}`)))
  await eventually(async () => (await metric('workqueue_depth')) === 2 && passes(null).length === 16)
  expect(passes()).toHaveLength(1)
  go.open()
  await until()
  expect(passes().map(({ object }) => object.spec.size)).toEqual([1, 3])
})

test('a start against an overloaded server obeys Retry-After, with jitter', async () => {
  const reads = [Pod, Service, Deployment, StatefulSet, DaemonSet, Job, CronJob, Ingress]
  const { proxy, start } = await rig(controller(Widget, { condition: 'Made', reads, reconcile: () => ready() }), {
    started: false,
  })
  for (const resource of reads) proxy.fail({ resource, times: 2 }, 429, { retryAfter: '1s' })
  // A busy machine spreads retries out by itself, so the draw is fixed where it adds most to the second.
  const draw = vi.spyOn(Math, 'random').mockReturnValue(0.99)
  onTestFinished(() => draw.mockRestore())
  await start()
  for (const resource of reads) {
    const lists = proxy.requests({ resource, verb: 'list' })
    expect(lists.map(({ code, query }) => [code, query.limit])).toEqual([429, 429, 200].map((code) => [code, '500']))
    for (const gap of gapsOf(lists)) expect(gap).toBeGreaterThan(1450)
  }
})

test('a long list comes in pages, and no pass starts before the last', async () => {
  const { proxy, namespace, at, set, until, start, passes } = await rig(
    controller(Widget, {
      condition: 'Made',
      reads: [Lease],
      reconcile: async (_, { list }) => ready({ message: String((await list(Lease)).length) }),
    }),
    { started: false },
  )
  await Promise.all(
    Array.from({ length: 501 }, (_, position) => client.create(Lease, { metadata: at(`l${position}`) })),
  )
  await set()
  const lastPage = proxy.hold({ resource: Lease, where: ({ query }) => Boolean(query.continue) })
  await start({ healthy: false })
  await eventually(() => lastPage.hits === 1 && proxy.watches({ resource: Widget }).length === 1)
  expect(passes()).toEqual([])
  lastPage.remove()
  await until({ message: '501' })
  expect(proxy.requests({ resource: Lease, verb: 'list', namespace })).toHaveLength(2)
})
