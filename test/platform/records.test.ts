import { readFile, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { ConfigMap, Secret } from 'trimtab/kinds'
import { Platform } from 'trimtab/platform'
import { eventually } from 'trimtab/testing'
import { parseYaml } from 'trimtab/wait'
import { expect, test } from 'vitest'
import { root } from '../support/cli.js'
import { client, cluster, untilCondition } from '../support/cluster.js'
import { platformCorner, releasesIn, startPlatform } from '../support/platform.js'
import { faultProxy } from '../support/proxy.js'
import { folder, shippedCatalog } from './shipped-catalog.js'

test('records hold the versions, the configuration without Secret values and the chart, and a restart writes nothing', async () => {
  const catalog = await shippedCatalog(['app'], {
    'catalog.yaml': {
      version: '1.0.0',
      components: { app: { values: { db: { host: 'db' }, gone: null, empty: {} } } },
    },
  })
  const corner = await platformCorner({ catalog: catalog.path })
  const { namespace, labels, platformName } = corner
  const first = await corner.start()
  const setSecret = (text) => client.apply(Secret, { namespace, name: 'mine' }, { stringData: { 'values.yaml': text } })
  const record = async (suffix) => (await client.get(ConfigMap, { namespace, name: `${platformName}-${suffix}` })).data
  const values = async () =>
    parseYaml((await record('effective-config'))['effective-config.yaml'], 'record').components.app.values
  await setSecret('db: { password: hunter2 }')
  await corner.setPlatform({ components: { app: { valuesFrom: [{ secretRef: { name: 'mine' } }] } } })
  await client.apply(
    ConfigMap,
    { namespace, name: 'stack' },
    { metadata: { labels: { ...labels, 'trimtab.dev/stack': 'true' } }, data: { name: 'kit', chartPath: 'app' } },
  )
  await untilCondition(Platform, platformName, 'Ready')
  const { version } = JSON.parse(await readFile(`${root}package.json`, 'utf8'))
  await eventually(async () =>
    expect(await record('versions')).toEqual({ operator: version, catalog: '1.0.0', installed: '1.0.0' }),
  )
  expect(await values()).toEqual({ db: { host: 'db', password: '[hidden]' }, gone: null, empty: {} })
  expect(Object.keys(await record('operator-chart'))).toEqual(
    expect.arrayContaining(['Chart.yaml', 'templates...crds.yaml']),
  )
  await setSecret('keys: [hunter2]')
  await eventually(async () => expect(await values()).toMatchObject({ keys: '[hidden]' }))
  await eventually(async () => {
    const { status } = await corner.untilModule(`${platformName}-app`)
    expect(status.readyRevision).toBe(2)
    expect((await client.get(Platform, platformName)).status.available).toBe('1/1')
    expect((await client.get(ConfigMap, { namespace, name: 'stack' })).metadata.annotations['trimtab.dev/status']).toBe(
      'Ready',
    )
  })
  expect(await cluster.kubectl(['get', 'platform', platformName])).toMatch(/AVAILABLE +VERSION[\s\S]*1\/1 +1\.0\.0/)
  await first.stop()

  const proxy = await faultProxy()
  const second = await corner.start({ via: proxy })
  for (const name of ['platform-components', 'platform-records', 'platform-monitoring', 'stacks', 'module-helm']) {
    const passed = new RegExp(`reconcile_total{controller="${name}",result="(success|requeue_after)"} [1-9]`)
    await eventually(async () => expect(await second.metrics()).toMatch(passed))
  }
  await second.stop()
  expect(proxy.writes().map(({ verb, path }) => `${verb} ${path}`)).toEqual([])
  expect(await releasesIn(namespace)).toEqual({ app: 'deployed 2', kit: 'deployed 1' })
})

test("a chart of one's own is recorded exactly or not at all, and others' labels stay", async () => {
  const logo = Buffer.from([0x89, 0x50, 0xff, 0])
  const chart = await folder({ 'Chart.yaml': '\ufeffname: å\r\n', 'templates/a/b.yaml': 'b', 'logo.png': logo })
  const { namespace, platformName, setPlatform } = await startPlatform({ operatorChart: chart.path })
  const ref = { namespace, name: `${platformName}-operator-chart` }
  const until = async (expected) => {
    await client.patch(Platform, platformName, { metadata: { annotations: { poke: String(Math.random()) } } })
    await untilCondition(Platform, platformName, 'Records', expected)
    return client.get(ConfigMap, ref)
  }
  await setPlatform({})
  const recorded = {
    data: { 'Chart.yaml': '\ufeffname: å\r\n', 'templates...a...b.yaml': 'b' },
    binaryData: { 'logo.png': logo.toString('base64') },
  }
  expect(await until({ status: 'True' })).toMatchObject(recorded)
  await client.patch(ConfigMap, ref, { metadata: { labels: { theirs: 'yes' } } })
  for (const [name, content, message] of [
    ['templates/a...b.yaml', 'other', 'would have the same key as templates/a/b.yaml'],
    ['read me.txt', '', 'read me.txt cannot be a key'],
    ['large.txt', 'x'.repeat(1 << 20), 'larger than the 1 MiB'],
    ['broken', undefined, 'broken cannot be read: ENOENT'],
  ]) {
    await (content === undefined ? symlink('nowhere', join(chart.path, name)) : chart.write({ [name]: content }))
    expect(await until({ status: 'False', message: expect.stringContaining(message) })).toMatchObject(recorded)
    await chart.write({ [name]: null })
  }
  await chart.write({ 'logo.png': null })
  const { binaryData, metadata } = await until({ status: 'True' })
  expect([binaryData, metadata.labels.theirs]).toEqual([undefined, 'yes'])
})
