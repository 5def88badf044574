// How much memory 8,000 unrelated 50 KiB Secrets cost an operator that reads one beside them.
// Run `npm run build`, then `node bench/unrelated-secrets.js`. The local cluster needs about 3 GiB.
import { fork } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { controller, operator, ready, run, watched } from 'trimtab'
import { ConfigMap, Secret } from 'trimtab/kinds'

const count = 8000
const bytes = 50 * 1024

/** Each pass reads the Secret, collects garbage and tells the parent process how much memory is in use. */
const reader = operator('reader', [
  controller(watched(ConfigMap, { labels: { bench: 'root' } }), {
    name: 'read',
    reads: [Secret],
    async reconcile(_, { get }) {
      const { data } = await get(Secret, 'wanted')
      globalThis.gc()
      process.send({ stage: atob(data.stage), ...process.memoryUsage() })
      return ready()
    },
  }),
])

async function measure() {
  const { startCluster } = await import('trimtab/testing')
  const cluster = await startCluster({ controllers: 'lifecycle', node: false })
  const children = []
  try {
    const { client } = cluster
    const namespace = await cluster.namespace()
    const enter = (stage) => client.apply(Secret, { namespace, name: 'wanted' }, { stringData: { stage } })
    await cluster.install(reader)
    const account = await cluster.asServiceAccount({ namespace: reader.namespace, name: reader.name })
    const kubeconfig = await cluster.writeKubeconfig(account)
    const start = () => children.unshift(fork(import.meta.filename, [kubeconfig], { execArgv: ['--expose-gc'] }))
    const report = async (cause) => {
      const done = cause()
      const [[{ stage, rss, heapUsed }]] = await Promise.all([once(children[0], 'message'), done])
      const mebibytes = (amount) => Number((amount / 2 ** 20).toFixed(1))
      return { stage, 'resident (MiB)': mebibytes(rss), 'heap (MiB)': mebibytes(heapUsed) }
    }

    await enter('started without them')
    await client.create(ConfigMap, { metadata: { namespace, name: 'root', labels: { bench: 'root' } } })
    const rows = [await report(start)]
    const data = { filler: randomBytes(bytes).toString('base64') }
    let made = 0
    const fill = async () => {
      while (made < count) await client.create(Secret, { metadata: { namespace, name: `unrelated-${made++}` }, data })
    }
    await Promise.all(Array.from({ length: 8 }, fill))
    rows.push(await report(() => enter('ran while they were made')))
    children[0].kill()
    await enter('started beside them')
    rows.push(await report(start))
    console.table(rows)
  } finally {
    for (const child of children) child.kill()
    await cluster.stop()
  }
}

if (process.send) await run(reader, { kubeconfig: process.argv[2], log: { level: 'error' } })
else await measure()
