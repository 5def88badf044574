import { operator } from 'trimtab'
import { Namespace } from 'trimtab/kinds'
import { eventually, startFaultProxy } from 'trimtab/testing'
import { readManifests } from 'trimtab/wait'
import { afterAll } from 'vitest'
import { root } from '../support/cli.js'
import { cluster as shared, unique, untilCondition } from '../support/cluster.js'

/**
 * One upkeep controller for a whole test file, under its generated role and behind a fault proxy. A watch filter hides
 * other files' objects from it.
 */
export async function corner(controller, cluster = shared) {
  const { client } = cluster
  const { root: kind, condition } = controller
  const name = unique('upkeep')
  const labels = { 'cluster.x-k8s.io/watch-filter': name }
  const proxy = await startFaultProxy(cluster)
  const logs = []
  const stream = { write: (line) => (process.env.TEST_LOG && process.stderr.write(line)) + logs.push(line) }
  const seen = new Set()
  const observed = {
    ...controller,
    reconcile: (object, context) => controller.reconcile(object, context).finally(() => seen.add(object.metadata.uid)),
  }
  const options = { via: proxy, watchFilter: name, gracePeriod: '1s', log: { level: 'debug', stream } }
  const start = () => cluster.run(operator(name, [observed]), options)
  let running = await start()
  const self = {
    proxy,
    logs,
    operatorNamespace: `${name}-system`,
    metrics: () => running.metrics(),
    set: (objectName, spec) => client.apply(kind, objectName, { metadata: { labels }, spec }),
    until: (objectName, expected = { status: 'True' }) => untilCondition(kind, objectName, condition, expected, client),
    /** The writes since the last restart or `clearLog`, but for Events. */
    writes: (match = {}) => proxy.writes(match).filter(({ resource }) => resource !== 'events'),
    idle: () =>
      eventually(
        async () => !/^(workqueue_depth|controller_runtime_active_workers)\{.*\} [1-9]/m.test(await running.metrics()),
      ),
    /** Resolves when a new process has finished a pass over the named object. `meanwhile` runs while there is none. */
    async restart(objectName, meanwhile = async () => {}) {
      await running.stop()
      await meanwhile()
      seen.clear()
      proxy.clearLog()
      running = await start()
      if (!objectName) return
      const { uid } = (await client.get(kind, objectName)).metadata
      await eventually(() => seen.has(uid))
      await self.idle()
    },
    async stop() {
      await running.stop()
      await proxy.stop()
    },
    /** Applies a file of examples/upkeep, with the fields of its specs that `change` returns replaced. */
    async applyExample(file, change = (_) => ({})) {
      for (const { metadata, spec } of await readManifests([`${root}examples/upkeep/${file}`])) {
        await self.set(metadata.name, { ...spec, ...change(spec) })
      }
    },
  }
  if (cluster === shared) afterAll(self.stop)
  return self
}

export async function namespace(name = unique('upkeep'), metadata = {}) {
  await shared.client.apply(Namespace, name, { metadata })
  return name
}
