import { conditionOf } from 'trimtab'
import { ConfigMap, Deployment, Namespace, Secret } from 'trimtab/kinds'
import { Module, Platform } from 'trimtab/platform'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, unique, untilCondition, untilGone } from '../support/cluster.js'
import { deployment, helmValues, releasesIn, startPlatform } from '../support/platform.js'
import { shippedCatalog } from './shipped-catalog.js'

const start = ({ path }) => startPlatform({ catalog: path, healthCheckPeriod: '300ms' })
const said = (text) => expect.stringContaining(text)
const statesOf = ({ status }) => Object.fromEntries(status.components.map(({ name, state }) => [name, state]))

test('values layer as chart, catalog, base, profile, valuesFrom and values, and a removed key goes', async () => {
  const from = (layer, keys) => Object.fromEntries([...keys].map((key) => [key, layer]))
  const catalog = await shippedCatalog(['app', 'extra', 'heavy'], {
    'app/values.yaml': { ...from('chart', 'abcdef'), unwanted: 'chart' },
    'catalog.yaml': {
      version: '1.0.0',
      defaultProfile: 'prod',
      components: {
        app: { values: { ...from('catalog', 'bcdef'), unwanted: null } },
        extra: { enabled: false },
        heavy: null,
      },
    },
    'profiles/base.yaml': { components: { app: { values: from('base', 'cdef') } } },
    'profiles/prod.yaml': { components: { app: { values: from('prod', 'd') } } },
    'profiles/dev.yaml': {
      components: { app: { values: from('dev', 'def') }, extra: { enabled: true }, heavy: { enabled: false } },
    },
  })
  const { namespace, setPlatform, untilPlatform } = await start(catalog)
  const rendered = async () => JSON.parse((await client.get(ConfigMap, { namespace, name: 'app' })).data.values)
  await client.apply(Secret, { namespace, name: 'mine' }, { stringData: { 'values.yaml': '{ e: secret, f: secret }' } })
  const app = { valuesFrom: [{ secretRef: { name: 'mine' } }], values: { f: 'values', g: 'values' } }
  await setPlatform({ profile: 'dev', components: { app } })
  expect((await untilPlatform()).status).toMatchObject({ version: '1.0.0', available: '2/2' })
  expect(await rendered()).toEqual({
    a: 'chart',
    b: 'catalog',
    c: 'base',
    d: 'dev',
    e: 'secret',
    f: 'values',
    g: 'values',
  })
  expect(await releasesIn(namespace)).toEqual({ app: 'deployed 1', extra: 'deployed 1' })

  await setPlatform({ components: { extra: { enabled: false } } })
  await untilPlatform()
  expect(await rendered()).toEqual({ a: 'chart', b: 'catalog', c: 'base', d: 'prod', e: 'base', f: 'base' })
  expect(await releasesIn(namespace)).toEqual({ app: 'deployed 2', heavy: 'deployed 1' })
})

