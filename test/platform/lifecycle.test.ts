import { conditionOf } from 'trimtab'
import { ConfigMap, Secret } from 'trimtab/kinds'
import { Module, Platform } from 'trimtab/platform'
import { eventually } from 'trimtab/testing'
import { readManifests } from 'trimtab/wait'
import { expect, onTestFinished, test } from 'vitest'
import { root } from '../support/cli.js'
import { client, cluster, unique, untilGone } from '../support/cluster.js'
import { objectsChart as chart, exampleCatalog, helmValues, releasesIn, startPlatform } from '../support/platform.js'

/** Helm's own records in one namespace, in the order in which the server stored them: `NAME STATUS`. */
async function helmTimeline(namespace) {
  const timeline = []
  const stop = new AbortController()
  onTestFinished(() => stop.abort())
  const { resourceVersion } = (await client.pages(Secret, { namespace }).next()).value
  const request = {
    namespace,
    labels: { owner: 'helm' },
    metadataOnly: true,
    resourceVersion,
    signal: stop.signal,
  }
  const note = ({ type, object: { metadata } }) =>
    type === 'BOOKMARK' ||
    timeline.push(`${metadata.labels.name} ${type === 'DELETED' ? 'gone' : metadata.labels.status}`)
  await new Promise((onOpen, reject) =>
    client.watch(Secret, { ...request, silenceMs: 600_000, onOpen }, note).catch(reject),
  )
  return (first, second) => timeline.includes(first) && timeline.indexOf(first) < timeline.indexOf(second)
}

test('the example installs in order, upgrades when values change, and is removed in reverse', async () => {
  const { namespace, platformName, setPlatform, untilPlatform } = await startPlatform({ catalog: exampleCatalog })
  const [{ spec }] = await readManifests([`${root}examples/platform/platform.yaml`])
  const targetNamespace = unique('example')
  const components = Object.fromEntries(
    Object.entries(spec.components).map(([name, each]) => [name, { ...each, targetNamespace }]),
  )
  const before = await helmTimeline(targetNamespace)
  await setPlatform({ components })
  expect((await untilPlatform()).status.available).toBe('4/4')
  const installed = { api: 'deployed 1', database: 'deployed 1', frontend: 'deployed 1', worker: 'deployed 1' }
  expect(await releasesIn(targetNamespace)).toEqual(installed)
  const edges = Object.entries(components).flatMap(([name, { dependsOn = [] }]) => dependsOn.map((on) => [name, on]))
  expect(edges.filter(([name, on]) => !before(`${on} deployed`, `${name} pending-install`))).toEqual([])

  await setPlatform({ components: { ...components, api: { ...components.api, values: { replicas: 3 } } } })
  await untilPlatform()
  const readyReplicas = ['get', 'deploy/api', '-n', targetNamespace, '-o', 'jsonpath={.status.readyReplicas}']
  expect(await cluster.kubectl(readyReplicas)).toBe('3')
  await client.apply(ConfigMap, { namespace, name: 'frontend-values' }, { data: { 'values.yaml': 'greeting: Hej' } })
  await eventually(async () => {
    const { status } = await client.get(Module, { namespace, name: `${platformName}-frontend` })
    return status.readyRevision === 2
  })
  expect(await helmValues(targetNamespace, 'frontend')).toEqual({ greeting: 'Hej' })
  expect(await releasesIn(targetNamespace)).toEqual({ ...installed, api: 'deployed 2', frontend: 'deployed 2' })

  await client.delete(Platform, platformName)
  await untilGone(Platform, platformName)
  expect(await releasesIn(targetNamespace)).toEqual({})
  await eventually(() => before('frontend gone', 'database gone'))
  expect(edges.filter(([name, on]) => !before(`${name} gone`, `${on} uninstalling`))).toEqual([])
})

