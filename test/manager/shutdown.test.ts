import { ready } from 'trimtab'
import { ConfigMap, Lease } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, untilCondition } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { aborted, gate, leader, logged, patient, standby, widgets } from './widgets.js'

const renewing = { ...patient, retryPeriod: '100ms' }

test('a stop finishes the pass in progress under a renewed Lease, starts no other, and only then releases', async () => {
  const { replica, set, ref, Widget, namespace } = await widgets()
  const proxy = await faultProxy()
  const [entered, finish] = [gate(), gate()]
  const passes = []
  const reconcile = async ({ metadata }, { apply }) => {
    passes.push(metadata.name)
    entered.open()
    await finish.opened
    await apply(ConfigMap, metadata.name, {})
    return ready()
  }
  const first = await leader(replica({ reconcile }, { ...renewing, gracePeriod: '1h', via: proxy }))
  const second = await standby(replica({}, patient))
  await set()
  await entered.opened

  const stopped = first.stop()
  await set({}, 'b')
  proxy.clearLog()
  await eventually(() => proxy.writes({ resource: Lease, verb: 'update' }).length >= 3)
  expect([first.problems(), second.leading]).toEqual([['shutdown: stopping'], false])
  finish.open()
  await stopped
  const writes = proxy.writes().filter(({ verb }) => verb !== 'update')
  expect(writes.map(({ resource }) => resource)).toEqual(['configmaps', 'widgets', 'events', 'leases'])
  expect(passes).toEqual([ref.name])
  await untilCondition(Widget, { namespace, name: 'b' }, 'Ready')
})

test('a pause still aborts a pass that a stop is waiting for', async () => {
  const { replica, set, ref, Widget } = await widgets()
  const entered = gate()
  const reconcile = (_, { signal }) => {
    entered.open()
    return aborted(signal)
  }
  const running = await replica({ reconcile }, { gracePeriod: '1m' })
  await set()
  await entered.opened
  const stopped = running.stop()
  await client.patch(Widget, ref, { metadata: { annotations: { 'cluster.x-k8s.io/paused': '' } } })
  await stopped
  await logged(running, /The object was paused or handed over/)
})

test.each(['hold', 'holdReply'])('the Lease is released while a renewal is in flight (%s)', async (fault) => {
  const { replica, leaseSpec } = await widgets()
  const proxy = await faultProxy()
  const running = await leader(replica({}, { ...renewing, via: proxy }))
  await proxy[fault]({ resource: Lease, verb: 'update' }).hit()
  await running.stop()
  proxy.heal()
  expect(await leaseSpec()).toMatchObject({ holderIdentity: '', leaseDurationSeconds: 1 })
})

test('a Lease that was won just before the stop is released, though the answer never came', async () => {
  const { replica, leaseSpec } = await widgets()
  const proxy = await faultProxy()
  const unanswered = proxy.holdReply({ resource: Lease, verb: 'create' })
  const running = await replica({}, { ...patient, via: proxy })
  await unanswered.hit()
  await running.stop()
  expect((await leaseSpec()).holderIdentity).toBe('')
})

test('a pass that outlasts the grace period is aborted, and winds up before the release', async () => {
  const { replica, set, leaseSpec } = await widgets()
  const entered = gate()
  let woundUp = false
  const reconcile = async (_, { signal }) => {
    entered.open()
    await aborted(signal)
    await new Promise((resolve) => setTimeout(resolve, 200))
    woundUp = true
    return ready()
  }
  const running = await leader(replica({ reconcile }, { ...patient, gracePeriod: 0 }))
  await set()
  await entered.opened
  await running.stop()
  expect([woundUp, (await leaseSpec()).holderIdentity]).toEqual([true, ''])
})

test('while a pass ignores its signal, the Lease is left to run out', async () => {
  const { replica, set, leaseSpec } = await widgets()
  const entered = gate()
  const reconcile = () => new Promise(() => entered.open())
  const running = await leader(replica({ reconcile }, { ...patient, gracePeriod: 0 }))
  await set()
  await entered.opened
  await running.stop()
  await logged(running, /is left to run out/)
  expect((await leaseSpec()).holderIdentity).not.toBe('')
})

test('an Event that is never answered does not hold the release back', async () => {
  const { replica, set, leaseSpec } = await widgets()
  const proxy = await faultProxy()
  const unanswered = proxy.silence({ resource: 'events' })
  const running = await leader(replica({}, { ...patient, gracePeriod: '1h', silenceMs: 3_600_000, via: proxy }))
  await set()
  await unanswered.hit()
  await running.stop()
  expect((await leaseSpec()).holderIdentity).toBe('')
})
