import { controller, ready, watched } from 'trimtab'
import { ConfigMap } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, untilGone } from '../support/cluster.js'
import { installedWidget, rig } from '../support/rig.js'

const Widget = await installedWidget()

/** Sets each of `spec.names` as a key of the ConfigMap `spec.value`, and notes who holds the first. */
const sharer = (settings = {}) =>
  controller(Widget, {
    condition: 'Made',
    reads: [watched(ConfigMap, { keepManagedFields: true })],
    patches: [ConfigMap],
    async reconcile({ spec }, { get, setFields, releaseFields, whoSet }) {
      const target = await get(ConfigMap, spec.value)
      const data = Object.fromEntries(spec.names.map((name) => [name, 'set']))
      const result = target && (await setFields(ConfigMap, target, { data }))
      await releaseFields(ConfigMap, { except: [spec.value] })
      return ready({ status: { note: result ? JSON.stringify(whoSet(result, 'data', spec.names[0])) : 'gone' } })
    },
    cleanup: (_, { releaseFields }) => releaseFields(ConfigMap),
    ...settings,
  })

async function withTargets(declared = sharer()) {
  const made = await rig(declared)
  for (const name of ['one', 'two']) await client.create(ConfigMap, { metadata: made.at(name), data: { theirs: 'x' } })
  return { ...made, keys: async (name) => Object.keys((await client.get(ConfigMap, made.at(name))).data).sort() }
}

test('fields are set, repaired, dropped and released, across restarts and without idle writes', async () => {
  const { at, set, until, keys, stop, start, settle, writes } = await withTargets()
  await set({ value: 'one', names: ['a', 'b'] })
  await until()
  await client.patch(ConfigMap, at('one'), { data: { a: null } })
  await eventually(async () => expect(await keys('one')).toEqual(['a', 'b', 'theirs']))
  await set({ value: 'one', names: ['a'] })
  await until()
  expect(await keys('one')).toEqual(['a', 'theirs'])

  await stop()
  await start()
  await settle()
  expect(writes()).toEqual([])

  await stop()
  await set({ value: 'two', names: ['a'] })
  await start()
  await until()
  expect([await keys('one'), await keys('two')]).toEqual([['theirs'], ['a', 'theirs']])
  await client.delete(Widget, at())
  await untilGone(Widget, at())
  const { data, metadata } = await client.get(ConfigMap, at('two'))
  expect([data, metadata.labels, metadata.annotations]).toEqual([{ theirs: 'x' }, undefined, undefined])
})

test('a field that two owners set stays until both let go', async () => {
  const { namespace, at, set, until, keys } = await withTargets()
  await set({ value: 'one', names: ['k'] })
  await until()
  await set({ value: 'one', names: ['k'] }, 'b')
  expect(JSON.parse((await until(undefined, 'b')).status.note)).toEqual({ self: true, siblings: [`${namespace}/a`] })
  await client.delete(Widget, at())
  await untilGone(Widget, at())
  expect(await keys('one')).toEqual(['k', 'theirs'])
  await client.delete(Widget, at('b'))
  await untilGone(Widget, at('b'))
  expect(await keys('one')).toEqual(['theirs'])
})

test('an object that has gone is not brought back, and its successor is not written', async () => {
  const { proxy, at, set, until, keys } = await withTargets()
  await set({ value: 'one', names: ['a'] })
  await until()
  proxy.holdEvents({ resource: ConfigMap })
  await client.delete(ConfigMap, at('one'))
  await set({ value: 'one', names: ['b'] })
  expect((await until()).status.note).toBe('gone')
  expect(await client.find(ConfigMap, at('one'))).toBeUndefined()
  await client.create(ConfigMap, { metadata: at('one'), data: { successor: 'x' } })
  await set({ value: 'one', names: ['c'] })
  expect((await until()).status.note).toBe('gone')
  expect(await keys('one')).toEqual(['successor'])
})

test('a cleanup finds fields that the cache has not heard of', async () => {
  const { proxy, at, set, until, keys } = await withTargets()
  await set({ value: 'one', names: ['a'] })
  await until()
  proxy.holdEvents({ resource: ConfigMap })
  const lost = proxy.loseReply({ verb: 'patch', resource: ConfigMap, name: 'two' })
  await set({ value: 'two', names: ['a'] })
  await lost.hit()
  await client.delete(Widget, at())
  await eventually(async () => expect(await keys('one')).toEqual(['theirs']))
  lost.remove()
  await untilGone(Widget, at())
  expect(await keys('two')).toEqual(['theirs'])
})

test('a controller without a cleanup may not set fields', async () => {
  const { set, until, keys } = await withTargets(sharer({ cleanup: undefined }))
  await set({ value: 'one', names: ['a'] })
  await until({ reason: 'Retrying', message: expect.stringContaining('needs a cleanup') })
  expect(await keys('one')).toEqual(['theirs'])
})