test('a spec that makes no sense stalls with the names involved, and uninstalls nothing', async () => {
  const { namespace, platformName, setPlatform, untilPlatform } = await startPlatform()
  const valid = { 'a-b': { chart }, c: { chart, dependsOn: ['a-b'] } }
  const before = await helmTimeline(namespace)
  await setPlatform({ components: valid })
  await untilPlatform()
  const long = 'x'.repeat(54)
  for (const [components, reason, message] of [
    [{ c: valid.c }, 'UnknownDependency', 'Component c depends on a-b'],
    [{ c: { chart, dependsOn: ['d'] }, d: { chart, dependsOn: ['c'] } }, 'DependencyCycle', 'c -> d -> c'],
    [{ [long]: { chart } }, 'InvalidName', `"${long}" is too long`],
    [{ c: { chart, dependsOn: [{ kind: 'Secret' }] } }, 'InvalidSpec', 'spec.components.c.dependsOn[0]'],
    [{ c: { chart, dependsOn: ['c'] } }, 'DependencyCycle', 'c -> c'],
  ]) {
    await setPlatform({ prune: true, components })
    await untilPlatform({ status: 'False', reason, message: expect.stringContaining(message) })
  }
  await setPlatform({ components: { b: { chart } } }, `${platformName}-a`)
  const message = expect.stringContaining(`component a-b of Platform ${platformName}`)
  await untilPlatform({ status: 'False', reason: 'NameCollision', message }, `${platformName}-a`)
  await client.delete(Platform, `${platformName}-a`)
  await untilGone(Platform, `${platformName}-a`)
  expect(await releasesIn(namespace)).toEqual({ 'a-b': 'deployed 1', c: 'deployed 1' })

  const paused = (value) => ({ metadata: { annotations: { 'cluster.x-k8s.io/paused': value } } })
  await client.patch(Module, { namespace, name: `${platformName}-c` }, paused('true'))
  await client.delete(Platform, platformName)
  const waits = `a-b: Waiting for Module ${platformName}-c to go first; c: is being removed`
  await untilPlatform({ reason: 'Removing', message: waits })
  await client.patch(Module, { namespace, name: `${platformName}-c` }, paused(null))
  await untilGone(Platform, platformName)
  await eventually(() => before('c gone', 'a-b uninstalling'))
})

test('only enabled: false or prune uninstalls a component', async () => {
  const { namespace, platformName, setPlatform, untilPlatform } = await startPlatform()
  await setPlatform({ components: { a: { chart }, b: { chart }, c: { chart } } })
  await untilPlatform()
  const ref = { namespace, name: `${platformName}-a` }
  const { uid } = (await client.get(Module, ref)).metadata
  await client.delete(Module, ref)
  await eventually(async () => {
    const module = await client.get(Module, ref)
    return module.metadata.uid !== uid && conditionOf(module, 'Ready').status === 'True'
  })

  await setPlatform({ components: { a: { chart }, b: { enabled: false } } })
  await untilPlatform({ status: 'True', message: 'Orphaned, and still installed: c' })
  expect(await cluster.kubectl(['get', 'platform', platformName])).toMatch(/NOTICE.*True +1\/1 +1 orphaned/s)
  expect(await releasesIn(namespace)).toEqual({ a: 'deployed 1', c: 'deployed 1' })
  await setPlatform({ prune: true, components: { a: { chart } } })
  await untilPlatform({ status: 'True', message: '' })
  expect(await releasesIn(namespace)).toEqual({ a: 'deployed 1' })
})

test('an invalid Platform is refused with the field named, and a Module failure shows on the Platform', async () => {
  const { setPlatform, untilPlatform } = await startPlatform()
  const set = (a) => setPlatform({ components: { a: { chart, targetNamespace: 'one', ...a } } })
  await set({ chart: { path: 'absent' } })
  const message = 'a: Chart absent is not in the catalog. Charts there: objects'
  await untilPlatform({ status: 'False', reason: 'ChartMissing', message })
  for (const [a, field] of [
    [{ chart: {} }, 'chart'],
    [{ chart: { path: 'a', oci: 'oci://example.com/a', version: '1.0.0' } }, 'chart'],
    [{ chart: { repo: 'https://example.com', name: '--help', version: '1.0.0' } }, 'chart.name'],
    [{ valuesFrom: [{}] }, 'valuesFrom'],
    [{ targetNamespace: 'two' }, 'targetNamespace'],
    [{ timeout: 'soon' }, 'timeout'],
  ]) {
    await expect(set(a)).rejects.toThrow(new RegExp(`spec.components(.a|\\[a\\]).${field}`))
  }
})
