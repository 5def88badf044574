import { conditionOf } from 'trimtab'
import {
  ConfigMap,
  DaemonSet,
  Deployment,
  Event,
  Ingress,
  Job,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  Secret,
  Service,
  StatefulSet,
} from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { afterAll, describe, expect, test } from 'vitest'
import { client as admin, cluster, untilGone } from '../support/cluster.js'

const namespace = await cluster.namespace('node')
const client = admin.with({ namespace })
afterAll(() => client.deleteAll(Pod, { namespace }))

const app = (image = 'app:1', more = {}) => ({ name: 'app', image, ...more })
const template = (name, spec = {}) => ({ metadata: { labels: { name } }, spec: { containers: [app()], ...spec } })
const workload = (name, spec, more) => ({
  selector: { matchLabels: { name } },
  template: template(name, spec),
  ...more,
})
const pod = (name, spec, annotations) =>
  client.create(Pod, { metadata: { name, annotations }, spec: { containers: [app()], ...spec } })
const until = (kind, name, status) =>
  eventually(async () => {
    const object = await client.get(kind, name)
    expect(object.status).toMatchObject(status)
    return object
  })
const untilContainer = (name, status) => until(Pod, name, { containerStatuses: [status] })
const untilCondition = (kind, name, condition) =>
  until(kind, name, { conditions: expect.arrayContaining([expect.objectContaining(condition)]) })
const untilReady = (name) => untilCondition(Pod, name, { type: 'Ready', status: 'True' })
const events = async (name) =>
  (await client.list(Event, { namespace, fields: { 'involvedObject.name': name } })).map(
    (each) => `${each.source.component} ${each.reason}: ${each.message}`,
  )
const logs = (...args) => cluster.kubectl(['logs', '-n', namespace, ...args])

