import { controller, ready, waiting } from 'trimtab'
import { ConfigMap } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { describe, expect, test } from 'vitest'
import { client } from '../support/cluster.js'
import { installedWidget, rig } from '../support/rig.js'

const Widget = await installedWidget()

const threeChildren = controller(Widget, {
  condition: 'Made',
  owns: [ConfigMap],
  async reconcile(_, { children, create, keep }) {
    const existing = await children(ConfigMap)
    for (const { metadata } of existing) keep(ConfigMap, metadata)
    const missing = Array.from({ length: 3 - existing.length })
    await Promise.all(missing.map(() => create(ConfigMap, { metadata: { generateName: 'child-' } })))
    return ready()
  },
})

const oneChild = controller(Widget, {
  condition: 'Made',
  owns: [ConfigMap],
  reconcile: async ({ spec }, { apply }) =>
    (await apply(ConfigMap, 'child', { data: { value: spec.value } })) && ready(),
})

describe('children with generated names are made exactly once', () => {
  const creates = { verb: 'create', resource: ConfigMap }

  test('while their watch lags', async () => {
    const { proxy, set, until, writes, names, settle } = await rig(threeChildren)
    const lag = proxy.holdEvents({ resource: ConfigMap })
    for (const value of ['first', 'touched']) {
      await set({ value })
      await until()
    }
    expect(lag.hits).toBe(1)
    lag.remove()
    await settle()
    expect(writes(creates)).toHaveLength(3)
    expect(await names(ConfigMap)).toHaveLength(3)
  })

  test('when the answer to a create is lost', async () => {
    const { proxy, set, until, writes } = await rig(threeChildren)
    proxy.holdEvents({ resource: ConfigMap })
    const lost = proxy.loseReply({ ...creates, times: 1 })
    await set()
    await until()
    expect(lost.hits).toBe(1)
    expect(writes(creates)).toHaveLength(3)
  })

  test('when one of several parallel creates fails while the others are on their way', async () => {
    const { proxy, set, until, writes, sentinel } = await rig(threeChildren)
    proxy.fail({ ...creates, times: 1 }, 400)
    const slow = proxy.hold(creates)
    await set()
    await slow.hit(2)
    // The status of a later object takes the road that a verdict on this one would.
    await until({ status: 'True' }, await sentinel())
    expect(writes({ resource: Widget })).toEqual([])
    slow.remove()
    await until()
    expect(writes(creates).map(({ code }) => code)).toEqual([400, 201, 201, 201])
  })
})

describe('a pass never sees less than this process wrote', () => {
  test.each(['arrives', 'is lost'])('an id in status is asked for once when the answer %s', async (answer) => {
    let calls = 0
    const { proxy, set, passes } = await rig(
      controller(Widget, {
        condition: 'Made',
        reconcile({ status }) {
          if (status.id) return ready()
          proxy.holdEvents({ resource: Widget })
          return ready({ status: { id: `id-${++calls}` }, recheck: 0 })
        },
      }),
    )
    if (answer === 'is lost') proxy.loseReply({ subresource: 'status', times: 1 })
    await set()
    await eventually(() => passes().length >= 2)
    expect(passes()[1].object.status.id).toBe('id-1')
    expect(calls).toBe(1)
  })

  test('what it deleted or patched stays so in get and list', async () => {
    const { proxy, at, set, until } = await rig(
      controller(Widget, {
        condition: 'Made',
        reads: [ConfigMap],
        patches: [ConfigMap],
        deletes: [ConfigMap],
        async reconcile(_, context) {
          const look = async () => {
            const listed = await context.list(ConfigMap, { labels: { team: 'a' } })
            return `${(await context.get(ConfigMap, 'doomed'))?.metadata.name} [${listed.map(({ metadata }) => metadata.name)}]`
          }
          const before = await look()
          await context.delete(ConfigMap, 'doomed')
          await context.patch(ConfigMap, 'leaving', { metadata: { labels: { team: 'b' } } })
          await context.patch(ConfigMap, 'joining', { metadata: { labels: { team: 'a' } } })
          return ready({ message: `${before}, then ${await look()}` })
        },
      }),
    )
    for (const [name, team] of Object.entries({ doomed: 'a', leaving: 'a', joining: 'b' })) {
      await client.create(ConfigMap, { metadata: { ...at(name), labels: { team } } })
    }
    proxy.holdEvents({ resource: ConfigMap })
    await set()
    await until({ message: 'doomed [doomed,leaving], then undefined [joining]' })
  })
})

