import { spawnSync } from 'node:child_process'
import { controller, ready, stalled, task, watched } from 'trimtab'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, untilCondition } from '../support/cluster.js'
import { installedWidget, rig } from '../support/rig.js'
import { findPromtool } from './promtool.js'
import { aborted, gate, leader, logged, patient, standby, widgets } from './widgets.js'

/** The type and labels that controller-runtime gives each name. It leaves `priority` of `workqueue_depth` empty. */
const controllerRuntime = {
  controller_runtime_reconcile_total: ['counter', 'controller', 'result'],
  controller_runtime_reconcile_errors_total: ['counter', 'controller'],
  controller_runtime_terminal_reconcile_errors_total: ['counter', 'controller'],
  controller_runtime_reconcile_timeouts_total: ['counter', 'controller'],
  controller_runtime_reconcile_time_seconds: ['histogram', 'controller'],
  controller_runtime_max_concurrent_reconciles: ['gauge', 'controller'],
  controller_runtime_active_workers: ['gauge', 'controller'],
  workqueue_depth: ['gauge', 'name', 'controller'],
  workqueue_adds_total: ['counter', 'name', 'controller'],
  workqueue_retries_total: ['counter', 'name', 'controller'],
  workqueue_queue_duration_seconds: ['histogram', 'name', 'controller'],
  workqueue_work_duration_seconds: ['histogram', 'name', 'controller'],
  workqueue_unfinished_work_seconds: ['gauge', 'name', 'controller'],
  workqueue_longest_running_processor_seconds: ['gauge', 'name', 'controller'],
  rest_client_requests_total: ['counter', 'code', 'method', 'host'],
  leader_election_master_status: ['gauge', 'name'],
}

function seriesIn(text, name) {
  return [...text.matchAll(new RegExp(`^${name}{(.*)} (\\S+)$`, 'gm'))].map(([, labels, value]) => ({
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1))),
    value: Number(value),
  }))
}

async function valueIn(running, name, wanted = {}) {
  const matching = ({ labels }) => Object.entries(wanted).every(([label, value]) => labels[label] === value)
  return seriesIn(await running.metrics(), name).find(matching)?.value
}

const untilValue = (running, name, labels, value) =>
  eventually(async () => expect(await valueIn(running, name, labels), name).toBe(value))

test("/metrics has controller-runtime's names and labels, counts what happened, and passes promtool", async () => {
  const { replica, set, Widget, namespace } = await widgets()
  let thrown = false
  const outcomes = {
    ready: () => ready(),
    later: () => ready({ recheck: '1h' }),
    stalled: () => stalled('Never', 'fix it'),
    flaky: () => {
      if (thrown) return ready()
      thrown = true
      throw new Error('once')
    },
  }
  const behaviour = { reconcile: ({ spec }) => outcomes[spec.mode](), tasks: [task('seed', { run: () => {} })] }
  const running = await leader(replica(behaviour, { ...patient, metricsBindAddress: '127.0.0.1:0' }))
  for (const mode of Object.keys(outcomes)) await set({ mode }, mode)
  await untilCondition(Widget, { namespace, name: 'flaky' }, 'Ready')
  for (const [name, labels, value] of [
    ['controller_runtime_reconcile_total', { controller: 'widget-made', result: 'success' }, 2],
    ['controller_runtime_reconcile_total', { result: 'requeue_after' }, 1],
    ['controller_runtime_reconcile_total', { result: 'error' }, 2],
    ['controller_runtime_reconcile_errors_total', {}, 2],
    ['controller_runtime_terminal_reconcile_errors_total', {}, 1],
    ['controller_runtime_reconcile_time_seconds_count', {}, 5],
    ['workqueue_retries_total', {}, 1],
    ['leader_election_master_status', {}, 1],
    ['trimtab_objects', { kind: 'Widget', condition: 'Ready', status: 'True' }, 3],
    ['trimtab_objects', { condition: 'Made', status: 'False' }, 1],
    ['trimtab_watches', { resource: 'configmaps', state: 'live' }, 1],
  ]) {
    await untilValue(running, name, labels, value)
  }

  const text = await (await fetch(`${running.metricsUrl}/metrics`)).text()
  for (const [name, [type, ...labels]] of Object.entries(controllerRuntime)) {
    expect(text).toContain(`# TYPE ${name} ${type}\n`)
    expect(Object.keys(seriesIn(text, type === 'histogram' ? `${name}_count` : name)[0].labels), name).toEqual(labels)
  }
  expect(text).toMatch(/^trimtab_watch_staleness_seconds{resource="configmaps"} \d/m)
  expect(text).toMatch(/^process_resident_memory_bytes \d/m)
  const promtool = await findPromtool()
  const check = (input) => spawnSync(promtool, ['check', 'metrics'], { input, encoding: 'utf8' })
  expect(check(text)).toMatchObject({ status: 0, stderr: '' })
  expect(check(`${text}# TYPE passes counter\npasses 1\n`).status).not.toBe(0)
})

