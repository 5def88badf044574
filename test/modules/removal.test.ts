import { ConfigMap, CustomResourceDefinition, Namespace, PersistentVolumeClaim } from 'trimtab/kinds'
import { Module } from 'trimtab/platform'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, cluster, unique, untilGone } from '../support/cluster.js'
import { platformCorner, releasesIn, startPlatform } from '../support/platform.js'
import { configMap, containing, crd, hook } from './fixtures.js'

async function remove(namespace, name) {
  await client.delete(Module, { namespace, name })
  await untilGone(Module, { namespace, name })
}

function dataIn(namespace) {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  const objects = [
    [
      PersistentVolumeClaim,
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: unique('data') }, spec },
    ],
    [Namespace, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: unique('data') } }],
    [CustomResourceDefinition, crd(`${unique('data')}.example.com`)],
  ]
  const stands = async ([kind, { metadata }]) => {
    const live = await client.find(kind, { namespace, name: metadata.name })
    return live !== undefined && !live.metadata.deletionTimestamp
  }
  return { objects: objects.map(([, object]) => object), standing: () => Promise.all(objects.map(stands)) }
}

test.each([
  [undefined, [true, true, true]],
  [false, [false, false, false]],
])('with keepData %s, data in templates outlives an upgrade and an uninstall: %j', async (keepData, expected) => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const [dropped, listed] = [dataIn(namespace), dataIn(namespace)]
  const list = [...listed.objects, configMap('plain')]
  for (const [colour, objects, keep] of [
    ['red', [...dropped.objects, ...list], undefined],
    ['green', [...dropped.objects, ...list], undefined],
    ['blue', list, keepData],
  ]) {
    await setModule('a', { keepData: keep, values: { colour, objects } })
    await untilModule('a')
  }
  expect(await dropped.standing()).toEqual(expected)
  await remove(namespace, 'a')
  expect(await listed.standing()).toEqual(expected)
  expect(await client.find(ConfigMap, { namespace, name: 'plain' })).toBeUndefined()
  expect(await releasesIn(namespace)).toEqual({})
})

test('a Module goes after its dependants and its objects, and needs neither its chart nor its values', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const held = { ...configMap('held'), metadata: { name: 'held', finalizers: ['example.com/hold'] } }
  await setModule('base', { values: { objects: [held] } })
  await setModule('top', { dependsOn: ['base'] })
  await untilModule('top')
  await setModule('base', { chart: { path: 'absent' }, valuesFrom: [{ secretRef: { name: 'absent' } }] })
  await client.delete(Module, { namespace, name: 'base' })
  await untilModule('base', { reason: 'DependantsRemain', message: containing('Module top') })
  expect(await releasesIn(namespace)).toEqual({ base: 'deployed 1', top: 'deployed 1' })
  await remove(namespace, 'top')
  await untilModule('base', { reason: 'Uninstalling', message: containing('held (finalizer example.com/hold)') })
  await client.patch(ConfigMap, { namespace, name: 'held' }, { metadata: { finalizers: null } })
  await untilGone(Module, { namespace, name: 'base' })
  expect(await releasesIn(namespace)).toEqual({})
})

test('an uninstall after a failed upgrade removes the objects of both revisions', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  await setModule('a', { values: { objects: [configMap('old')] } })
  await untilModule('a')
  await setModule('a', { values: { objects: [hook('migrate', 'failed-job')] } })
  await untilModule('a', { reason: 'UpgradeFailed' })
  await remove(namespace, 'a')
  expect(await client.find(ConfigMap, { namespace, name: 'old' })).toBeUndefined()
})

test('data that a rolled back revision made outlives the rollback', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const data = dataIn(namespace)
  await setModule('a')
  await untilModule('a')
  const objects = [...data.objects, configMap('plain'), hook('migrate', 'failed-job', 'post-upgrade')]
  await setModule('a', { onFailure: 'Rollback', values: { objects } })
  await untilModule('a', { reason: 'RolledBack' })
  expect(await data.standing()).toEqual([true, true, true])
  expect(await client.find(ConfigMap, { namespace, name: 'plain' })).toBeUndefined()
})

test('a failed uninstall does not leave the release locked, and its retry spares what the release dropped', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const values = { objects: [hook('bye', 'failed-job', 'pre-delete')] }
  await setModule('a', { values })
  await untilModule('a')
  await client.delete(Module, { namespace, name: 'a' })
  await untilModule('a', { reason: 'UninstallFailed', message: expect.stringMatching(/Cannot uninstall: .*bye.*Keep/) })
  await setModule('a', { values, deletionPolicy: 'Keep' })
  await untilGone(Module, { namespace, name: 'a' })
  expect(await releasesIn(namespace)).toEqual({ a: 'failed 1' })

  const needsLeave = {
    ...configMap('bye'),
    metadata: { name: 'bye', namespace: unique('leave'), annotations: { 'helm.sh/hook': 'pre-delete' } },
  }
  for (const objects of [[configMap('reused')], [needsLeave]]) {
    await setModule('b', { values: { objects } })
    await untilModule('b')
  }
  await cluster.apply([configMap('reused')], namespace)
  await client.delete(Module, { namespace, name: 'b' })
  await untilModule('b', { message: containing('Cannot uninstall') })
  await client.apply(Namespace, needsLeave.metadata.namespace, {})
  await untilGone(Module, { namespace, name: 'b' })
  expect((await client.get(ConfigMap, { namespace, name: 'reused' })).metadata.deletionTimestamp).toBeUndefined()
})

