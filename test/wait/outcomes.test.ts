import { connect } from 'trimtab/client'
import { ConfigMap, Job, Namespace, Pod } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { renderTree, statusOf, waitFor } from 'trimtab/wait'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { client, cluster, unique, untilGone } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { customKind, readyCondition, setStatus, waiting } from './harness.js'
import { configMap, deployment, job } from './workloads.js'

const group = `${unique('g')}.example.com`
let namespace: string
const { object: widget, install } = customKind(group, 'Widget')
beforeAll(async () => {
  namespace = await cluster.namespace()
  await install()
})
const apply = (...manifests) => cluster.apply(manifests, namespace)
const needing = (name, from) => deployment(name, 'healthy', { container: { envFrom: [from] } })

test('trouble that heals within the grace is no failure', async () => {
  const wait = waiting({ objects: await apply(needing('heals', { configMapRef: { name: 'late' } })) }, { grace: '1h' })
  await wait.until([{ state: 'progressing', diagnoses: [{ code: 'MissingConfigMap' }] }])
  await apply(configMap('late'))
  expect((await wait.result).outcome).toBe('ready')
})

test('a certain failure gets no grace', async () => {
  const [stalled, invalid] = await apply(widget('stalled'), deployment('invalid', 'Not:An:Image'))
  await setStatus(stalled, { conditions: [{ type: 'Stalled', status: 'True', reason: 'GaveUp' }] })
  for (const object of [stalled, invalid]) {
    expect((await waiting({ objects: [object] }, { grace: '1h' }).result).outcome).toBe('failed')
  }
})

test('a missing Secret is waited for while an unfinished object mentions it', async () => {
  const objects = await apply(
    needing('tls', { secretRef: { name: 'tls-key' } }),
    widget('issuer', { secretName: 'tls-key' }),
  )
  const wait = waiting({ objects }, { grace: 0 })
  await wait.until([{ state: 'progressing', diagnoses: [{ code: 'MissingSecret' }] }, {}])
  await setStatus(objects[1], readyCondition('True', 'Issued'))
  expect((await wait.result).objects[0]).toMatchObject({ state: 'failed', reason: 'MissingSecret' })
})

test("tolerating failures, it outlasts one, and the old revision's Pods do not fail the fix", async () => {
  const objects = await apply(deployment('fixed', 'image-pull-error'))
  const tolerant = waiting({ objects }, { grace: 0, tolerateFailures: true })
  await tolerant.until([{ state: 'failed', reason: 'ImagePullFailed' }])
  expect((await waitFor(client, { objects }, { grace: 0, tolerateFailures: true, timeout: 0 })).outcome).toBe('failed')
  await apply(deployment('fixed', 'slow-start-3s'))
  const strict = waiting({ objects }, { grace: 0 })
  expect([(await strict.result).outcome, (await tolerant.result).outcome]).toEqual(['ready', 'ready'])
})

test('a passed progress deadline fails at once, but not the rollout that fixes it', async () => {
  const spec = { progressDeadlineSeconds: 1, strategy: { type: 'Recreate' } }
  const objects = await apply(deployment('late', 'failing-probe', { spec }))
  const failed = await waiting({ objects }, { grace: '1h' }).result
  expect(failed.objects).toMatchObject([{ state: 'failed', reason: 'ProgressDeadlineExceeded' }])
  await apply(deployment('late', 'healthy', { spec: { ...spec, progressDeadlineSeconds: 600 } }))
  expect((await waiting({ objects }, { grace: '1h' }).result).outcome).toBe('ready')
})

test('a moment of readiness between crashes is not success', async () => {
  const metadata = { namespace, name: 'flicker', annotations: { 'trimtab.dev/simulate': 'ignore' } }
  const pod = await client.create(Pod, { metadata, spec: { containers: [{ name: 'app', image: 'a' }] } })
  const become = (ready, state) =>
    setStatus(pod, {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: [{ name: 'app', image: 'a', imageID: 'a', restartCount: 1, ready, state }],
    })
  await become(false, { waiting: { reason: 'CrashLoopBackOff' } })
  const wait = waiting({ objects: [pod] }, { grace: '1h' })
  await wait.until([{ diagnoses: [{ code: 'CrashLoop' }] }])
  await become(true, { running: {} })
  await wait.until([{ state: 'progressing', reason: 'Settling' }])
  expect((await wait.result).outcome).toBe('ready')
})

