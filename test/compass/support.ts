import { conditionOf, crdOf } from 'trimtab'
import { isNotFound } from 'trimtab/client'
import { eventually, startFaultProxy } from 'trimtab/testing'
import { expect, onTestFinished } from 'vitest'
import { loadCompass } from '../../src/operators/compass/operator.js'
import { Kyma } from '../../src/operators/compass/resources/kyma.js'
import { Mapping } from '../../src/operators/compass/resources/mapping.js'
import { StandInDirector } from '../../src/operators/compass/stand-in/director.js'
import { exampleKyma, kubeconfigSecret, kymaCrd } from '../../src/operators/compass/stand-in/kyma.js'
import { cluster as sharedCluster, untilCondition, untilGone } from '../support/cluster.js'

export { Kyma, Mapping }

// Spelled out here, so that the tests hold the operator to Compass Manager's names.
export const idLabel = 'kyma-project.io/compass-runtime-id'
export const accountLabel = 'kyma-project.io/global-account-id'
export const subaccountLabel = 'kyma-project.io/subaccount-id'
export const instanceLabel = 'kyma-project.io/instance-id'
export const nameLabel = 'operator.kyma-project.io/kyma-name'
export const finalizer = 'kyma-project.io/cm-protection'
export const unsettled = 'compass.trimtab.dev/unsettled'

export const unavailable = async () => ({ status: 503, body: 'Service unavailable' })
export const never = () => new Promise(() => {})
export const loseReply = (carryOut) => carryOut().then(() => undefined)
export const refuseWith = (error_code) => async () => ({
  status: 200,
  body: { data: null, errors: [{ message: 'refused for the test', extensions: { error_code } }] },
})

const withCrds = new WeakSet()

/** A namespace for the operator, and a stand-in Director that knows the tenant `account`. */
export async function landscape(cluster = sharedCluster) {
  const { client } = cluster
  const namespace = await cluster.namespace('kcp')
  if (!withCrds.has(cluster)) await cluster.apply([kymaCrd, crdOf(Mapping)])
  withCrds.add(cluster)
  const director = await StandInDirector.start(cluster.address.directory)
  onTestFinished(() => director.stop())
  const { registry } = director
  registry.tenants.set('account', undefined)

  const calls = []
  /** By operation, or `*` for all: a function from `carryOut` and the call to the answer. */
  const faults = new Map()
  director.around = (call, carryOut) => {
    calls.push(call)
    return (faults.get(call.operation) ?? faults.get('*') ?? carryOut)(carryOut, call)
  }
  const ref = (name) => ({ namespace, name })
  const count = (operation) => calls.filter((call) => call.operation === operation).length
  const logs = []

  return {
    client,
    namespace,
    director,
    registry,
    calls,
    faults,
    logs,
    ref,
    count,
    mutations: () => calls.filter(({ mutation }) => mutation).map(({ operation }) => operation),
    runtimes: () => [...registry.stored.values()],
    ids: () => [...registry.stored.keys()],
    mapping: (name) => client.get(Mapping, ref(name)),
    until: (name, type, expected) => untilCondition(Mapping, ref(name), type, expected, client),
    untilGone: (name) => untilGone(Mapping, ref(name), client),
    deleteKyma: (name) => client.delete(Kyma, ref(name)),
    relabel: (name, labels) => client.patch(Kyma, ref(name), { metadata: { labels } }),
    setModules: (name, ...modules) =>
      client.patch(Kyma, ref(name), { status: { modules: modules.map((name) => ({ name, state: 'Ready' })) } }),
    addKubeconfig: (name, kubeconfig) => cluster.apply([kubeconfigSecret(namespace, name, kubeconfig)]),

    failOnce(operation, fault) {
      faults.set(operation, (...args) => faults.delete(operation) && fault(...args))
    },

    async start(env = {}, options = {}) {
      const write = (line) => logs.push(line) && process.env.TEST_LOG && process.stderr.write(line)
      const log = { level: 'debug', stream: { write } }
      const operator = await loadCompass({ ...director.env, ...env })
      const running = await cluster.run(operator, { namespace, log, gracePeriod: '1s', ...options })
      onTestFinished(() => running.stop())
      return running
    },

    /** A label that is given as undefined is left out. */
    addKyma(name, labels = {}, rest = {}) {
      const kyma = exampleKyma(namespace, name, 'account')
      const metadata = { ...kyma.metadata, labels: { ...kyma.metadata.labels, ...labels } }
      return client.create(Kyma, { ...kyma, ...rest, metadata })
    },

    /** Waits for a pass that leaves the mapping registered, and gives the runtime's ID. */
    registered: (name) =>
      eventually(async () => {
        const mapping = await client.get(Mapping, ref(name))
        expect(conditionOf(mapping, 'Registered')).toMatchObject({ status: 'True', reason: 'Registered' })
        return mapping.metadata.labels[idLabel] || false
      }),

    /** Waits until the Director has been asked this a few more times, which takes periodic checks. */
    async more(operation, times = 3) {
      const goal = count(operation) + times
      await eventually(() => count(operation) >= goal)
    },

    /** A runtime as Compass Manager registers it. */
    upstreamRuntime(name, more = {}) {
      const labels = {
        director_connection_managed_by: 'compass-manager',
        broker_instance_id: `instance-${name}`,
        gardenerClusterName: `shoot-${name}`,
        global_subaccount_id: `subaccount-${name}`,
        global_account_id: 'account',
        broker_plan_id: 'plan-1',
        broker_plan_name: 'trial',
        ...more,
      }
      return registry.registerRuntime({ in: { name: `shoot-${name}-AbCd`, labels } }, 'account')
    },

    /** A mapping as Compass Manager leaves it. */
    async upstreamMapping(name, id, more = {}) {
      const labels = {
        [idLabel]: id,
        [nameLabel]: name,
        [accountLabel]: 'account',
        'kyma-project.io/subaccount-id': `subaccount-${name}`,
        'operator.kyma-project.io/managed-by': 'compass-manager',
        ...more,
      }
      await client.create(Mapping, { metadata: { ...ref(name), labels, finalizers: [finalizer] }, spec: {} })
      const value = { registered: true, configured: true, state: 'Ready' }
      // A running operator may be done with it already.
      await client
        .patch(Mapping, ref(name), [{ op: 'add', path: '/status', value }], { subresource: 'status' })
        .catch((error) => {
          if (!isNotFound(error)) throw error
        })
    },

    /** Makes a mapping from another, as a restore or a copy does. `changes` go into its metadata. */
    async recreate({ metadata: { name, labels, annotations, finalizers }, status }, changes = {}) {
      const made = await client.create(Mapping, {
        metadata: { ...ref(name), labels, annotations, finalizers, ...changes },
      })
      if (status) await client.patch(Mapping, made.metadata, { status }, { subresource: 'status' })
    },

    /** Starts the operator behind a proxy. The result holds back a resource's watch events until it is removed. */
    async startBehindProxy(resource, env = {}) {
      const proxy = await startFaultProxy(cluster)
      onTestFinished(() => proxy.stop())
      // A kind may have several watches, and each must have made its list.
      await (await this.start(env, { via: proxy })).settled()
      return () => proxy.holdEvents({ resource })
    },

    /** Deletes a mapping as an impatient administrator does. */
    async forceAway(name) {
      const { metadata } = await client.get(Mapping, ref(name))
      await eventually(async () => {
        const { metadata: live } = await client.patch(Mapping, ref(name), { metadata: { finalizers: null } })
        return client.delete(Mapping, ref(name), { uid: metadata.uid, resourceVersion: live.resourceVersion })
      })
    },
  }
}
