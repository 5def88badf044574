import { setTimeout as sleep } from 'node:timers/promises'
import { ConfigMap } from 'trimtab/kinds'
import { contenders } from '../contenders.js'
import { forEachOf, inArena } from '../support/arena.js'
import { installFor } from '../support/install.js'
import { ReadyObjects } from '../support/ready-objects.js'
import { countRequests } from '../support/requests.js'
import { median, percentile } from '../support/statistics.js'
import operator, { Widget } from '../trimtab/widgets.js'

const written = ['widgets', 'configmaps']
const steady = { edits: 400, gapMs: 50 }
const repeats = 5
export const nameOf = (index) => `widget-${String(index).padStart(5, '0')}`

/** Converges `count` Widgets on a fresh control plane, and then goes through the other stages that are asked for. */
export function widgets({ contender, stages, sized }, count = sized(3000)) {
  return inArena({}, async ({ cluster, client, start }) => {
    await installFor(contender, cluster, operator)
    const launch = (...flags) => start([...contenders[contender].command('widgets'), ...flags])
    const figures = stages.has('idle') ? await idle(launch) : {}
    await createWidgets(client, count)
    const ready = await ReadyObjects.watch(client, Widget)
    let edits = 0
    /** Resolves with the time at which the edited Widget was Ready. Each edit is of another one. */
    const edit = async () => {
      const name = nameOf((++edits * 1237) % count)
      return ready.at(await client.patch(Widget, name, { spec: { text: `edit ${edits}` } }))
    }
    try {
      const scene = { client, launch, ready, edit, count, sized }
      Object.assign(figures, await converge(scene))
      for (const stage of [restart, editsAtRestart, steadyEdits, failover]) {
        if (stages.has(stage.name)) Object.assign(figures, await stage(scene))
      }
      await assertChildren(client, count)
      return figures
    } finally {
      ready.close()
    }
  })
}

export function createWidgets(client, count, first = 0) {
  return forEachOf(count, (index) =>
    client.create(Widget, { metadata: { name: nameOf(first + index) }, spec: { text: `text ${index}` } }),
  )
}

async function idle(launch) {
  const program = launch()
  await program.quiet()
  const idleMiB = program.residentMiB
  await program.stop()
  return { idleMiB }
}

async function converge({ client, launch, ready, count }) {
  const requestsSince = await countRequests(client)
  const program = launch()
  const seconds = ((await program.during(ready.count(count))) - program.startedAt) / 1000
  await program.quiet()
  const { cpuSeconds, peakMiB } = program
  await program.stop()
  const requests = await requestsSince()
  const [writes, conflicts] = [requests.writes(...written), requests.conflicts(...written)]
  return { seconds, cpuSeconds, peakMiB, writesEach: writes / count, conflicts, events: requests.writes('events') }
}

/** An operator that never got to work would write nothing too, so it has to take an edit afterwards. */
async function restart({ client, launch, edit }) {
  const requestsSince = await countRequests(client)
  const program = launch()
  await program.firstPass()
  await program.quiet()
  const restartWrites = (await requestsSince()).writes(...written, 'events')
  await program.during(edit())
  await program.quiet()
  await program.stop()
  return { restartWrites }
}

/** The edit comes as the operator begins on its backlog. */
async function editsAtRestart({ launch, edit }) {
  const latencies = []
  while (latencies.length < repeats) {
    const program = launch()
    await program.firstPass()
    latencies.push(await program.during(latencyOf(edit)))
    await program.stop()
  }
  return { restartLatencyMs: Math.max(...latencies) }
}

/** Edits keep their pace however long the earlier ones take. */
async function steadyEdits({ launch, edit, sized }) {
  const program = launch()
  await program.firstPass()
  await program.quiet()
  const later = (_, index) => sleep(index * steady.gapMs).then(() => latencyOf(edit))
  const latencies = await program.during(Promise.all(Array.from({ length: sized(steady.edits) }, later)))
  await program.stop()
  return { steadyLatencyMs: percentile(latencies, 0.99) }
}

/**
 * The edit follows the leader's exit, so only the successor can have made it Ready. The stops are spread over the cycle
 * of a successor that polls.
 */
async function failover({ launch, edit }) {
  let leader = launch('--leader-elect')
  await leader.firstPass()
  const gaps = []
  while (gaps.length < repeats) {
    const successor = launch('--leader-elect')
    await Promise.all([leader.quiet(), successor.quiet()])
    await sleep(gaps.length * 800)
    const signalledAt = performance.now()
    await leader.stop()
    gaps.push((await successor.during(edit())) - signalledAt)
    leader = successor
  }
  await leader.stop()
  return { failoverMs: median(gaps) }
}

async function latencyOf(edit) {
  const sentAt = performance.now()
  return (await edit()) - sentAt
}

/** A time counts only if the work was done. */
export async function assertChildren(client, count) {
  const children = new Map((await client.list(ConfigMap)).map((child) => [child.metadata.name, child]))
  const right = (await client.list(Widget)).filter(({ metadata, spec }) => {
    const child = children.get(metadata.name)
    return child?.data.text === spec.text && child.metadata.ownerReferences[0].uid === metadata.uid
  })
  if (right.length !== count) throw new Error(`Only ${right.length} of ${count} Widgets have the right ConfigMap`)
}
