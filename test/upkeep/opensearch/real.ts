import { once } from 'node:events'
import { createServer, request as forward } from 'node:http'
import { crdOf } from 'trimtab'
import { Module, SearchPolicy } from 'trimtab/platform'
import { afterAll, expect, test } from 'vitest'
import { searchPolicyController } from '../../../src/operators/platform/upkeep/search-policy/controller.js'
import { client, cluster, untilGone } from '../../support/cluster.js'
import { corner } from '../corner.js'
import { startOpenSearch } from './server.js'

await cluster.apply([crdOf(Module)])
const { set, until, restart, applyExample } = await corner(searchPolicyController)
const direct = await startOpenSearch()

// OpenSearch keeps no count of writes to a template, so the operator's requests pass a relay that does.
const writes = []
const relay = createServer((request, response) => {
  const { method, url: path, headers } = request
  if (method !== 'GET') writes.push(`${method} ${path}`)
  request.pipe(
    forward(direct + path, { method, headers }, (answer) => answer.pipe(response.writeHead(answer.statusCode))),
  )
})
await once(relay.listen(0, '127.0.0.1'), 'listening')
afterAll(() => void relay.close().closeAllConnections())
const url = `http://127.0.0.1:${relay.address().port}`

const call = (method, path, body) =>
  fetch(direct + path, { method, headers: { 'content-type': 'application/json' }, body: body && JSON.stringify(body) })
const stored = async (name) =>
  (await (await call('GET', `/_index_template/${name}`)).json()).index_templates?.[0]?.index_template

test('templates are made, left alone as the server rewrote them, repaired and pruned', async () => {
  await call('PUT', '/_index_template/theirs', { index_patterns: ['theirs-*'] })
  await call('PUT', '/_component_template/base', { template: { settings: { number_of_shards: 1 } } })
  const rich = {
    name: 'rich',
    indexPatterns: ['rich-*', 'richer-*'],
    priority: 7,
    composedOf: ['base'],
    settings: {
      number_of_replicas: 0,
      'index.refresh_interval': '5s',
      index: { codec: 'best_compression' },
      query: { default_field: ['a', 'b'] },
    },
    mappings: {
      dynamic: false,
      properties: { level: { type: 'keyword', ignore_above: 64 }, 'host.name': { type: 'text' } },
    },
  }
  const indexTemplates = [
    rich,
    { name: 'stream', indexPatterns: ['stream-*'], dataStream: true },
    { name: 'bare', indexPatterns: ['bare-*'] },
  ]
  await set('real', { url, indexTemplates })
  await until('real')
  expect(await stored('rich')).toMatchObject({
    priority: 7,
    template: { settings: { index: { number_of_replicas: '0' } } },
  })
  await restart('real')
  expect(writes.splice(0)).toHaveLength(3)

  await restart('real', async () => call('PUT', '/_index_template/rich', { ...(await stored('rich')), priority: 8 }))
  expect([(await stored('rich')).priority, writes.splice(0)]).toEqual([7, ['PUT /_index_template/rich?create=false']])

  await call('PUT', '/rich-1')
  await call('PUT', '/_data_stream/stream-1')
  await client.delete(SearchPolicy, 'real')
  await until('real', { status: 'False', reason: 'Refused', message: expect.stringContaining('stream-1') })
  await restart(undefined, () => call('DELETE', '/_data_stream/stream-1'))
  await untilGone(SearchPolicy, 'real')
  expect(await Promise.all(['rich', 'stream', 'bare'].map(stored))).toEqual([undefined, undefined, undefined])
  expect([(await stored('theirs')).index_patterns, (await call('HEAD', '/rich-1')).status]).toEqual([['theirs-*'], 200])
})

test("the server's refusal and someone else's template are reported", async () => {
  await call('PUT', '/_index_template/taken', { index_patterns: ['taken-*'] })
  await set('refused', { url, indexTemplates: [{ name: 'overlap', indexPatterns: ['taken-*'] }] })
  await until('refused', { status: 'False', reason: 'Refused', message: expect.stringContaining('same priority') })
  await set('refused', { url, indexTemplates: [{ name: 'taken', indexPatterns: ['other-*'] }] })
  await until('refused', { status: 'False', reason: 'NotOwned' })
})

test("the example's template is made, and its policies say that the ISM plugin is missing", async () => {
  await applyExample('opensearch.yaml', () => ({
    url,
    dashboardsUrl: undefined,
    secretRef: undefined,
    waitForModule: undefined,
    indexPatterns: [],
  }))
  await until('logs', { status: 'False', message: expect.stringContaining('no handler found') })
  expect((await stored('ism-plugin-template')).template.settings.index).toEqual({ auto_expand_replicas: '0-1' })
})
