import { conditionOf } from 'trimtab'
import { ConfigMap } from 'trimtab/kinds'
import { eventually, startCluster, startFaultProxy } from 'trimtab/testing'
import { afterAll, expect, test } from 'vitest'
import greeter, { Greeting } from './operator.js'

// A real API server, and the operator under the role that `trimtab manifests` prints.
const cluster = await startCluster({ crdsOf: [greeter] })
const proxy = await startFaultProxy(cluster)
const running = await cluster.run(greeter, { via: proxy, log: { level: 'warn' } })

afterAll(async () => {
  await running.stop()
  await proxy.stop()
  await cluster.stop()
})

test('publishes a greeting in two writes, and takes it away again', async () => {
  const namespace = await cluster.namespace()
  const client = cluster.client.with({ namespace })
  await client.apply(Greeting, 'world', { spec: { to: 'world', salutation: 'Ahoy' } })

  await eventually(async () => conditionOf(await client.get(Greeting, 'world'), 'Ready')?.status === 'True')
  expect((await client.get(ConfigMap, 'world')).data).toEqual({ text: 'Ahoy, world!' })
  expect(proxy.writes({ namespace, name: 'world' })).toHaveLength(2)

  await client.delete(Greeting, 'world')
  await eventually(async () => (await client.find(ConfigMap, 'world')) === undefined)
})
