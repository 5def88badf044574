import { controller, ready, waiting } from 'trimtab'
import { eventually } from 'trimtab/testing'
import { describe, expect, test } from 'vitest'
import { client, untilGone } from '../support/cluster.js'
import { installedWidget, rig } from '../support/rig.js'

const Widget = await installedWidget()
const foreign = 'example.com/foreign'
const finalizerEdits = { verb: 'patch', resource: Widget, subresource: '' }

function recording(identity = { condition: 'Made' }) {
  const cleaned = []
  return {
    cleaned,
    declared: controller(Widget, { ...identity, reconcile: () => ready(), cleanup: (last) => void cleaned.push(last) }),
  }
}

test('two operators that edit finalizers at the same moment each change only their own', async () => {
  const left = await rig(recording({ name: 'left', finalizer: 'example.com/left' }).declared)
  const right = await rig(recording({ name: 'right', finalizer: 'example.com/right' }).declared, {
    namespace: left.namespace,
  })
  const race = async (cause, expected) => {
    const held = [left, right].map(({ proxy }) => proxy.hold(finalizerEdits))
    await cause()
    await Promise.all(held.map((fault) => fault.hit()))
    for (const fault of held) fault.remove()
    await eventually(async () =>
      expect((await client.get(Widget, left.at())).metadata.finalizers.toSorted()).toEqual(expected),
    )
  }
  const metadata = { ...left.at(), finalizers: [foreign] }
  await race(() => client.create(Widget, { metadata }), [foreign, 'example.com/left', 'example.com/right'])
  await race(() => client.delete(Widget, metadata), [foreign])
  expect([...left.writes(), ...right.writes()].filter(({ code }) => code === 409)).toHaveLength(2)
})

describe('an object that is deleted before its first pass gets no finalizer and no side effect', () => {
  test('when the cache knows', async () => {
    const { at, start, settle, passes, writes } = await rig(recording().declared, { started: false })
    await client.create(Widget, { metadata: { ...at(), finalizers: [foreign] } })
    await client.delete(Widget, at())
    await start()
    await settle()
    expect(passes()).toEqual([])
    expect(writes()).toEqual([])
  })

  test('when the deletion overtakes the finalizer', async () => {
    const { proxy, at, settle, passes, writes, logs } = await rig(recording().declared)
    const slow = proxy.hold(finalizerEdits)
    await client.create(Widget, { metadata: { ...at(), finalizers: [foreign] } })
    await slow.hit()
    await client.delete(Widget, at())
    slow.remove()
    await settle()
    expect(passes()).toEqual([])
    expect(writes().map(({ code }) => code)).toEqual([409])
    expect(logs.filter(({ level }) => level === 'error')).toEqual([])
  })
})

test('reconcile waits while the finalizer cannot be stored, and a lost answer stores it once', async () => {
  const { proxy, set, until, passes } = await rig(recording().declared)
  const refusal = proxy.fail(finalizerEdits, 403)
  await set()
  await until({ reason: 'Retrying' })
  expect(passes()).toEqual([])
  const lost = proxy.loseReply({ ...finalizerEdits, times: 1 })
  refusal.remove()
  expect((await until()).metadata.finalizers).toHaveLength(1)
  expect(lost.hits).toBe(1)
})

test('a cleanup that waits keeps the finalizer, and is taken up again after a restart', async () => {
  let done = false
  const { at, set, until, stop, start } = await rig(
    controller(Widget, {
      condition: 'Made',
      reconcile: () => ready(),
      cleanup: () => done || waiting('Draining', 'soon'),
    }),
  )
  await set()
  await until()
  await client.delete(Widget, at())
  await until({ reason: 'Draining' })
  await stop()
  done = true
  await start()
  await untilGone(Widget, at())
})

describe('an object that goes without waiting is still cleaned up', () => {
  test('when its finalizer is removed by hand', async () => {
    const { cleaned, declared } = recording()
    const { proxy, at, set, until } = await rig(declared)
    await set({ value: 'last known' })
    await until()
    const lag = proxy.holdEvents({ resource: Widget })
    await client.patch(Widget, at(), { metadata: { finalizers: null } })
    await client.delete(Widget, at())
    lag.remove()
    await eventually(() => expect(cleaned).toMatchObject([{ spec: { value: 'last known' } }]))
  })

  test('when deletions race with the finalizer', async () => {
    const { cleaned, declared } = recording()
    const { at, set, passes, settle, namespace } = await rig(declared)
    for (let round = 0; round < 30; round++) {
      await set({}, `racer-${round}`)
      // More or fewer round trips, so that either side wins some races.
      for (let trips = round % 5; trips > 0; trips--) await client.get(Widget, at(`racer-${round}`))
      await client.delete(Widget, at(`racer-${round}`))
    }
    await eventually(async () => expect(await client.list(Widget, { namespace })).toEqual([]))
    await settle()
    const begun = passes(null).map(({ name }) => name)
    expect(begun).not.toEqual([])
    expect(cleaned.map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining(begun))
  })
})
