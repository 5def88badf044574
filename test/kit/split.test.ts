import { allOf, conditionOf, controller, operator, ready, resource, unused, waiting } from 'trimtab'
import { Lease } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { noEndpoints, spawnTrimtab } from '../support/cli.js'
import { client as admin, cluster, start, unique, untilCondition } from '../support/cluster.js'
import { splitOperator } from './split-operator.js'

const statusOf = { ready: 'True', waiting: 'Unknown', throws: 'Unknown', stalled: 'False' }

test('with three racing processes, Ready ends right on all of 200 objects', async () => {
  const split = splitOperator(unique('split'))
  const [Flow] = split.resources
  await cluster.install(split)
  const kubeconfig = await cluster.writeKubeconfig(await cluster.asServiceAccount(split))
  const flags = ['--kubeconfig', kubeconfig, '--leader-elect', ...noEndpoints]
  const processes = ['a', 'B', 'flow-c'].map((part) =>
    spawnTrimtab(['run', 'test/kit/split-operator.js', '--controllers', part, ...flags], {
      env: { OPERATOR_NAME: split.name },
    }),
  )
  await eventually(() => processes.every(({ output }) => output.stderr.includes('Controller started')))
  const holders = (await admin.list(Lease, { namespace: split.namespace })).map(({ spec }) => spec.holderIdentity)
  expect(new Set(holders).size).toBe(3)

  const client = admin.with({ namespace: await cluster.namespace() })
  const modes = ['ready', 'ready', 'waiting', 'ready', 'stalled']
  const specs = Array.from({ length: 200 }, (_, i) => ({
    A: i % 50 === 0 ? 'throws' : modes[i % 5],
    B: modes[Math.floor(i / 5) % 5],
    C: modes[Math.floor(i / 25) % 5],
  }))
  await Promise.all(specs.map((spec, i) => client.apply(Flow, `flow-${i}`, { spec })))

  const flows = await eventually(
    async () => {
      const all = await client.list(Flow, { namespace: client.namespace })
      return (
        all.every((flow) =>
          ['A', 'B', 'C'].every((part) => conditionOf(flow, part)?.status === statusOf[flow.spec[part]]),
        ) && all
      )
    },
    { timeout: '150s' },
  )
  // Nothing more is waited for: Ready must be right in the very write that stored the last condition.
  const worst = ({ spec }) =>
    ['False', 'Unknown', 'True'].find((status) => Object.values(spec).some((mode) => statusOf[mode] === status))
  expect(flows).toHaveLength(200)
  expect(flows.map((flow) => conditionOf(flow, 'Ready').status)).toEqual(flows.map(worst))
  expect(new Set(flows.map(worst)).size).toBe(3)
})

test("sub-components are named within a condition, and a retired controller's condition goes", async () => {
  const name = unique('flows')
  const version = (options, reconcilers) => {
    const Flow = resource(`${name}.example.com/v1`, 'Flow', { spec: z.object({}), ...options })
    const controllers = Object.entries(reconcilers).map(([condition, reconcile]) =>
      controller(Flow, { condition, reconcile }),
    )
    return operator(name, controllers)
  }
  const before = version(
    { conditions: ['Piped', 'Legacy'] },
    {
      Piped: () => allOf({ ingest: ready(), transform: unused() }),
      Legacy: () => allOf({ agent: waiting('Starting', 'is starting'), console: ready() }),
    },
  )
  const [Flow] = before.resources
  const ref = { namespace: await cluster.namespace(), name: 'a' }
  const running = await start(before)
  await admin.apply(Flow, ref, {})
  await untilCondition(Flow, ref, 'Piped', { status: 'True', message: 'Unused: transform' })
  await untilCondition(Flow, ref, 'Ready', { status: 'Unknown', message: 'Legacy: agent: is starting' })
  await running.stop()

  await start(
    version({ conditions: ['Piped'], retiredConditions: ['Legacy'] }, { Piped: before.controllers[0].reconcile }),
  )
  expect(conditionOf(await untilCondition(Flow, ref, 'Ready'), 'Legacy')).toBeUndefined()
})