test('a newer catalog waits for spec.version, upgrades run in order, and a downgrade is refused', async () => {
  const release = (version, image) => ({
    'catalog.yaml': {
      version,
      components: {
        api: { dependsOn: ['db'], values: { version } },
        db: { values: { objects: [deployment('db', image)] } },
      },
    },
  })
  const catalog = await shippedCatalog(['api', 'db'], release('1.9.0', 'example.com/db:1'))
  const { namespace, platformName, setPlatform, untilPlatform, untilModule, running } = await start(catalog)
  await setPlatform({})
  await untilPlatform()

  await catalog.write({ ...release('1.10.0', 'example.com/db:slow-start-1h'), 'api/values.yaml': { changed: true } })
  const held = await untilPlatform({
    status: 'True',
    reason: 'UpgradeAvailable',
    message: said('spec.version is 1.10.0'),
  })
  expect(held.status).toMatchObject({ version: '1.9.0', available: '2/2', notice: 'upgrade available' })
  expect(await running.metrics()).toContain(`blocked{platform="${platformName}",reason="UpgradeAvailable"} 1`)
  await client.patch(Module, { namespace, name: `${platformName}-api` }, { metadata: { annotations: { poke: '1' } } })
  await untilModule(`${platformName}-api`, { reason: 'CatalogVersionDiffers' })
  for (const [spec, expected] of [
    [{ components: { api: { enabled: false } } }, { status: 'False', reason: 'UpgradeAvailable' }],
    [{ version: '1.8.0' }, { status: 'False', reason: 'DowngradeRefused' }],
    [{ version: '2.0.0' }, { status: 'Unknown', reason: 'CatalogBehind' }],
  ]) {
    await setPlatform(spec)
    await untilPlatform(expected)
  }
  expect(await releasesIn(namespace)).toEqual({ api: 'deployed 1', db: 'deployed 1' })

  await setPlatform({ version: '1.10.0' })
  await eventually(async () => (await client.get(Deployment, { namespace, name: 'db' })).metadata.generation === 2)
  await untilModule(`${platformName}-api`, { reason: 'DependencyNotReady' })
  await setPlatform({ version: '1.9.0' })
  expect((await untilPlatform({ reason: 'DowngradeRefused' })).status.version).toBe('1.9.0')
  expect(await helmValues(namespace, 'api')).toEqual({ version: '1.9.0' })
  await setPlatform({
    version: 'v1.10',
    components: { db: { values: { objects: [deployment('db', 'example.com/db:2')] } } },
  })
  expect((await untilPlatform()).status.version).toBe('1.10.0')
  expect(await releasesIn(namespace)).toEqual({ api: 'deployed 2', db: 'deployed 3' })

  await catalog.write(release('1.9.0', 'example.com/db:1'))
  await untilPlatform({ status: 'False', reason: 'DowngradeRefused', message: said('The catalog is 1.9.0') })
})

test('no fault in a catalog or profile uninstalls or resets anything, even with prune', async () => {
  const components = { a: { values: { from: 'catalog' } }, b: { enabled: false } }
  const good = {
    'catalog.yaml': { version: '1.0.0', components },
    'profiles/dev.yaml': { components: { a: { values: { from: 'dev' } }, b: { enabled: true } } },
  }
  const catalog = await shippedCatalog(['a', 'b'], good)
  const { namespace, platformName, setPlatform, untilPlatform } = await start(catalog)
  await setPlatform({ profile: 'dev', prune: true })
  await untilPlatform()
  const generations = async () => (await client.list(Module, { namespace })).map(({ metadata }) => metadata.generation)
  const moved = { version: '1.0.0', components: { ...components, a: { targetNamespace: 'elsewhere' } } }
  for (const [files, reason, message] of [
    [{ 'catalog.yaml': 'version: 1.0.0\ncomponents: [' }, 'CatalogUnreadable', 'catalog.yaml:2'],
    [{ 'catalog.yaml': '' }, 'CatalogUnreadable', 'catalog.yaml: version is missing'],
    [{ 'catalog.yaml': null }, 'CatalogUnreadable', 'there is no catalog.yaml'],
    [{ 'catalog.yaml': moved }, 'ImmutableField', 'Component a cannot change targetNamespace'],
    [{ 'profiles/dev.yaml': 'component: {}' }, 'CatalogUnreadable', 'component is not a known field'],
    [{ 'profiles/dev.yaml': 'components: { a: { chart: {} } }' }, 'InvalidSpec', 'Component a: '],
    [{ 'profiles/dev.yaml': null }, 'UnknownProfile', 'no profile dev'],
  ]) {
    await catalog.write({ ...good, ...files })
    await untilPlatform({ status: 'False', reason, message: said(message) })
  }
  await catalog.write(good)
  await setPlatform({ profile: 'dve', prune: true })
  await untilPlatform({ reason: 'UnknownProfile', message: said('no profile dve. It has dev') })

  await setPlatform({ profile: 'dev', components: { a: { enabled: true } } })
  await untilPlatform()
  for (const [files, message] of [
    [{ 'profiles/dev.yaml': '' }, 'is no longer in profile dev'],
    [{ 'catalog.yaml': { version: '1.0.0' } }, 'is no longer in the catalog'],
  ]) {
    await catalog.write({ ...good, ...files })
    await eventually(async () => {
      const { status } = await client.get(Platform, platformName)
      expect(status.components).toMatchObject(
        ['a', 'b'].map((name) => ({ name, state: 'Orphaned', message: said(message) })),
      )
    })
  }
  await catalog.write({
    ...good,
    'profiles/dev.yaml': { components: { a: { values: { from: 'dev' } }, b: { enabled: false } } },
  })
  expect(statesOf(await untilPlatform({ message: 'Orphaned, and still installed: b' }))).toEqual({
    a: 'Ready',
    b: 'Orphaned',
  })
  await catalog.write(good)
  await untilPlatform({ status: 'True', message: '' })
  expect(await generations()).toEqual([1, 1])
  expect(await releasesIn(namespace)).toEqual({ a: 'deployed 1', b: 'deployed 1' })
})

