import { once } from 'node:events'
import { createServer } from 'node:http'
import { ConfigMap, Deployment } from 'trimtab/kinds'
import { Module, Platform } from 'trimtab/platform'
import { eventually } from 'trimtab/testing'
import { expect, onTestFinished, test } from 'vitest'
import { client } from '../support/cluster.js'
import { deployment, objectsChart, startPlatform } from '../support/platform.js'
import { faultProxy } from '../support/proxy.js'
import { shippedCatalog } from './shipped-catalog.js'

const untilStatus = (name, expected) =>
  eventually(async () => expect((await client.get(Platform, name)).status).toMatchObject(expected))
const setImage = (namespace, image) =>
  client.patch(Deployment, { namespace, name: 'web' }, [
    { op: 'replace', path: '/spec/template/spec/containers/0/image', value: image },
  ])

test('availability follows the workloads while the catalog is unreadable, or a chart cannot be fetched', async () => {
  const components = { a: { values: { objects: [deployment('web')] } } }
  const good = { 'catalog.yaml': { version: '1.0.0', components } }
  const catalog = await shippedCatalog(['a'], good)
  const { namespace, platformName, setPlatform, untilPlatform } = await startPlatform({
    catalog: catalog.path,
    healthCheckPeriod: '1s',
  })
  const followsWorkload = async (reason) => {
    await untilStatus(platformName, { available: '1/1', components: [{ reason, available: true }] })
    await setImage(namespace, 'image-pull-error')
    await untilStatus(platformName, { available: '0/1', components: [{ reason, available: false }] })
    await setImage(namespace, 'example.com/app:1')
    await untilStatus(platformName, { available: '1/1' })
  }
  await setPlatform({})
  await untilPlatform()
  await catalog.write({ 'catalog.yaml': 'components: [' })
  await followsWorkload('CatalogUnreadable')

  await catalog.write(good)
  const repository = createServer((_request, response) => response.writeHead(503).end()).listen(0, '127.0.0.1')
  onTestFinished(() => void repository.close())
  await once(repository, 'listening')
  const chart = { repo: `http://127.0.0.1:${repository.address().port}`, name: 'a', version: '1.0.0' }
  await setPlatform({ components: { a: { chart } } })
  await followsWorkload('Retrying')
})

test('the periodic check finds what the watches miss', async () => {
  const proxy = await faultProxy()
  const { namespace, platformName, setPlatform, untilPlatform } = await startPlatform(
    { healthCheckPeriod: '1s' },
    { via: proxy },
  )
  await setPlatform({ components: { a: { chart: objectsChart }, b: { managedBy: 'someone', chart: objectsChart } } })
  await untilStatus(platformName, { available: '1/2' })
  const ref = { namespace, name: 'a' }
  const { data } = await client.get(ConfigMap, ref)

  const missed = [ConfigMap, Module].map((resource) => proxy.holdEvents({ resource }))
  await client.patch(ConfigMap, ref, { data: { values: 'mine' } })
  await eventually(async () => expect((await client.get(ConfigMap, ref)).data).toEqual(data))
  const ready = {
    type: 'Ready',
    status: 'True',
    reason: 'Ready',
    message: '',
    observedGeneration: 1,
    lastTransitionTime: new Date().toISOString(),
  }
  const status = { observedGeneration: 1, conditions: [ready] }
  await client.patch(Module, { namespace, name: `${platformName}-b` }, { status }, { subresource: 'status' })
  await untilPlatform()
  for (const each of missed) await each.hit()
})
