import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { controller, ready } from 'trimtab'
import { ConfigMap, Deployment, Namespace, ReplicaSet, Secret } from 'trimtab/kinds'
import { eventually, startCluster } from 'trimtab/testing'
import { afterAll, describe, expect, test } from 'vitest'
import { client as sharedClient, untilGone } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { installedWidget, rig } from '../support/rig.js'

// These tests break a cluster or need a second one, so they share one of their own, without workload controllers.
const cluster = await startCluster({ controllers: 'lifecycle', node: false })
afterAll(() => cluster.stop())
const { client } = cluster

describe('a remote cluster from a kubeconfig Secret', async () => {
  const Widget = await installedWidget()

  /** `spec.names` are kubeconfig Secrets, and each cluster gets a ConfigMap named after the object. */
  async function remoteRig(settings = {}) {
    const [target, far] = [await cluster.namespace(), await faultProxy({}, cluster)]
    const subject = await rig(
      controller(Widget, {
        condition: 'Made',
        reads: [Secret],
        childrenElsewhere: true,
        async reconcile({ metadata, spec }, { remote }) {
          for (const name of spec.names) {
            const { apply } = await remote({ name })
            await apply(ConfigMap, { namespace: target, name: metadata.name }, { data: { value: spec.value } })
          }
          return ready()
        },
        ...settings,
      }),
    )
    const kubeconfigOf = async (connection) =>
      JSON.parse(readFileSync(await cluster.writeKubeconfig(connection), 'utf8'))
    const store = (name, kubeconfig) =>
      sharedClient.apply(Secret, subject.at(name), { stringData: { value: JSON.stringify(kubeconfig) } })
    const kubeconfig = await kubeconfigOf(far.route())
    await store('far', kubeconfig)
    return { ...subject, far, kubeconfig, kubeconfigOf, store, target, child: { namespace: target, name: 'a' } }
  }

  test('holds children that are repaired and cleaned up, over one watch for all objects', async () => {
    const { at, set, until, far, child, stop, start } = await remoteRig()
    for (const name of ['a', 'b']) await set({ names: ['far'], value: 'wanted' }, name)
    for (const name of ['a', 'b']) await until({ status: 'True' }, name)
    await client.patch(ConfigMap, child, { data: { value: 'drifted' } })
    await eventually(async () => (await client.get(ConfigMap, child)).data.value === 'wanted')
    expect(far.watches()).toHaveLength(1)

    await stop()
    await sharedClient.delete(Widget, at())
    await start()
    await untilGone(Widget, at())
    expect(await client.find(ConfigMap, child)).toBeUndefined()
  })

  test('keeps a child that two Secrets lead to, and prunes it when it moves to another cluster', async () => {
    const { set, until, store, kubeconfig, kubeconfigOf, child, target, at } = await remoteRig()
    await store('renamed', { ...kubeconfig, preferences: {} })
    await store('near', await kubeconfigOf(sharedClient.connection))
    await sharedClient.create(Namespace, { metadata: { name: target } })
    const move = (name) => set({ names: [name] }).then(() => until())
    await move('far')
    const { uid } = (await client.get(ConfigMap, child)).metadata
    await move('renamed')
    expect((await client.get(ConfigMap, child)).metadata.uid).toBe(uid)
    await move('near')
    expect(await client.find(ConfigMap, child)).toBeUndefined()

    await sharedClient.delete(Secret, at('near'))
    await sharedClient.delete(Widget, at())
    await until({ message: expect.stringMatching(/near does not exist, and its cluster may still hold a ConfigMap/) })
    await sharedClient.get(ConfigMap, child)
  })

  test('that does not answer fails its pass at the deadline, and a new kubeconfig takes effect at once', async () => {
    const { set, until, far, store, kubeconfigOf } = await remoteRig({ timeout: '3s' })
    far.silence({})
    await set({ names: ['far'] })
    await until({ message: expect.stringContaining('deadline') })
    await store('far', await kubeconfigOf(client.connection))
    await until()
  })

  test('that does not answer a lookup holds no cleanup past the deadline', async () => {
    const { at, set, until, far, stop, start } = await remoteRig({ timeout: '3s' })
    await set({ names: ['far'] })
    await until()
    await stop()
    await sharedClient.delete(Widget, at())
    const silence = far.silence({})
    await start()
    await until({ message: expect.stringContaining('deadline') })
    // A lookup that ran on to its own end would have been tried five times.
    expect(silence.hits).toBeLessThan(5)
  })

  test('is refused if the kubeconfig names a program or a file', async () => {
    const { set, until, far, store, kubeconfig } = await remoteRig()
    const [ran, file] = ['ran', 'file'].map((name) => join(cluster.address.directory, name))
    writeFileSync(file, 'content')
    const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'touch', args: [ran] }
    const { server } = far.route()
    for (const [refusal, change] of Object.entries({
      'exec plugin': { users: [{ name: 'trimtab', user: { exec } }] },
      'tokenFile names a file': { users: [{ name: 'trimtab', user: { tokenFile: file } }] },
      'client-key names a file': { users: [{ name: 'trimtab', user: { 'client-key': file } }] },
      'certificate-authority names a file': {
        clusters: [{ name: 'trimtab', cluster: { server, 'certificate-authority': file } }],
      },
    })) {
      await store('unsafe', { ...kubeconfig, ...change })
      await set({ names: ['unsafe'] })
      await until({ message: expect.stringMatching(new RegExp(`${refusal}.*refused`)) })
    }
    expect(existsSync(ran)).toBe(false)
    expect(far.requests()).toEqual([])
  })
})

