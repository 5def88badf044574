import { conditionOf, controller, operator, ready, resource, watched } from 'trimtab'
import { ConfigMap } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { client, cluster, start, unique, untilCondition } from '../support/cluster.js'

async function calls(declaration, options = {}) {
  const name = unique('calls')
  const Call = resource(`${name}.example.com/v1`, 'Call', {
    spec: z.object({ fails: z.boolean().default(false) }),
    status: z.object({ phase: z.string() }),
    conditions: ['Made'],
    ...options,
  })
  const namespace = await cluster.namespace()
  const running = await start(operator(name, [controller(Call, { condition: 'Made', ...declaration })]))
  const ref = (name) => ({ namespace, name })
  return { Call, ref, running, set: (name, spec = {}) => client.apply(Call, ref(name), { spec }) }
}

test('a slow pass steps aside for others, and still has its object to itself', async () => {
  const started = []
  const reconcile = ({ metadata: { name } }, { signal }) => {
    started.push(name)
    return name === 'slow' ? new Promise((resolve) => signal.addEventListener('abort', resolve)) : ready()
  }
  const { Call, ref, set } = await calls({ concurrency: 1, stepAsideAfter: '50ms', reconcile })
  await set('slow')
  await eventually(() => started.length > 0)
  await set('slow', { fails: true })
  await set('quick')
  await untilCondition(Call, ref('quick'), 'Made')
  expect(started.filter((name) => name === 'slow')).toHaveLength(1)
})

test('derived status is there from the start, and follows a pass that throws', async () => {
  const { Call, ref, set } = await calls(
    { reconcile: ({ spec }) => (spec.fails ? Promise.reject(new Error('boom')) : ready()) },
    { derivedStatus: (call) => ({ phase: conditionOf(call, 'Made')?.reason ?? 'New' }) },
  )
  expect((await set('a')).status.phase).toBe('New')
  expect((await untilCondition(Call, ref('a'), 'Made')).status.phase).toBe('Ready')
  await set('a', { fails: true })
  expect((await untilCondition(Call, ref('a'), 'Made', { status: 'Unknown' })).status.phase).toBe('Retrying')
})

test('measure sees the objects as they are at each scrape', async () => {
  const measure = (calls, metrics) => metrics.gauge('calls', 'Calls.').set({}, calls.length)
  const { Call, ref, set, running } = await calls({ measure, reconcile: () => ready() })
  await set('a')
  await eventually(async () => expect(await running.metrics()).toMatch(/^calls 1$/m))
  await client.delete(Call, ref('a'))
  await eventually(async () => expect(await running.metrics()).toMatch(/^calls 0$/m))
})

test('a quiet watch wakes its readers only for what the transform keeps', async () => {
  const label = unique('quiet')
  const transform = (map) => ({ ...map, data: { kept: map.data.kept } })
  const passes = { a: 0, sentinel: 0 }
  const { Call, ref, set } = await calls({
    reads: [watched(ConfigMap, { labels: { [label]: 'yes' }, transform, quiet: true })],
    concurrency: 1,
    async reconcile({ metadata: { name } }, { get }) {
      passes[name]++
      return ready({ message: (await get(ConfigMap, name))?.data.kept })
    },
  })
  const write = (name, data) => client.apply(ConfigMap, ref(name), { metadata: { labels: { [label]: 'yes' } }, data })
  const show = async (name, kept) => {
    await write(name, { kept })
    await untilCondition(Call, ref(name), 'Made', { message: kept })
  }
  await Promise.all([set('a'), set('sentinel')])
  await show('a', 'one')
  await show('sentinel', 'one')
  const before = passes.a
  await write('a', { kept: 'one', hidden: 'noise' })
  await show('sentinel', 'two')
  expect(passes.a).toBe(before)
  await show('a', 'two')
})
