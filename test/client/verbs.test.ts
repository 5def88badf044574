import { AsyncLocalStorage } from 'node:async_hooks'
import net from 'node:net'
import { ApiError, connect, isNotFound, isNotServed } from 'trimtab/client'
import { ClusterRole, ConfigMap, Deployment, kind, Namespace } from 'trimtab/kinds'
import { expect, onTestFinished, test } from 'vitest'
import { client as admin, cluster, unique } from '../support/cluster.js'
import { installedWidget } from '../support/rig.js'
import { listen, port } from './fixtures.js'

const fresh = async () => admin.with({ namespace: await cluster.namespace() })

test('create, get, update, the three patches, apply and delete', async () => {
  const client = await fresh()
  const created = await client.create(ConfigMap, { metadata: { name: 'a' }, data: { step: 'create' } })
  await client.update(ConfigMap, { ...created, data: { step: 'update' } })
  await expect(client.update(ConfigMap, created)).rejects.toMatchObject({ code: 409, reason: 'Conflict' })
  await client.patch(ConfigMap, 'a', { data: { merge: 'yes' } })
  await client.patch(ConfigMap, 'a', [{ op: 'add', path: '/data/json', value: 'yes' }])
  await client.patch(ConfigMap, 'a', { data: { strategic: 'yes' } }, { type: 'strategic' })
  await expect(client.apply(ConfigMap, 'a', { data: { step: 'apply' } }, { force: false })).rejects.toMatchObject({
    code: 409,
  })
  await client.apply(ConfigMap, 'a', { data: { step: 'apply' } })
  expect((await client.get(ConfigMap, 'a')).data).toEqual({
    step: 'apply',
    merge: 'yes',
    json: 'yes',
    strategic: 'yes',
  })

  await expect(client.delete(ConfigMap, 'a', { uid: 'another' })).rejects.toMatchObject({ code: 409 })
  await client.patch(ConfigMap, 'a', { metadata: { finalizers: ['example.com/hold'] } })
  expect(await client.delete(ConfigMap, 'a')).toBe(false)
  await client.patch(ConfigMap, 'a', { metadata: { finalizers: null } })
  expect(await client.delete(ConfigMap, 'a')).toBe(true)
  expect(await client.find(ConfigMap, 'a')).toBeUndefined()
})

test('apply keeps any text as it is', async () => {
  const client = await fresh()
  const data = { text: 'é漢🚢 \u0085 \u2028 \u007f \u009f \ufffe "on" \\ \t' }
  expect((await client.apply(ConfigMap, 'a', { data })).data).toEqual(data)
})

test('apply sends the draft as it was when it was called', async () => {
  const client = await fresh()
  const data = { step: 'first' }
  const applying = client.apply(ConfigMap, 'a', { data })
  data.step = 'second'
  expect((await applying).data).toEqual({ step: 'first' })
})

test('lists in pages, with types, selectors, compression and metadata only; deletes by selector', async () => {
  const client = await fresh()
  const selection = { namespace: client.namespace, labels: { set: 'big' } }
  for (const name of 'abcde')
    await client.apply(ConfigMap, name, { metadata: { labels: { set: 'big' } }, data: { fill: name.repeat(100_000) } })
  const pages = []
  for await (const { items } of client.pages(ConfigMap, { ...selection, pageSize: 2 })) pages.push(items)
  expect(pages.map((items) => items.map(({ data }) => data.fill[0]).join(''))).toEqual(['ab', 'cd', 'e'])
  expect(pages[0][0]).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap' })
  expect(await client.list(ConfigMap, { ...selection, fields: { 'metadata.name': 'c' }, metadataOnly: true })).toEqual([
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.objectContaining({ name: 'c' }) },
  ])
  await client.deleteAll(ConfigMap, selection)
  expect(await client.list(ConfigMap, selection)).toEqual([])
})

test('a name with odd characters stays one name', async () => {
  const name = `${unique('odd')}:a b?watch=1#é,x=y`
  await admin.apply(ClusterRole, name, { rules: [] })
  expect((await admin.get(ClusterRole, name)).metadata.name).toBe(name)
  expect(await admin.list(ClusterRole, { fields: { 'metadata.name': name } })).toHaveLength(1)
  expect(await admin.delete(ClusterRole, name)).toBe(true)
})

