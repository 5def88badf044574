import { ready, stalled } from 'trimtab'
import { Event } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, cluster, untilCondition } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { logged, widgets } from './widgets.js'

test('each change of a condition is one Event, and a repeat raises its count', async () => {
  const { replica, set, Widget, ref, namespace } = await widgets()
  const reconcile = ({ spec }) => (spec.mode === 'broken' ? stalled('Broken', 'fix it') : ready())
  const running = await replica({ reconcile })
  for (const mode of ['ready', 'still ready', 'broken', 'ready']) {
    await set({ mode })
    await untilCondition(Widget, ref, 'Made', {})
  }
  await eventually(async () => (await client.list(Event, { namespace })).length === 2)
  await running.stop()
  const events = await client.list(Event, { namespace })
  expect(events.map(({ type, reason, message, count }) => [type, reason, message, count]).sort()).toEqual([
    ['Normal', 'Ready', 'Made is True', 2],
    ['Warning', 'Broken', 'Made is False: fix it', 1],
  ])
  expect(await cluster.kubectl(['describe', `${Widget.plural}.${Widget.group}/a`, '-n', namespace])).toMatch(
    /Warning +Broken .*Made is False: fix it/,
  )
})

test('a storm of routine Events is cut short and crowds no warning out, and a missing right is said once', async () => {
  const { replica, set } = await widgets()
  const proxy = await faultProxy()
  proxy.fail({ resource: Event }, 403)
  const reconcile = (_, { event }) => {
    for (let step = 0; step < 1000; step++) event('Normal', 'Step', `step ${step}`)
    event('Warning', 'Important', 'read this')
    return ready()
  }
  const running = await replica({ reconcile }, { via: proxy })
  await set()
  await eventually(() => proxy.writes({ resource: Event }).some(({ body }) => body.includes('Important')))
  await logged(running, /An Event was not recorded/)
  await running.stop()
  expect(proxy.writes({ resource: Event }).length).toBeLessThan(200)
  expect(await running.metrics()).toMatch(/^trimtab_events_dropped_total{type="Normal"} [89]\d\d$/m)
  expect(running.logs.filter(({ level }) => level === 'warn')).toHaveLength(1)
})

test('an Event that is repeated after a storm of others raises its count, and is not made again', async () => {
  const { replica, set, Widget, ref, namespace } = await widgets()
  const reconcile = (_, { event }) => {
    event('Warning', 'Important', 'read this')
    for (let step = 0; step < 3000; step++) event('Normal', 'Step', `step ${step}`)
    event('Warning', 'Important', 'read this')
    return ready()
  }
  const running = await replica({ reconcile })
  await set()
  await untilCondition(Widget, ref, 'Made')
  const counts = async () =>
    (await client.list(Event, { namespace, fields: { reason: 'Important' } })).map(({ count }) => count)
  await eventually(async () => (await client.list(Event, { namespace })).length > 100)
  await running.stop()
  expect(await counts()).toEqual([2])
})