test('no grace runs out while the API server cannot be reached', async () => {
  const proxy = await faultProxy()
  const proxied = await connect({ connection: proxy.route(), env: {} })
  onTestFinished(() => proxied.close())
  const objects = await apply(widget('blind'))
  await setStatus(objects[0], readyCondition('False', 'CreateFailed', 'cannot create it'))
  const wait = waiting({ objects }, { grace: '5s', tolerateFailures: true }, proxied)
  await wait.until([{ reason: 'CreateFailed' }])
  proxy.fail({}, 503)
  proxy.resetConnections()
  await eventually(() => expect(wait.warnings).toContainEqual(expect.stringMatching(/^Retrying/)))
  await wait.outlasts(5000)
  await wait.until([{ state: 'progressing' }])
  proxy.heal()
  await wait.until([{ state: 'failed' }])
})

test('a Job that removes itself stays finished', async () => {
  const brief = job('brief', 'healthy', { ttlSecondsAfterFinished: 0 })
  const wait = waiting({ objects: [brief, configMap('after-job')], namespace })
  await wait.until([{ reason: 'NotFound' }, {}])
  await apply(brief)
  await untilGone(Job, { namespace, name: 'brief' })
  await apply(configMap('after-job'))
  expect((await wait.result).outcome).toBe('ready')
})

describe('waiting for deletion', () => {
  test('names the finalizers that block it, and counts a replaced object as deleted', async () => {
    const own = await cluster.namespace()
    const labels = { old: 'yes' }
    const [held] = await cluster.apply([configMap('held', { labels, finalizers: ['example.com/hold'] })], own)
    const [replaced] = await apply(configMap('replaced'))
    const wait = waiting({ objects: [replaced], names: [`ns/${own}`] }, { for: 'delete' })
    const search = waiting({ names: ['cm'], labels, namespace: own }, { for: 'delete' })
    await wait.until([{ reason: 'NotDeleted' }, { reason: 'NotDeleted' }])
    await client.delete(ConfigMap, replaced.metadata)
    await apply(configMap('replaced'))
    await client.delete(Namespace, own)
    await search.until([{ state: 'terminating', message: 'is held by finalizer example.com/hold' }])
    await wait.until([{ reason: 'Deleted' }, { message: expect.stringContaining('example.com/hold in 1 resource') }])
    await client.patch(ConfigMap, held.metadata, { metadata: { finalizers: null } })
    expect(await search.result).toMatchObject({ outcome: 'ready', objects: [{ name: 'held', reason: 'Deleted' }] })
  })

  test('is done if the kind is gone or nothing matches, but not if a kind is misspelt', async () => {
    const gone = (targets) => waitFor(client, { namespace, ...targets }, { for: 'delete' })
    expect((await gone({ objects: [customKind('gone.example.com', 'Gone').object('a')] })).outcome).toBe('ready')
    expect((await gone({ names: ['cm'], labels: 'no=such' })).outcome).toBe('ready')
    await expect(gone({ names: ['deploymnt/a'] })).rejects.toThrow('no kind named "deploymnt"')
  })
})

test('the tree follows owner references and inventories down to a container', async () => {
  const fleet = await customKind(group, 'Fleet', { scope: 'Cluster' }).install()
  const [top] = await apply(fleet('main'))
  const ownerReferences = [{ apiVersion: top.apiVersion, kind: 'Fleet', name: 'main', uid: top.metadata.uid }]
  const [part] = await apply(
    widget('part', {}, { ownerReferences }),
    deployment('leaf', 'image-pull-error'),
    configMap('fine'),
  )
  await setStatus(top, readyCondition('Unknown', 'Installing'))
  await setStatus(part, {
    ...readyCondition('Unknown', 'Installing'),
    inventory: [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'fine' },
      { id: `${namespace}_absent__x__ConfigMap`, v: 'v1' },
      { apiVersion: top.apiVersion, kind: 'Fleet', name: 'main' },
      { group: 'apps', version: 'v1', kind: 'Deployment', namespace, name: 'leaf' },
      'nonsense',
    ],
  })
  await eventually(async () => {
    const report = await statusOf(client, { names: [`fleet.${group}/main`] })
    expect(report.outcome).toBe('pending')
    expect(
      renderTree(report.objects)
        .map((line) => line.replace(/(?<=\w) {2}.*| \(Pod.*/, ''))
        .slice(0, 6),
    ).toEqual([
      '… Fleet main',
      `└─ … Widget ${namespace}/part`,
      `   ├─ ✓ ConfigMap ${namespace}/fine`,
      `   ├─ … ConfigMap ${namespace}/absent:x`,
      `   └─ ✗ Deployment ${namespace}/leaf`,
      '      └─ ImagePullFailed: container app cannot pull image image-pull-error',
    ])
  })
})