test('a namespace that an earlier install left is used, and the choice is made once', async () => {
  const [old, stranger, fresh] = ['old', 'stranger', 'fresh'].map(unique)
  const label = 'example.com/installed'
  const entry = (name) => ({ targetNamespace: fresh, earlierNamespaces: [{ name, label }] })
  const catalog = await shippedCatalog(['a', 'b'], {
    'catalog.yaml': { version: '1.0.0', components: { a: entry(old), b: entry(stranger) } },
  })
  const mark = (name, value) => client.apply(Namespace, name, { metadata: { labels: { [label]: value } } })
  await Promise.all([mark(old, 'yes'), mark(stranger, '')])
  const { namespace, platformName, setPlatform, untilPlatform } = await start(catalog)
  await setPlatform({})
  await untilPlatform()
  await Promise.all([mark(old, ''), mark(stranger, 'yes')])
  const ref = { namespace, name: `${platformName}-a` }
  const { uid } = (await client.get(Module, ref)).metadata
  await client.delete(Module, ref)
  await eventually(async () => (await client.get(Module, ref)).metadata.uid !== uid)
  await setPlatform({ version: '1.0.0' })
  await untilPlatform()
  expect(await Promise.all([old, stranger, fresh].map(releasesIn))).toEqual([
    { a: 'deployed 1' },
    {},
    { b: 'deployed 1' },
  ])
})

test('availability is tracked after the install, by watch alone, in status and in metrics', async () => {
  const catalog = await shippedCatalog(['a', 'b'], {
    'catalog.yaml': {
      version: '1.0.0',
      components: { a: null, b: { drift: { mode: 'Report' }, values: { objects: [deployment('b')] } } },
    },
  })
  const { namespace, platformName, setPlatform, running } = await startPlatform({
    catalog: catalog.path,
    healthCheckPeriod: 0,
  })
  await setPlatform({})
  const ready = await untilCondition(Platform, platformName, 'Ready')
  expect(['Components', 'Records', 'Monitoring'].map((type) => conditionOf(ready, type).reason)).toEqual([
    'Ready',
    'Ready',
    'Unused',
  ])
  await client.delete(Deployment, { namespace, name: 'b' })
  const { status } = await untilCondition(Platform, platformName, 'Ready', { status: 'Unknown' })
  expect(status).toMatchObject({
    available: '1/2',
    components: [
      { name: 'a', state: 'Ready', namespace, version: expect.stringMatching(/^\d+\.\d+\.\d+$/) },
      { name: 'b', state: 'Progressing', reason: 'ObjectMissing' },
    ],
  })
  const series = async () =>
    (await running.metrics()).split('\n').filter((line) => line.startsWith('trimtab_platform_'))
  expect(await series()).toEqual([
    `trimtab_platform_component_available{platform="${platformName}",component="a"} 1`,
    `trimtab_platform_component_available{platform="${platformName}",component="b"} 0`,
    `trimtab_platform_components_available{platform="${platformName}"} 1`,
    `trimtab_platform_components_enabled{platform="${platformName}"} 2`,
  ])
  await setPlatform({ components: { a: { suspend: true }, b: { suspend: true } } })
  await eventually(async () => {
    const suspended = await client.get(Platform, platformName)
    expect([suspended.status.available, statesOf(suspended)]).toEqual(['1/2', { a: 'Suspended', b: 'Progressing' }])
  })
  await setPlatform({})
  await untilCondition(Platform, platformName, 'Components', { reason: 'ObjectMissing' })
  await client.delete(Platform, platformName)
  await untilGone(Platform, platformName)
  expect(await series()).toEqual([])
})
