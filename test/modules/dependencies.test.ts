import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ready, waiting, watch } from 'trimtab'
import { ConfigMap, Job, ServiceAccount } from 'trimtab/kinds'
import { Module, moduleClass } from 'trimtab/platform'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, cluster, unique, untilGone } from '../support/cluster.js'
import { deployment, releasesIn, startPlatform, testCatalog } from '../support/platform.js'
import { folderWith } from '../support/processes.js'
import { configMap, containing, crd, endlessHook, setSecret } from './fixtures.js'

const waitingFor = (text) => ({ status: 'Unknown', reason: 'DependencyNotReady', message: containing(text) })

test('a Module waits for objects of any kind, and for the status of an externally managed Module', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const group = `${unique('late')}.example.com`
  const thing = { apiVersion: `${group}/v1`, kind: 'Thing', name: 'one' }
  await setModule('a', { dependsOn: [thing, { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, 'theirs'] })
  await untilModule('a', waitingFor('Module theirs, which does not exist'))
  await untilModule('a', waitingFor('Thing one, whose kind the cluster does not serve'))
  const objects = [
    crd(group),
    { ...thing, name: undefined, metadata: { name: 'one' } },
    deployment('web', 'slow-start-1h'),
  ]
  await cluster.apply(objects, namespace)
  const { metadata } = await setModule('theirs', {}, { annotations: { 'cluster.x-k8s.io/managed-by': 'other' } })
  await untilModule('a', waitingFor(`Module theirs and Deployment ${namespace}/web (`))
  await cluster.apply([deployment('web')], namespace)
  await untilModule('a', { message: 'Waiting for Module theirs' })
  expect(await releasesIn(namespace)).toEqual({})

  const status = { observedGeneration: metadata.generation, conditions: [{ type: 'Ready', status: 'True' }] }
  await client.patch(Module, metadata, { status }, { subresource: 'status' })
  await untilModule('a')
  expect(await releasesIn(namespace)).toEqual({ a: 'deployed 1' })
})

test('Modules in a cycle stall, and can still be deleted', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  await setModule('a')
  await setModule('b', { dependsOn: ['a'] })
  await untilModule('b')
  await setModule('a', { dependsOn: ['b'], values: { colour: 'red' } })
  await untilModule('a', { status: 'False', reason: 'DependencyCycle', message: containing('b -> a -> b') })
  await client.deleteAll(Module, { namespace })
  await eventually(async () => (await client.list(Module, { namespace })).length === 0)
})

test('values that two Modules share upgrade them in order, through a Module between them that does not change', async () => {
  const { namespace, setModule, untilModule } = await startPlatform()
  const shared = (key) => ({ valuesFrom: [{ secretRef: { name: 'shared', key } }] })
  await setSecret(namespace, 'shared', { low: '{}', high: '{}' })
  await setModule('low', shared('low'))
  await setModule('middle', { dependsOn: ['low'] })
  await setModule('high', { dependsOn: ['middle'], ...shared('high') })
  await untilModule('high')
  await setSecret(namespace, 'shared', { low: JSON.stringify({ objects: [endlessHook('migrate')] }), high: 'a: b' })
  await eventually(() => client.get(Job, { namespace, name: 'migrate' }))
  await untilModule('high', waitingFor('Module low'))
  expect(await releasesIn(namespace)).toEqual({ low: 'pending-upgrade 2', middle: 'deployed 1', high: 'deployed 1' })
  await setSecret(namespace, 'shared', { low: 'a: b', high: 'a: b' })
  await untilModule('high')
  expect(await releasesIn(namespace)).toEqual({ low: 'deployed 3', middle: 'deployed 1', high: 'deployed 2' })
})

test("a Module takes charts only from its own version of the catalog, and waits for its dependency's", async () => {
  const catalog = folderWith({ 'catalog.yaml': 'version: 1.0.0' })
  cpSync(testCatalog, catalog, { recursive: true })
  const { namespace, setModule, untilModule } = await startPlatform({ catalog })
  const set = (name, catalogVersion, spec, look = '') =>
    setModule(name, { catalogVersion, ...spec }, { annotations: { look } })
  await set('low', '1.0.0')
  await set('high', '1.0.0', { dependsOn: ['low'] })
  await untilModule('high')

  rmSync(join(catalog, 'catalog.yaml'))
  await set('low', '1.0.0', {}, 'again')
  await untilModule('low', { status: 'False', reason: 'CatalogUnreadable' })
  writeFileSync(join(catalog, 'catalog.yaml'), 'version: 2.0.0')
  writeFileSync(join(catalog, 'objects/values.yaml'), 'colour: new')
  await set('low', '1.0.0', {}, 'once more')
  await untilModule('low', { status: 'True', reason: 'CatalogVersionDiffers' })
  await set('high', '2.0.0', { dependsOn: ['low'] })
  await untilModule('high', waitingFor('Module low'))
  expect(await releasesIn(namespace)).toEqual({ low: 'deployed 1', high: 'deployed 1' })
  await set('low', '2.0.0')
  await untilModule('high')
  expect(await releasesIn(namespace)).toEqual({ low: 'deployed 2', high: 'deployed 2' })
})

test('a class adds hooks, watches and readiness to its own Modules only', async () => {
  const calls = []
  const note =
    (step) =>
    async (module, { cluster: { client: theirs }, release }) => {
      const rendered = await theirs.find(ConfigMap, release)
      const call = `${module.metadata.name} ${step} ${rendered ? JSON.parse(rendered.data.values).colour : 'absent'}`
      if (calls.at(-1) !== call) calls.push(call)
    }
  const steps = ['postInstall', 'preUpgrade', 'postUpgrade', 'preUninstall', 'postUninstall']
  let healthy = false
  const database = moduleClass('database', {
    ...Object.fromEntries(steps.map((step) => [step, note(step)])),
    preInstall: async (module, context) =>
      (await context.get(ConfigMap, 'licence'))
        ? note('preInstall')(module, context)
        : waiting('NoLicence', 'none yet'),
    watches: [watch(ServiceAccount, ({ metadata }) => (metadata.name === 'signal' ? ['db'] : []))],
    readiness: (_module, { objects }) => (healthy ? ready() : waiting('Unhealthy', objects[0].kind)),
  })
  const { namespace, setModule, untilModule } = await startPlatform({ classes: [database] })
  await setModule('plain')
  await setModule('db', { class: 'database' })
  await untilModule('db', { reason: 'NoLicence' })
  await untilModule('plain')
  expect(await releasesIn(namespace)).toEqual({ plain: 'deployed 1' })
  await cluster.apply([configMap('licence')], namespace)
  await untilModule('db', { reason: 'Unhealthy', message: 'ConfigMap' })
  healthy = true
  await client.apply(ServiceAccount, { namespace, name: 'signal' }, {})
  await untilModule('db')
  await setModule('db', { class: 'database', values: { colour: 'red' } })
  await untilModule('db')
  await client.delete(Module, { namespace, name: 'db' })
  await untilGone(Module, { namespace, name: 'db' })
  expect(calls).toEqual([
    'db preInstall absent',
    'db postInstall grey',
    'db preUpgrade grey',
    'db postUpgrade red',
    'db preUninstall red',
    'db postUninstall absent',
  ])
})
