import { waitFor } from 'trimtab/wait'
import { beforeAll, describe, expect, test } from 'vitest'
import { client, cluster, unique } from '../support/cluster.js'
import { customKind, readyCondition, setStatus, waiting } from './harness.js'
import { deployment, job, statefulSet } from './workloads.js'

// What users report of Skaffold, kubectl, Helm, Flux and Argo CD. The third-party controllers do not run here: the
// tests write the status that those would.

let namespace: string
beforeAll(async () => {
  namespace = await cluster.namespace()
})
const apply = (...manifests) => cluster.apply(manifests, namespace)

describe('Config Connector', () => {
  const group = `${unique('storage')}.cnrm.cloud.google.com`
  const { object: bucket, install } = customKind(group, 'StorageBucket')
  beforeAll(async () => {
    await install()
  })
  const notFound = (name) =>
    readyCondition('False', 'DependencyNotFound', `reference StorageBucket ${namespace}/${name} is not found`)

  test("a bucket with an invalid storage class fails with the provider's message", async () => {
    const objects = await apply(bucket('invalid'))
    const wait = waiting({ objects }, { grace: '200ms' })
    await wait.until([{ state: 'progressing' }])
    await setStatus(objects[0], readyCondition('False', 'UpdateFailed', 'Error 400: Invalid storage class'))
    expect(await wait.result).toMatchObject({
      outcome: 'failed',
      objects: [{ reason: 'UpdateFailed', message: expect.stringContaining('Invalid storage class') }],
    })
  })

  test('a dependency is waited for while it is among the objects, and is a failure when it is not', async () => {
    const [dependant] = await apply(bucket('dependant'))
    await setStatus(dependant, notFound('logs'))
    expect(await waitFor(client, { objects: [dependant] }, { grace: 0 })).toMatchObject({
      outcome: 'failed',
      objects: [{ reason: 'DependencyNotFound' }],
    })
    const wait = waiting({ objects: [dependant, bucket('logs')], namespace }, { grace: 0 })
    await wait.until([{ state: 'progressing', reason: 'DependencyNotFound' }, { reason: 'NotFound' }])
    const [logs] = await apply(bucket('logs'))
    await setStatus(dependant, readyCondition('False', 'DependencyNotReady'))
    await wait.until([{ state: 'progressing', reason: 'DependencyNotReady' }, { state: 'progressing' }])
    for (const each of [logs, dependant]) await setStatus(each, readyCondition('True', 'UpToDate'))
    expect((await wait.result).outcome).toBe('ready')
  })

  test('the ConfigConnector object itself does not hang', async () => {
    const connector = await customKind('core.cnrm.cloud.google.com', 'ConfigConnector', { scope: 'Cluster' }).install()
    const objects = await apply(connector(unique('connector')))
    await setStatus(objects[0], { healthy: true })
    expect((await waiting({ objects }).result).outcome).toBe('ready')
  })
})

test('a failed Job ends the wait without any grace, and shows its log', async () => {
  const objects = await apply(job('migrate', 'failed-job'), job('other', 'slow-start-1h'))
  expect(await waiting({ objects }, { grace: '1h' }).result).toMatchObject({
    outcome: 'failed',
    objects: [
      {
        reason: 'BackoffLimitExceeded',
        diagnoses: [{ code: 'ContainerFailed', logs: expect.arrayContaining(['error: simulated job failure']) }],
      },
      { state: 'progressing' },
    ],
  })
})

test.each([
  ['a rollout of crash-looping Pods fails before its progress deadline', deployment('crashing', 'crash-loop')],
  ['a crash-looping StatefulSet fails, though it has no deadline', statefulSet('crashing-set', 'crash-loop')],
])('%s', async (_, manifest) => {
  expect(await waiting({ objects: await apply(manifest) }, { grace: '500ms' }).result).toMatchObject({
    outcome: 'failed',
    objects: [{ reason: 'CrashLoop', diagnoses: [{ logs: expect.arrayContaining(['fatal: simulated crash']) }] }],
  })
})

test('one replica with maxUnavailable 1 is not ready with no Pod ready', async () => {
  const spec = { strategy: { rollingUpdate: { maxUnavailable: 1, maxSurge: 0 } } }
  const wait = waiting({ objects: await apply(deployment('single', 'failing-probe', { spec })) }, { grace: 0 })
  await wait.until([{ state: 'progressing', diagnoses: [{ code: 'ProbeFailing' }] }])
  await apply(deployment('single', 'healthy', { spec }))
  expect((await wait.result).outcome).toBe('ready')
})

test('a healthy Argo Rollout is ready, though its observedGeneration is a string', async () => {
  const rollout = await customKind('argoproj.io', 'Rollout').install()
  const objects = await apply(rollout('web', { replicas: 1 }))
  const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 }
  await setStatus(objects[0], { observedGeneration: '1', phase: 'Healthy', ...counts })
  expect((await waiting({ objects }).result).outcome).toBe('ready')
})

test.each([
  ['a new Knative Service', 'serving.knative.dev', 'Service'],
  ['a HelmRelease with no status yet', 'helm.toolkit.fluxcd.io', 'HelmRelease'],
])('%s is not ready until its controller says so', async (_, group, kind) => {
  const objects = await apply((await customKind(group, kind).install())('web'))
  const wait = waiting({ objects })
  await wait.until([{ state: 'progressing', reason: 'NoStatus' }])
  await setStatus(objects[0], { observedGeneration: 1, ...readyCondition('Unknown', 'Deploying') })
  await wait.until([{ state: 'progressing', reason: 'Deploying' }])
  await setStatus(objects[0], readyCondition('True', 'Deployed'))
  expect((await wait.result).outcome).toBe('ready')
})
