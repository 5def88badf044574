import {
  allOf,
  conditionOf,
  controller,
  operator,
  ready,
  resource,
  Stalled,
  stalled,
  unused,
  Waiting,
  waiting,
} from 'trimtab'
import { ConfigMap, PersistentVolumeClaim, Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { client, cluster, start, unique, untilCondition, untilGone } from '../support/cluster.js'

async function widgets(conditions, declare) {
  const name = unique('widgets')
  const Widget = resource(`${name}.example.com/v1`, 'Widget', {
    spec: z.object({ mode: z.string().default('ready'), children: z.array(z.string()).default([]) }),
    status: z.object({ id: z.string() }),
    conditions,
  })
  const namespace = await cluster.namespace()
  const running = await start(operator(name, declare(Widget)))
  const ref = { namespace, name: 'a' }
  const set = (spec) => client.apply(Widget, ref, { spec })
  const names = async (kind) =>
    (
      await client.list(kind, {
        namespace,
        labels: { matchExpressions: [{ key: 'trimtab.dev/controller', operator: 'Exists' }] },
      })
    ).map(({ metadata }) => metadata.name)
  return { Widget, namespace, ref, set, names, running }
}

const outcomes = {
  ready: () => ready({ status: { id: 'one' } }),
  suspended: () => allOf({ main: ready({ prune: false }), other: ready() }),
  unused: () => unused(),
  waiting: () => waiting('NotYet', 'soon'),
  stalled: () => stalled('Never', 'fix it'),
  'throws Waiting': () => Promise.reject(new Waiting('NotThere', 'later')),
  'throws Stalled': () => Promise.reject(new Stalled('Hopeless', 'mend it')),
  throws: () => Promise.reject(new Error('boom')),
}

test('each outcome gives its condition and Ready, and status fields outlast all of them', async () => {
  const { Widget, ref, set } = await widgets(['Made', 'Other'], (Widget) => [
    controller(Widget, { condition: 'Made', reconcile: ({ spec }) => outcomes[spec.mode]() }),
    controller(Widget, { condition: 'Other', reconcile: () => ready() }),
  ])
  for (const [mode, status, reason, message] of [
    ['ready', 'True', 'Ready', 'All declared conditions are met'],
    ['waiting', 'Unknown', 'NotYet', 'Made: soon'],
    ['throws', 'Unknown', 'Retrying', 'Made: boom'],
    ['stalled', 'False', 'Never', 'Made: fix it'],
    ['throws Waiting', 'Unknown', 'NotThere', 'Made: later'],
    ['throws Stalled', 'False', 'Hopeless', 'Made: mend it'],
    ['unused', 'True', 'Unused', 'All declared conditions are met'],
  ]) {
    await set({ mode })
    await untilCondition(Widget, ref, 'Made', { status, reason })
    const widget = await untilCondition(Widget, ref, 'Ready', { status, message })
    expect(conditionOf(widget, 'Stalled')?.status).toBe(status === 'False' ? 'True' : undefined)
    expect(conditionOf(widget, 'Reconciling')?.status).toBe(status === 'Unknown' ? 'True' : undefined)
    expect(widget.status).toMatchObject({ id: 'one', observedGeneration: widget.metadata.generation })
  }
})

test('a new object reads as not ready before any controller has seen it', async () => {
  const { set } = await widgets(['Made'], (Widget) => [
    controller(Widget, { condition: 'Made', reconcile: () => ready() }),
  ])
  const created = await set({})
  expect(conditionOf(created, 'Ready')).toMatchObject({ status: 'Unknown', message: 'Made: not reconciled yet' })
  expect(created.spec.mode).toBe('ready')
})

test('prunes only after ready or unused, and spares what is kept or retained', async () => {
  const { Widget, namespace, ref, set, names } = await widgets(['Made'], (Widget) => [
    controller(Widget, {
      condition: 'Made',
      owns: [ConfigMap, PersistentVolumeClaim],
      async reconcile({ spec }, { apply, keep }) {
        for (const name of spec.children)
          await apply(ConfigMap, name, { data: { name } }, { retain: name === 'retained' })
        if (spec.children.includes('retained')) {
          await apply(PersistentVolumeClaim, 'data', {
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
          })
        }
        keep(ConfigMap, 'kept')
        return outcomes[spec.mode]()
      },
    }),
  ])
  const settle = async (spec, status) => {
    await set(spec)
    return untilCondition(Widget, ref, 'Made', { status })
  }
  const owner = await settle({ children: ['dropped', 'kept', 'retained'] }, 'True')
  const references = async (name) => (await client.get(ConfigMap, { namespace, name })).metadata.ownerReferences
  expect(await references('kept')).toMatchObject([{ uid: owner.metadata.uid, controller: true }])
  expect(await references('retained')).toBeUndefined()

  for (const [mode, status] of [
    ['waiting', 'Unknown'],
    ['stalled', 'False'],
    ['throws', 'Unknown'],
    ['suspended', 'True'],
  ]) {
    await settle({ mode }, status)
    expect(await names(ConfigMap)).toEqual(['dropped', 'kept', 'retained'])
  }
  await settle({ mode: 'ready' }, 'True')
  expect(await names(ConfigMap)).toEqual(['kept', 'retained'])
  await settle({ mode: 'unused' }, 'True')
  expect(await names(ConfigMap)).toEqual(['retained'])
  expect(
    (await client.get(PersistentVolumeClaim, { namespace, name: 'data' })).metadata.deletionTimestamp,
  ).toBeUndefined()
})

test('repairs a child, refuses a stranger, and takes the name once the stranger has gone', async () => {
  const { Widget, namespace, ref, set } = await widgets(['Made'], (Widget) => [
    controller(Widget, {
      condition: 'Made',
      owns: [ConfigMap],
      reconcile: async (_, { apply }) => (await apply(ConfigMap, 'child', { data: { by: 'operator' } })) && ready(),
    }),
  ])
  const child = { namespace, name: 'child' }
  await client.create(ConfigMap, { metadata: child, data: { by: 'stranger' } })
  await set({})
  await untilCondition(Widget, ref, 'Made', {
    reason: 'Retrying',
    message: expect.stringContaining('belongs to someone else'),
  })
  expect((await client.get(ConfigMap, child)).data).toEqual({ by: 'stranger' })

  await client.delete(ConfigMap, child)
  await untilCondition(Widget, ref, 'Made')
  await client.patch(ConfigMap, child, { data: { by: 'vandal' } })
  await eventually(async () => expect((await client.get(ConfigMap, child)).data).toEqual({ by: 'operator' }))
})

test('stores the finalizer before the first side effect, and keeps it until cleanup succeeds', async () => {
  const finalizersSeen = []
  let cleanable = false
  const { Widget, ref, set } = await widgets(['Made'], (Widget) => [
    controller(Widget, {
      condition: 'Made',
      async reconcile({ metadata }) {
        finalizersSeen.push((await client.get(Widget, metadata)).metadata.finalizers)
        return ready()
      },
      cleanup: () => cleanable || Promise.reject(new Error('still in use')),
    }),
  ])
  await set({})
  await untilCondition(Widget, ref, 'Ready')
  expect(finalizersSeen).toEqual([[expect.stringMatching(/^trimtab\.dev\/widgets-\w+\.widget-made$/)]])

  await client.delete(Widget, ref)
  await untilCondition(Widget, ref, 'Made', { reason: 'Retrying', message: 'still in use' })
  cleanable = true
  await untilGone(Widget, ref)
})

test('get and list wake the pass, and an undeclared kind is refused at run time', async () => {
  const { Widget, namespace, ref, set } = await widgets(['Made', 'Sneaky'], (Widget) => [
    controller(Widget, {
      condition: 'Made',
      reads: [ConfigMap],
      async reconcile(_, { get, list }) {
        const [one, many] = [await get(ConfigMap, 'one'), await list(ConfigMap, { labels: { team: 'a' } })]
        return ready({ message: `${one?.data.value} ${many.length}` })
      },
    }),
    controller(Widget, { condition: 'Sneaky', reconcile: async (_, { get }) => (await get(Secret, 'any')) && ready() }),
  ])
  await set({})
  await untilCondition(Widget, ref, 'Made', { message: 'undefined 0' })
  await client.apply(ConfigMap, { namespace, name: 'one' }, { data: { value: 'x' } })
  await untilCondition(Widget, ref, 'Made', { message: 'x 0' })
  await client.apply(ConfigMap, { namespace, name: 'two' }, { metadata: { labels: { team: 'a' } } })
  await untilCondition(Widget, ref, 'Made', { message: 'x 1' })
  await untilCondition(Widget, ref, 'Sneaky', {
    message: expect.stringContaining('uses Secret (v1) without listing it in reads'),
  })
})

test('each pass has its own signal, also in a copy of its context or in one that inherits from it', async () => {
  const seen = []
  const { Widget, ref, set } = await widgets(['Made'], (Widget) => [
    controller(Widget, {
      condition: 'Made',
      reconcile(_, context) {
        seen.push(new Set([context, { ...context }, Object.create(context)].map(({ signal }) => signal)))
        return ready({ message: `pass ${seen.length}` })
      },
    }),
  ])
  await set({})
  await untilCondition(Widget, ref, 'Made', { status: 'True' })
  await client.patch(Widget, ref, { metadata: { labels: { again: 'yes' } } })
  await untilCondition(Widget, ref, 'Made', { message: expect.not.stringMatching(/^pass 1$/) })
  const [first, second] = seen.map((signals) => [...signals])
  expect([first, second]).toEqual([[expect.any(AbortSignal)], [expect.any(AbortSignal)]])
  expect(first[0]).not.toBe(second[0])
})