test("errors keep the server's Status, and a missing kind is not a missing object", async () => {
  const client = await fresh()
  const invalid = await client.create(ConfigMap, { metadata: { name: 'Not_Valid' } }).catch((error) => error)
  expect(invalid).toBeInstanceOf(ApiError)
  expect(invalid.status).toMatchObject({ code: 422, details: { causes: [{ field: 'metadata.name' }] } })
  expect(await client.get(ConfigMap, 'absent').catch(isNotFound)).toBe(true)
  expect(await client.find(kind('absent.example.com/v1', 'Thing'), 'a').catch(isNotServed)).toBe(true)
  expect(await client.find(kind('apps/v1', 'Thing'), 'a').catch(isNotServed)).toBe(true)
})

test('a dry-run client changes nothing, by any verb', async () => {
  const client = await fresh()
  const before = await client.apply(ConfigMap, 'a', { data: { v: '1' } })
  const told = []
  const dry = client.with({ dryRun: (write) => told.push(write.split(' ')[0]) })
  await dry.create(ConfigMap, { metadata: { name: 'b' } })
  await dry.update(ConfigMap, { ...before, data: {} })
  await dry.apply(ConfigMap, 'a', { data: { v: '2' } })
  await dry.delete(ConfigMap, 'a')
  await dry.deleteAll(ConfigMap, {})
  expect(told).toEqual(['POST', 'PUT', 'PATCH', 'DELETE', 'DELETE'])
  expect([await client.get(ConfigMap, 'a'), await client.find(ConfigMap, 'b')]).toEqual([before, undefined])
})

test('discovery describes a kind, and knows when there is none', async () => {
  expect(await admin.discovery.kindOf('apps/v1', 'Deployment')).toMatchObject({
    ...Deployment,
    shortNames: ['deploy'],
    subresources: ['scale', 'status'],
  })
  expect(await admin.discovery.kindOf('absent.example.com/v1', 'Thing')).toBeUndefined()
  expect(await admin.discovery.apiVersions()).toEqual(expect.arrayContaining(['v1', 'autoscaling/v2']))
})

test('each warning from the server is surfaced once', async () => {
  const warnings = []
  const client = await connect({
    connection: admin.connection,
    env: {},
    onWarning: (warning) => warnings.push(warning),
  })
  const ref = { namespace: await cluster.namespace(), name: 'a' }
  await client.apply(ConfigMap, ref, {})
  for (const field of ['one', 'one', 'two']) await client.patch(ConfigMap, ref, { [field]: 1 })
  expect(warnings).toEqual(['unknown field "one"', 'unknown field "two"'])
})

test('an apply is refused for a field that the server does not know, although it asks for no validation', async () => {
  const client = await fresh()
  const Widget = await installedWidget()
  for (const [kind, draft] of [
    [ConfigMap, { misspelt: 1 }],
    [ConfigMap, { metadata: { misspelt: 1 } }],
    [Widget, { spec: { misspelt: 1 } }],
  ]) {
    await expect(client.apply(kind, 'a', draft)).rejects.toThrow('misspelt: field not declared in schema')
    expect(await client.find(kind, 'a')).toBeUndefined()
  }
})

test('requests share a connection, and watches past its limit on streams open another', async () => {
  let connections = 0
  const counting = net.createServer((socket) => {
    connections++
    socket
      .pipe(net.connect(port, '127.0.0.1').on('error', () => {}))
      .pipe(socket)
      .on('error', () => {})
  })
  const client = await connect({
    connection: { ...admin.connection, server: `https://127.0.0.1:${await listen(counting)}` },
    env: {},
  })
  const read = () => client.get(Namespace, 'default')
  await Promise.all(Array.from({ length: 25 }, read))
  for (let i = 0; i < 25; i++) await read()
  expect(connections).toBe(1)

  const selection = {
    namespace: 'default',
    fields: { 'metadata.name': 'absent' },
    resourceVersion: '0',
    silenceMs: 600_000,
  }
  const open = () =>
    new Promise((onOpen, reject) => client.watch(ConfigMap, { ...selection, onOpen }, () => {}).catch(reject))
  await Promise.all(Array.from({ length: 150 }, open))
  await read()
  expect(connections).toBe(2)
  client.close()
})

test("a watch's listener runs in the async context of its caller", async () => {
  const client = await fresh()
  const storage = new AsyncLocalStorage()
  const { resourceVersion } = (await client.create(ConfigMap, { metadata: { name: 'first' } })).metadata
  const done = new AbortController()
  onTestFinished(() => done.abort())
  const request = { namespace: client.namespace, resourceVersion, signal: done.signal }
  const heard = new Promise((resolve, reject) =>
    storage.run('caller', () => client.watch(ConfigMap, request, () => resolve(storage.getStore())).catch(reject)),
  )
  await client.create(ConfigMap, { metadata: { name: 'second' } })
  expect(await heard).toBe('caller')
})