describe('garbage collection', () => {
  // The root is a built-in kind, since the collector is slow to notice a new CRD.
  const owning = (settings = {}) =>
    controller(Secret, {
      name: 'owner',
      owns: [ConfigMap],
      reconcile: async (_, { apply }) => (await apply(ConfigMap, 'child', {})) && ready(),
      ...settings,
    })
  async function family(declared = owning()) {
    const subject = await rig(declared, { cluster })
    await client.create(Secret, { metadata: subject.at() })
    await eventually(() => client.get(ConfigMap, subject.at('child')))
    await subject.idle()
    return subject
  }

  test('takes children after their owner in the background, and before it in the foreground', async () => {
    const background = await family()
    await client.delete(Secret, background.at())
    await untilGone(ConfigMap, background.at('child'), client)

    const { at } = await family()
    await client.patch(ConfigMap, at('child'), { metadata: { finalizers: ['example.com/slow'] } })
    await client.delete(Secret, at(), { propagation: 'Foreground' })
    await eventually(async () => Boolean((await client.get(ConfigMap, at('child'))).metadata.deletionTimestamp))
    await client.get(Secret, at())
    await client.patch(ConfigMap, at('child'), { metadata: { finalizers: null } })
    await untilGone(Secret, at(), client)
  })

  test.each([
    ['a plain controller', {}],
    ['one that cleans up children itself', { childrenElsewhere: true, cleanup() {} }],
  ])('leaves orphaned children alone, and so does %s whose cache lags', async (_, settings) => {
    const { proxy, at, passes, settle, idle } = await family(owning(settings))
    const before = passes().length
    const lag = proxy.holdEvents({ resource: Secret })
    await client.delete(Secret, at(), { propagation: 'Orphan' })
    await eventually(() => passes().length > before)
    await idle()
    lag.remove()
    await untilGone(Secret, at(), client)
    await settle()
    expect((await client.get(ConfigMap, at('child'))).metadata.ownerReferences).toBeUndefined()
  })

  test('runs without the workload controllers, empties a deleted namespace, and frees its name', async () => {
    let cleanable = false
    const { at, namespace, logs, stop } = await rig(
      owning({ cleanup: () => cleanable || Promise.reject(new Error('not yet')) }),
      { cluster, watchNamespaces: undefined },
    )
    const doomed = await cluster.namespace()
    const labels = { app: 'idle' }
    const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app' }] } }
    await client.apply(Deployment, at(), { spec: { selector: { matchLabels: labels }, template } })
    await client.create(Secret, { metadata: { namespace: doomed, name: 'a' } })
    await eventually(() => client.get(ConfigMap, { namespace: doomed, name: 'child' }))

    await client.delete(Namespace, doomed)
    await eventually(() => logs.some(({ msg }) => msg === 'not yet'))
    await untilGone(ConfigMap, { namespace: doomed, name: 'child' }, client)
    expect((await client.get(Namespace, doomed)).status.phase).toBe('Terminating')
    cleanable = true
    await untilGone(Namespace, doomed, client)
    await stop()
    await client.create(Namespace, { metadata: { name: doomed } })
    expect(await client.list(Secret, { namespace: doomed })).toEqual([])
    expect(await client.list(ReplicaSet, { namespace })).toEqual([])
  })
})

test('an operator starts beside an aggregated API that is down, and outlives a restart of the API server', async () => {
  const Widget = await installedWidget({ cluster })
  const service = { namespace: 'default', name: 'nobody' }
  const spec = { group: 'down.example.com', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1, service }
  const metadata = { name: 'v1.down.example.com' }
  await cluster.apply([{ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata, spec }])
  await eventually(() =>
    expect(client.text({ path: '/apis/down.example.com/v1', maxAttempts: 1 })).rejects.toMatchObject({ code: 503 }),
  )

  const { proxy, at, set, until } = await rig(
    controller(Widget, {
      condition: 'Made',
      anyKind: true,
      permissions: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }],
      reconcile: async (_, { kindOf, apply }) => (await apply(await kindOf('v1', 'ConfigMap'), 'child', {})) && ready(),
    }),
    { cluster },
  )
  await set()
  await until()
  expect(proxy.requests({ resource: '' }).map(({ path }) => path)).toEqual(['/api/v1'])

  await cluster.restartApiServer()
  await client.delete(ConfigMap, at('child'))
  await eventually(() => client.get(ConfigMap, at('child')))
  await set({ size: 2 })
  await until()
})
