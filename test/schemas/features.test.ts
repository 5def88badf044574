import { crdOf, immutable, keyedList, maxEntries, resource, rule } from 'trimtab'
import { eventually } from 'trimtab/testing'
import { beforeAll, expect, test } from 'vitest'
import { z } from 'zod'
import { client, cluster, unique } from '../support/cluster.js'

const name = z.string().max(63)
const range = z.object({ min: z.int().default(1), max: z.int().default(5) })
const [group, shortName, category] = [`${unique('schemas')}.example.com`, unique('w'), unique('c')]
const Widget = resource(`${group}/v1`, 'Widget', {
  description: 'A widget for trying schemas.',
  spec: z.object({
    replicas: z.int().min(0).default(1).describe('How many to run.'),
    range: rule(range, 'self.min <= self.max', 'min is above max').prefault({}),
    tuning: z.object({ cache: z.object({ size: z.int().default(64) }).prefault({}) }).optional(),
    region: immutable(name.default('eu')),
    namespace: immutable(name.optional()),
    'disk-class': immutable(name).nullish(),
    network: z.object({ vpc: immutable(name), note: name.optional() }).optional(),
    source: immutable(z.object({ git: name.optional(), oci: name.optional() })).optional(),
    volumes: maxEntries(z.record(z.string(), z.object({ class: immutable(name).optional() })), 3).optional(),
    ports: keyedList(
      z.array(z.object({ name, protocol: immutable(z.enum(['TCP', 'UDP']).default('TCP')) })).max(8),
      'name',
    ).optional(),
    surge: z.union([z.int().min(0), z.string().regex(/^\d+%$/)]).optional(),
    values: z.record(z.string(), z.unknown()).optional(),
    anything: z.unknown().optional(),
  }),
  status: z.object({ replicas: z.int(), selector: z.string() }),
  conditions: ['Made'],
  shortNames: [shortName],
  categories: [category],
  columns: [{ name: 'Region', jsonPath: '.spec.region' }],
  scale: {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.selector',
  },
})
const Zone = resource(`${group}/v1`, 'Zone', { scope: 'Cluster', spec: z.object({}), conditions: [] })

let namespace: string
beforeAll(async () => {
  await cluster.apply([crdOf(Widget), crdOf(Zone)])
  namespace = await cluster.namespace()
})

const create = (spec) => client.create(Widget, { metadata: { namespace, generateName: 'w-' }, spec })
const change = async (from, to) => client.update(Widget, { ...(await create(from)), spec: to })

test('defaults at every depth make the stored spec what the type says', async () => {
  expect((await create(undefined)).spec).toEqual({ replicas: 1, range: { min: 1, max: 5 }, region: 'eu' })
  const given = { range: { min: 2 }, tuning: {}, ports: [{ name: 'a' }] }
  expect((await create(given)).spec).toEqual(Widget.definition.spec.parse(given))
})

test('a CEL rule refuses with its message', async () => {
  await expect(create({ range: { min: 6 } })).rejects.toThrow(/spec\.range: .*min is above max/)
})

test.each([
  ['spec.region', { region: 'us' }, { region: 'ap' }],
  ['spec.region', { region: 'us' }, undefined],
  ['spec.namespace', { namespace: 'a' }, { namespace: 'b' }],
  ['spec.namespace', { namespace: 'a' }, {}],
  ['spec.namespace', {}, { namespace: 'a' }],
  ['disk-class', { 'disk-class': 'a' }, { 'disk-class': null }],
  ['disk-class', { 'disk-class': null }, { 'disk-class': 'a' }],
  ['spec.network.vpc', { network: { vpc: 'a' } }, { network: { vpc: 'b' } }],
  ['spec.network.vpc', { network: { vpc: 'a' } }, {}],
  ['spec.source', { source: { git: 'a' } }, { source: { oci: 'a' } }],
  ['spec.volumes[a].class', { volumes: { a: { class: 'x' } } }, { volumes: { a: { class: 'y' } } }],
  ['spec.volumes[a].class', { volumes: { a: { class: 'x' } } }, { volumes: { a: {} } }],
  ['spec.ports[1].protocol', { ports: [{ name: 'a' }] }, { ports: [{ name: 'b' }, { name: 'a', protocol: 'UDP' }] }],
])('%s cannot go from %j to %j', async (field, from, to) => {
  const { message } = await change(from, to).catch((error) => error)
  expect(message).toContain(field)
  expect(message).toContain('is immutable')
})

test('what is around an immutable field can change, and entries can come and go', async () => {
  const from = { network: { vpc: 'a' }, volumes: { a: { class: 'x' } }, ports: [{ name: 'a' }] }
  const to = { network: { vpc: 'a', note: 'n' }, volumes: { b: { class: 'y' } }, ports: [{ name: 'b' }, { name: 'a' }] }
  expect((await change(from, to)).spec).toMatchObject(to)
})

test('a keyed list refuses a duplicate, and merges the entries of two writers', async () => {
  await expect(create({ ports: [{ name: 'a' }, { name: 'a' }] })).rejects.toThrow('Duplicate value')
  const add = (each) =>
    client.apply(Widget, { namespace, name: 'shared' }, { spec: { ports: [{ name: each }] } }, { fieldManager: each })
  await add('a')
  expect((await add('b')).spec.ports).toMatchObject([{ name: 'a' }, { name: 'b' }])
})

test('a record is bounded by maxEntries', async () => {
  await expect(create({ volumes: { a: {}, b: {}, c: {}, d: {} } })).rejects.toThrow('at most 3')
})

test('int-or-string keeps the limits of both sides', async () => {
  for (const surge of [2, '25%']) expect((await create({ surge })).spec.surge).toBe(surge)
  for (const surge of [-1, 1.5, 'many', true]) await expect(create({ surge })).rejects.toThrow('spec.surge')
})

test('free-form values are kept whole, and other unknown fields are not', async () => {
  const free = { values: { a: [1, { b: null }], c: null }, anything: null }
  const { spec } = await create({ ...free, stray: 1 })
  expect(spec).toMatchObject(free)
  expect(spec).not.toHaveProperty('stray')
})

test('kubectl shows descriptions and columns, knows the short name and the category, and scales', async () => {
  await client.create(Widget, { metadata: { namespace, name: 'shown' }, spec: { region: 'mars' } })
  const kubectl = (...args) => cluster.kubectl(['-n', namespace, ...args])
  expect(await eventually(() => kubectl('get', shortName, 'shown'))).toMatch(
    /NAME +READY +REGION +REASON +AGE\nshown +Unknown +mars /,
  )
  expect(await kubectl('get', category, '-o', 'name')).toContain(`widget.${group}/shown`)
  const explained = await eventually(() => kubectl('explain', 'widgets.spec.replicas', `--api-version=${group}/v1`))
  expect(explained).toContain('How many to run.')
  await kubectl('scale', `widgets.${group}/shown`, '--replicas=4')
  const ref = { namespace, name: 'shown' }
  await client.patch(Widget, ref, { status: { replicas: 3, selector: 'a=b' } }, { subresource: 'status' })
  expect(await client.get(Widget, ref, { subresource: 'scale' })).toMatchObject({
    spec: { replicas: 4 },
    status: { replicas: 3, selector: 'a=b' },
  })
})

test('a cluster-scoped object has no namespace', async () => {
  expect((await client.create(Zone, { metadata: { name: 'a' } })).metadata.namespace).toBeUndefined()
})