test('own writes never conflict, and a real conflict is retried on fresh data and counted apart', async () => {
  const { proxy, at, set, until, pass, passes, writes, metric } = await rig(
    controller(Widget, {
      condition: 'Made',
      reconcile: () => ready({ status: { id: String(passes().length) } }),
      cleanup() {},
    }),
  )
  const slow = proxy.hold({ verb: 'patch' })
  await set()
  await slow.hit()
  proxy.holdEvents({ resource: Widget })
  slow.remove()
  await until()
  await pass()
  await pass()
  expect(writes().map(({ code }) => code)).toEqual([200, 200, 200, 200])

  await client.patch(Widget, at(), { status: { note: 'theirs' } }, { subresource: 'status' })
  await pass()
  expect(writes().map(({ code }) => code)).toEqual([200, 200, 200, 200, 409, 200])
  expect((await until()).status).toMatchObject({ id: '4', note: 'theirs' })
  expect(await metric('trimtab_write_conflicts_total')).toBe(1)
  expect(await metric('controller_runtime_reconcile_errors_total')).toBe(0)
})

test('a child that loses its selector label gets it back', async () => {
  const { at, set, until, names, logs } = await rig(oneChild)
  await set()
  await until()
  const { uid } = (await client.patch(ConfigMap, at('child'), { metadata: { labels: null } })).metadata
  await eventually(async () => expect(await names(ConfigMap)).toEqual(['child']))
  expect((await client.get(ConfigMap, at('child'))).metadata.uid).toBe(uid)
  expect(logs.filter(({ level }) => level === 'error')).toEqual([])
})

test('an object recreated behind an expired watch is a deletion and then an addition', async () => {
  const steps = []
  const { proxy, at, set, logs } = await rig(
    controller(Widget, {
      condition: 'Made',
      reconcile({ spec }) {
        steps.push(`reconcile ${spec.value}`)
        throw new Error(`${spec.value} fails`)
      },
      cleanup: ({ spec }) => void steps.push(`cleanup ${spec.value}`),
    }),
  )
  const failures = (value) => logs.filter(({ msg }) => msg === `${value} fails`).map((entry) => entry.failures)
  await set({ value: 'old' })
  await eventually(() => failures('old').length >= 2)
  const lag = proxy.holdEvents({ resource: Widget })
  await client.delete(Widget, at())
  await client.patch(Widget, at(), { metadata: { finalizers: null } })
  await set({ value: 'new' })
  proxy.failWatch({ resource: Widget, times: 1 }, 410)
  lag.remove()
  await eventually(() => failures('new').length > 0)
  expect([...new Set(steps)]).toEqual(['reconcile old', 'cleanup old', 'reconcile new'])
  expect(failures('new')[0]).toBe(1)
})

test('after a restart no pass starts on a half-filled cache', async () => {
  const subject = await rig(threeChildren)
  const { proxy, set, until, stop, start, passes, writes, settle } = subject
  await set()
  await until()
  await stop()
  const slow = proxy.hold({ verb: 'list', resource: ConfigMap })
  await start({ healthy: false })
  await eventually(() => slow.hits === 1 && proxy.watches({ resource: Widget }).length === 1)
  expect(subject.running.problems().join()).toMatch(/configmaps.*the first list is not complete/)
  expect(passes()).toEqual([])
  slow.remove()
  await settle()
  expect(passes()).toHaveLength(1)
  expect(writes()).toEqual([])
})

test('a write that changes nothing does not hide the change before it', async () => {
  const { proxy, at, set, until, pass } = await rig(
    controller(Widget, {
      condition: 'Made',
      reads: [ConfigMap],
      patches: [ConfigMap],
      async reconcile({ spec }, { get, patch }) {
        const { data } = await get(ConfigMap, 'input')
        if (spec.value) await patch(ConfigMap, 'input', [{ op: 'add', path: '/data/fixed', value: 'same' }])
        return waiting('Saw', data.value)
      },
    }),
  )
  await client.create(ConfigMap, { metadata: at('input'), data: { value: 'old', fixed: 'same' } })
  await set({ value: 'patch' })
  await until({ message: 'old' })
  const lag = proxy.holdEvents({ resource: ConfigMap })
  await client.patch(ConfigMap, at('input'), { data: { value: 'new' } })
  await pass()
  await until({ message: 'old' })
  lag.remove()
  await until({ message: 'new' })
})

test('a pass on a spec that is out of date prunes nothing', async () => {
  let wanted = true
  const { proxy, set, until, pass, writes } = await rig(
    controller(Widget, {
      condition: 'Made',
      owns: [ConfigMap],
      async reconcile({ spec }, { apply }) {
        if (wanted || spec.value === 'needed') await apply(ConfigMap, 'child', {})
        return ready()
      },
    }),
  )
  await set()
  await until()
  const lag = proxy.holdEvents({ resource: Widget })
  await set({ value: 'needed' })
  wanted = false
  await pass()
  lag.remove()
  await until()
  expect(writes({ verb: 'delete' })).toEqual([])
})
