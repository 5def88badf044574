import assert from 'node:assert/strict'
import { test } from 'node:test'
import { conditionOf } from 'trimtab'
import { attachCluster, eventually, startFaultProxy } from 'trimtab/testing'
import { splitOperator } from './split-operator.js'

test('the test kit under node:test', async (t) => {
  const cluster = await attachCluster(JSON.parse(process.env.CLUSTER_ADDRESS))
  const split = splitOperator(process.env.OPERATOR_NAME)
  const proxy = await startFaultProxy(cluster)
  const running = await cluster.run(split, { via: proxy, log: { level: 'silent' } })
  t.after(() => running.stop().then(() => proxy.stop()))

  const [Flow] = split.resources
  const ref = { namespace: await cluster.namespace(), name: 'a' }
  await cluster.client.apply(Flow, ref, { spec: { A: 'ready', B: 'ready', C: 'ready' } })
  await eventually(async () => assert.equal(conditionOf(await cluster.client.get(Flow, ref), 'Ready').status, 'True'))
  assert.equal(proxy.writes(ref).length, 3)
})