test('a Module that is restored before its Platform is collected without its release, even an orphan', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const owner = { apiVersion: Module.apiVersion, kind: 'Platform', name: unique('absent'), uid: 'of-a-backup' }
  await setModule('a')
  await untilModule('a')
  await setModule('a', {}, { ownerReferences: [owner], annotations: { 'trimtab.dev/unwanted': 'true' } })
  // As the garbage collector does, once it knows the kind.
  await remove(namespace, 'a')
  expect(await releasesIn(namespace)).toEqual({ a: 'deployed 1' })
})

test('a Module whose custom kind has gone says so, and can still be removed', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const group = `${unique('gone')}.example.com`
  await cluster.apply([crd(group)])
  await setModule('a', {
    values: { objects: [{ apiVersion: `${group}/v1`, kind: 'Thing', metadata: { name: 'one' } }] },
  })
  await untilModule('a')
  await client.delete(CustomResourceDefinition, `things.${group}`)
  await untilGone(CustomResourceDefinition, `things.${group}`)
  await untilModule('a', { status: 'Unknown', message: containing('Thing') })
  await remove(namespace, 'a')
  expect(await client.find(ConfigMap, { namespace, name: 'a' })).toBeUndefined()
})

test('an object that another release has taken over outlives an upgrade and an uninstall', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const names = ['dropped', 'listed']
  const moveAway = (name) =>
    cluster.kubectl(['annotate', '--overwrite', 'configmap', name, 'meta.helm.sh/release-name=b', '-n', namespace])
  await setModule('a', { values: { objects: names.map((name) => configMap(name)) } })
  await untilModule('a')
  await moveAway('dropped')
  await setModule('a', { values: { objects: [configMap('listed')] } })
  await untilModule('a')
  await moveAway('listed')
  await remove(namespace, 'a')
  const left = await client.list(ConfigMap, { namespace, labels: { 'app.kubernetes.io/managed-by': 'Helm' } })
  expect(left.map(({ metadata }) => metadata.name)).toEqual(names)
})

test('a release stays if it is suspended, if the policy says so, or if the finalizer is taken off', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const [a, b] = ['a', 'b'].map((name) => ({ namespace, name }))
  await Promise.all([a, b].map((ref) => setModule(ref).then(() => untilModule(ref))))
  await setModule(a, { suspend: true })
  await client.delete(Module, a)
  await untilModule(a, { reason: 'Suspended', message: containing('not uninstalled') })
  await setModule(a, { deletionPolicy: 'Keep' })
  await untilGone(Module, a)

  await setModule(b, { suspend: true })
  await client.delete(Module, b)
  await client.patch(Module, b, { metadata: { finalizers: null }, spec: { suspend: false } })
  await Promise.all([a, b].map((ref) => setModule(ref).then(() => untilModule(ref))))
  expect(await releasesIn(namespace)).toEqual({ a: 'deployed 1', b: 'deployed 1' })
})

test('a dry run installs, upgrades, repairs and uninstalls nothing', async () => {
  const { namespace, start, setModule, untilModule } = await platformCorner()
  const real = await start()
  for (const name of ['upgraded', 'deleted', 'drifted']) await setModule(name)
  for (const name of ['upgraded', 'deleted', 'drifted']) await untilModule(name)
  await real.stop()
  const targetNamespace = unique('dry')
  await setModule('new', { targetNamespace })
  await setModule('upgraded', { values: { objects: [hook('migrate', 'job')] } })
  await client.delete(Module, { namespace, name: 'deleted' })
  await client.patch(ConfigMap, { namespace, name: 'drifted' }, { data: { values: 'mine' } })
  const snapshot = () => cluster.kubectl(['get', 'modules,configmaps,secrets,jobs', '-n', namespace, '-o', 'json'])
  const before = await snapshot()

  const dry = await start({ dryRun: true, gracePeriod: '2m' })
  const intentions = [
    `helm install ${targetNamespace}/new`,
    `helm upgrade ${namespace}/upgraded`,
    `helm uninstall ${namespace}/deleted`,
    `PATCH /api/v1/namespaces/${namespace}/configmaps/drifted`,
  ]
  for (const each of intentions) await eventually(() => expect(JSON.stringify(dry.logs)).toContain(`Dry run: ${each}`))
  await dry.stop()
  expect(dry.logs.filter(({ level }) => level === 'error')).toEqual([])
  expect(await snapshot()).toBe(before)
  expect(await client.find(Namespace, targetNamespace)).toBeUndefined()
})