describe.concurrent('the simulated node', () => {
  test('runs a Deployment, rolls it and removes its Pods', async () => {
    await client.apply(Deployment, 'web', { spec: workload('web', {}, { replicas: 2 }) })
    await until(Deployment, 'web', { availableReplicas: 2 })
    await client.apply(Deployment, 'web', { spec: workload('web', { containers: [app('app:2')] }, { replicas: 1 }) })
    await eventually(async () => {
      const pods = await client.list(Pod, { namespace, labels: { name: 'web' } })
      expect(pods.map(({ status }) => status.containerStatuses)).toMatchObject([[{ image: 'app:2', ready: true }]])
    })
  })

  test('runs a DaemonSet', async () => {
    await client.apply(DaemonSet, 'agent', { spec: workload('agent') })
    await until(DaemonSet, 'agent', { desiredNumberScheduled: 1, numberAvailable: 1 })
  })

  test('binds the claim of a StatefulSet, and reclaims the volume', async () => {
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    }
    await client.apply(StatefulSet, 'db', { spec: workload('db', {}, { volumeClaimTemplates: [claim] }) })
    await until(StatefulSet, 'db', { readyReplicas: 1 })
    const { spec } = await until(PersistentVolumeClaim, 'data-db-0', { phase: 'Bound', capacity: { storage: '1Gi' } })
    await client.delete(StatefulSet, 'db')
    await client.delete(PersistentVolumeClaim, 'data-db-0')
    await untilGone(PersistentVolume, spec.volumeName)
  })

  test.for([
    ['app:1', 'Never', 'Complete'],
    ['failed-job', 'Never', 'Failed'],
    ['failed-job', 'OnFailure', 'Failed'],
  ])('a Job of %s with restartPolicy %s ends as %s', async ([image, restartPolicy, type]) => {
    const name = `job-${restartPolicy}-${type}`.toLowerCase()
    const initContainers = [{ name: 'sidecar', image: 'proxy', restartPolicy: 'Always' }]
    await client.apply(Job, name, {
      spec: { backoffLimit: 0, template: template(name, { restartPolicy, initContainers, containers: [app(image)] }) },
    })
    await untilCondition(Job, name, { type, status: 'True' })
  })

  test('plays an image pull error until the image is fixed', async () => {
    await pod('pull', { containers: [app('example.com/app:image-pull-error')] })
    await untilContainer('pull', { state: { waiting: { reason: 'ImagePullBackOff' } } })
    expect(await events('pull')).toContain('kubelet Failed: Error: ErrImagePull')
    await expect(logs('pull')).rejects.toThrow('is waiting to start')
    await client.patch(Pod, 'pull', [{ op: 'replace', path: '/spec/containers/0/image', value: 'app:1' }])
    await untilReady('pull')
  })

  test.for([
    ['crash-loop', { reason: 'Error', exitCode: 1 }, 'fatal: simulated crash\n'],
    ['out-of-memory', { reason: 'OOMKilled', exitCode: 137 }, 'allocating more memory\n'],
    ['failing-liveness-probe', { reason: 'Error', exitCode: 137 }, 'health check: 503\n'],
  ])('plays %s, with logs', async ([name, terminated, line]) => {
    await pod(name, {}, { 'trimtab.dev/simulate': name })
    const { status } = await untilContainer(name, {
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated },
    })
    expect(status.phase).toBe('Running')
    expect(status.containerStatuses[0].restartCount).toBeGreaterThan(0)
    expect(await events(name)).toContainEqual(expect.stringContaining('kubelet BackOff: Back-off restarting failed'))
    expect(await logs(name, '--previous', '--tail=1')).toBe(line)
  })

  test('plays a failing probe', async () => {
    await pod('probe', { containers: [app('failing-probe')] })
    await untilContainer('probe', { ready: false, state: { running: expect.anything() } })
    expect(await events('probe')).toContainEqual(expect.stringContaining('Unhealthy: Readiness probe failed'))
  })

  test('plays a slow start', async () => {
    await pod('slow', { containers: [app('slow-start-2s')] })
    const slow = await untilReady('slow')
    const { startedAt } = slow.status.containerStatuses[0].state.running
    expect(Date.parse(conditionOf(slow, 'Ready').lastTransitionTime) - Date.parse(startedAt)).toBeGreaterThanOrEqual(
      2000,
    )
  })

  test('refuses a script that it does not know', async () => {
    await pod('typo', {}, { 'trimtab.dev/simulate': 'crashloop' })
    await untilContainer('typo', { state: { waiting: { message: expect.stringContaining('must be one of') } } })
  })

  test('holds containers behind a failing init container', async () => {
    await pod('init', {
      initContainers: [
        { name: 'first', image: 'app:1' },
        { name: 'second', image: 'crash-loop' },
      ],
    })
    await until(Pod, 'init', {
      phase: 'Pending',
      initContainerStatuses: [
        { state: { terminated: { exitCode: 0 } } },
        { state: { waiting: { reason: 'CrashLoopBackOff' } } },
      ],
      containerStatuses: [{ state: { waiting: { reason: 'PodInitializing' } } }],
    })
  })

  test('honours a readiness gate', async () => {
    await pod('gated', { readinessGates: [{ conditionType: 'example.com/open' }] })
    await untilCondition(Pod, 'gated', { type: 'Ready', reason: 'ReadinessGatesNotReady' })
    const status = { conditions: [{ type: 'example.com/open', status: 'True' }] }
    await client.patch(Pod, 'gated', { status }, { type: 'strategic', subresource: 'status' })
    await untilReady('gated')
  })

  test('waits for a volume, then for a key of the environment, and heals', async () => {
    const env = [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'token', key: 'value' } } }]
    await pod('needy', {
      volumes: [{ name: 'config', configMap: { name: 'config' } }],
      containers: [app('app:1', { env })],
    })
    await untilContainer('needy', { state: { waiting: { reason: 'ContainerCreating' } } })
    expect(await events('needy')).toContain(
      'kubelet FailedMount: MountVolume.SetUp failed for volume "config" : configmap "config" not found',
    )
    await client.apply(ConfigMap, 'config', {})
    await untilContainer('needy', {
      state: { waiting: { reason: 'CreateContainerConfigError', message: 'secret "token" not found' } },
    })
    await client.apply(Secret, 'token', {})
    await untilContainer('needy', {
      state: { waiting: { message: `couldn't find key value in Secret ${namespace}/token` } },
    })
    await client.apply(Secret, 'token', { stringData: { value: 'x' } })
    await untilReady('needy')
  })

  test.for([
    ['selector', { nodeSelector: { disk: 'ssd' } }, "didn't match Pod's node affinity/selector"],
    [
      'greedy',
      { containers: [app('app:1', { resources: { requests: { cpu: '500m', memory: '1Ti' } } })] },
      ': 1 Insufficient memory.',
    ],
    [
      'claimless',
      { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'absent' } }] },
      '"absent" not found',
    ],
  ])('leaves the %s Pod unschedulable', async ([name, spec, text]) => {
    await pod(name, spec)
    await untilCondition(Pod, name, { reason: 'Unschedulable', message: expect.stringContaining(text) })
    expect(await events(name)).toContainEqual(expect.stringContaining('default-scheduler FailedScheduling'))
  })

  test('gives addresses, except to what it is told to ignore', async () => {
    const spec = { type: 'LoadBalancer', allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }] }
    await client.apply(Service, 'ignored', { metadata: { annotations: { 'trimtab.dev/simulate': 'ignore' } }, spec })
    await client.apply(Service, 'front', { spec })
    await client.apply(Ingress, 'front', {
      spec: { defaultBackend: { service: { name: 'front', port: { number: 80 } } } },
    })
    for (const kind of [Service, Ingress])
      await until(kind, 'front', { loadBalancer: { ingress: [{ ip: '127.0.0.1' }] } })
    expect((await client.get(Service, 'ignored')).status.loadBalancer).toEqual({})
  })
})