test('gauges show the queue, an outdated verdict counts as Unknown, and a standby counts no objects', async () => {
  const { replica, set, Widget, ref } = await widgets()
  const finish = gate()
  const reconcile = ({ spec }) => (spec.mode === 'slow' ? finish.opened.then(() => ready()) : ready())
  const first = await leader(replica({ reconcile, concurrency: 1 }, patient))
  const second = await standby(replica({}, patient))
  await set()
  await untilCondition(Widget, ref, 'Ready')
  await set({ mode: 'slow' })
  await set({ mode: 'slow' }, 'b')
  await untilValue(first, 'workqueue_depth', {}, 1)
  await untilValue(first, 'controller_runtime_active_workers', {}, 1)
  await untilValue(first, 'trimtab_objects', { condition: 'Ready', status: 'Unknown' }, 2)
  expect(await valueIn(first, 'workqueue_longest_running_processor_seconds')).toBeGreaterThan(0)
  expect(await valueIn(second, 'leader_election_master_status')).toBe(0)
  expect(await valueIn(second, 'trimtab_objects')).toBeUndefined()

  finish.open()
  await first.stop()
  expect(await valueIn(first, 'trimtab_objects')).toBeUndefined()
  await untilValue(second, 'trimtab_objects', { condition: 'Ready', status: 'True' }, 2)
})

test("a pass that runs out of time is counted, and an author's broken collector spoils no scrape", async () => {
  const { replica, set } = await widgets()
  const tasks = [task('collect', { run: ({ metrics }) => metrics.onScrape(() => JSON.parse('{')) })]
  const reconcile = (_, { signal }) => aborted(signal).then(() => ready())
  const running = await replica({ reconcile, timeout: '20ms', tasks })
  await set()
  await eventually(async () => (await valueIn(running, 'controller_runtime_reconcile_timeouts_total')) > 0)
  await logged(running, /A metrics collector failed/)
})

test('a sum of trimtab_objects adds up across classes, and counts once an object that controllers share', async () => {
  const Widget = await installedWidget({ conditions: ['Made', 'Checked'] })
  const ofClass = (name, reconcile) =>
    controller(watched(Widget, { labels: { class: name } }), { name, condition: 'Made', reconcile })
  const { at, metric } = await rig([
    ofClass('bad', () => stalled('Broken', 'fix it')),
    ofClass('good', () => ready({ recheck: '87600h' })),
    controller(Widget, { condition: 'Checked', timeout: Infinity, reconcile: () => ready() }),
  ])
  for (const [name, label] of Object.entries({ a: 'bad', b: 'bad', c: 'good' })) {
    await client.create(Widget, { metadata: { ...at(name), labels: { class: label } } })
  }
  const sums = (condition, ...more) =>
    Promise.all(
      ['True', 'False', 'Unknown'].map((status) =>
        metric('trimtab_objects', 'kind="Widget"', `condition="${condition}"`, `status="${status}"`, ...more),
      ),
    )
  // Each controller writes in its own time and counts from its own watch, so no sum vouches for another.
  await eventually(async () => expect(await sums('Made')).toEqual([1, 2, 0]))
  await eventually(async () => expect(await sums('Checked')).toEqual([3, 0, 0]))
  await eventually(async () => expect(await sums('Ready')).toEqual([1, 2, 0]))
  expect(await sums('Ready', 'controller="bad"')).toEqual([0, 2, 0])
})
