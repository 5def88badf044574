import { once } from 'node:events'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { Lease } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { contenders } from '../contenders.js'
import { forEachOf, inArena } from '../support/arena.js'
import { installFor } from '../support/install.js'
import { ReadyObjects } from '../support/ready-objects.js'
import { countRequests } from '../support/requests.js'
import operator, { Widget } from '../trimtab/widgets.js'
import { assertChildren, createWidgets, nameOf } from './widgets.js'

const callMs = 500

/**
 * The Widgets' first passes are not timed, and the outside system answers them at once. It then holds its answers until
 * every Widget has been edited, so that the clock starts on a full backlog.
 */
export async function shardThroughput({ contender, sized, run }) {
  const count = sized(2000)
  // The names decide how full each bucket is, so each run has its own.
  const first = (run - 1) * count
  const outside = await startOutsideSystem()
  try {
    return await withReplicas(contender, 'outside-calls', outside.env, async (group) => {
      const { client, ready, replicas, during, quiet } = group
      const cpuSeconds = () => replicas.reduce((sum, replica) => sum + replica.cpuSeconds, 0)
      await createWidgets(client, count, first)
      await during(ready.count(count))
      const release = outside.slowDown()
      const edited = []
      await forEachOf(count, async (index) => {
        edited.push(await client.patch(Widget, nameOf(first + index), { spec: { text: 'edited' } }))
      })
      await quiet()
      const [atOnce, cpuBefore, releasedAt] = [outside.calls.length - count, cpuSeconds(), performance.now()]
      release()
      const seconds = ((await during(ready.lastOf(edited))) - releasedAt) / 1000
      await quiet()
      const { calls } = outside
      const different = new Set(calls).size
      if (different !== 2 * count || calls.length !== different) {
        throw new Error(
          `Two generations of ${count} Widgets led to ${calls.length} calls, ${different} of them different`,
        )
      }
      return { perSecond: count / seconds, atOnce, cpuSeconds: cpuSeconds() - cpuBefore }
    })
  } finally {
    outside.stop()
  }
}

/** The replicas are there before the Widgets, so none of them has ever held more than its share. */
export function shardMemory({ contender, sized }) {
  const count = sized(30_000)
  return withReplicas(contender, 'sharded-widgets', {}, async ({ client, ready, replicas, during, quiet }) => {
    const idle = replicas.map(({ residentMiB }) => residentMiB)
    const requestsSince = await countRequests(client)
    await during(createWidgets(client, count))
    await during(ready.count(count))
    await quiet()
    const eachMiB = replicas.map(({ peakMiB }, index) => peakMiB - idle[index])
    const writes = (await requestsSince()).writes('configmaps')
    if (writes !== count) throw new Error(`${count} ConfigMaps took ${writes} writes`)
    await assertChildren(client, count)
    return { addedMiB: Math.max(...eachMiB), eachMiB }
  })
}

/** The contender's name begins with the number of replicas. `work` starts once they hold equal shares. */
function withReplicas(contender, program, env, work) {
  return inArena({ crdsOf: [operator] }, async ({ cluster, client, start }) => {
    await installFor('trimtab', cluster, operator)
    const command = [...contenders.trimtab.command(program), '--leader-elect']
    const replicas = Array.from({ length: Number.parseInt(contender, 10) }, () => start(command, { env }))
    const during = (awaited) => Promise.race(replicas.map((replica) => replica.during(awaited)))
    const quiet = () => Promise.all(replicas.map((replica) => replica.quiet()))
    await during(eventually(() => isShared(client, replicas.length), { timeout: '2m' }))
    await quiet()
    const ready = await ReadyObjects.watch(client, Widget)
    try {
      return await work({ client, ready, replicas, during, quiet })
    } finally {
      ready.close()
    }
  })
}

async function isShared(client, replicas) {
  const { annotations } = (await client.get(Lease, operator.name)).metadata
  const { members } = JSON.parse(annotations['shards.trimtab.dev/assignment'])
  return members.length === replicas && members.every(({ holds, target }) => holds.join() === target.join())
}

async function startOutsideSystem() {
  const calls = []
  let released
  const server = createServer(async (request, response) => {
    calls.push(request.url)
    await released?.then(() => sleep(callMs))
    response.writeHead(204).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    calls,
    env: { OUTSIDE_SYSTEM: `http://127.0.0.1:${server.address().port}` },
    /** Calls wait until the result is called, and from then on each takes its time. */
    slowDown() {
      let release
      released = new Promise((resolve) => {
        release = resolve
      })
      return release
    },
    stop: () => server.close().closeAllConnections(),
  }
}
