// How long a change takes to reach a pass when, with default settings, the connection has just gone silent.
// Run `npm run build`, then `node bench/silent-connection.js`. It takes about a minute.
import { setTimeout } from 'node:timers/promises'
import { controller, operator, ready } from 'trimtab'
import { ConfigMap } from 'trimtab/kinds'
import { eventually, startCluster, startFaultProxy } from 'trimtab/testing'

/** The silence begins at different points of the cycles of pings and watches. */
const offsetsMs = [0, 4000, 8000, 12_000, 13_000, 17_000]

async function trial(cluster, http1, offsetMs) {
  const namespace = await cluster.namespace()
  let reachedAt
  const noting = controller(ConfigMap, {
    name: 'note',
    reconcile() {
      reachedAt ??= performance.now()
      return ready()
    },
  })
  const proxy = await startFaultProxy(cluster, { http1 })
  const options = { via: proxy, namespace, watchNamespaces: [namespace], log: { level: 'silent' } }
  const running = await cluster.run(operator('silent', [noting]), options)
  try {
    await eventually(() => proxy.watches().length === 1)
    await setTimeout(offsetMs)
    proxy.silenceConnections()
    const silencedAt = performance.now()
    await cluster.client.create(ConfigMap, { metadata: { namespace, name: 'change' } })
    await eventually(() => reachedAt !== undefined, { timeout: '2m' })
    return Number(((reachedAt - silencedAt) / 1000).toFixed(1))
  } finally {
    await running.stop()
    await proxy.stop()
  }
}

const cluster = await startCluster({ controllers: 'lifecycle', node: false })
try {
  const series = (http1) => Promise.all(offsetsMs.map((offsetMs) => trial(cluster, http1, offsetMs)))
  const [overHttp2, overHttp1] = await Promise.all([series(false), series(true)])
  console.log('Seconds from silence to the pass')
  console.table({ 'HTTP/2': overHttp2, 'HTTP/1.1': overHttp1 })
} finally {
  await cluster.stop()
}
