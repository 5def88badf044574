import assert from 'node:assert/strict'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { indexEntry } from './indexes.js'
import { Store } from './store.js'
import { isLater } from './versions.js'

const keys = ['a', 'b']
const colours = ['red', 'blue']
/** Versions begin just below a power of ten that is past 2^53, so that both length and precision are at stake. */
const versionAt = (time) => String(10n ** 18n - 6n + BigInt(time))

/** A server with one filtered watch, and a client whose events, answers and lists each arrive when told to. */
class World {
  store = new Store({ colour: ({ colour }) => [colour] })
  /** The server's objects after each write. */
  history = [{}]
  /** How far the watch has got. */
  cursor = 0
  answers = []
  listing = undefined
  /** By key, the earliest time that a read may show. */
  floor = { a: 0, b: 0 }
  deleted = new Set()
  /** What a listener knows from the changes alone. */
  heard = {}

  constructor() {
    this.store.replace(new Map(), versionAt(0), 0)
  }

  get now() {
    return this.history.length - 1
  }

  visibleAt(time, key) {
    const object = this.history[time][key]
    return object?.selected ? object : undefined
  }

  write({ key, own, selected, colour }) {
    const time = this.now + 1
    const uid = this.history[this.now][key]?.metadata.uid ?? `uid-${time}`
    const object = { metadata: { name: key, uid, resourceVersion: versionAt(time) }, selected, colour }
    this.history.push({ ...this.history[this.now], [key]: object })
    if (!own) return
    this.answers.push(() => {
      this.store.recordWrite(object, selected)
      this.floor[key] = Math.max(this.floor[key], time)
    })
  }

  delete({ key, own }) {
    const uid = this.history[this.now][key]?.metadata.uid
    if (!uid) return
    this.history.push({ ...this.history[this.now], [key]: undefined })
    if (!own) return
    this.answers.push(() => {
      this.store.recordDeletion(uid)
      this.deleted.add(uid)
    })
  }

  answer({ position }) {
    this.answers.splice(position % this.answers.length, 1)[0]?.()
  }

  deliver() {
    if (this.listing || this.cursor === this.now) return
    const time = ++this.cursor
    for (const key of keys) {
      const [before, after] = [this.visibleAt(time - 1, key), this.visibleAt(time, key)]
      if (before === after) continue
      const object = after ?? { ...before, metadata: { ...before.metadata, resourceVersion: versionAt(time) } }
      this.hear(this.store.observe({ type: after ? (before ? 'MODIFIED' : 'ADDED') : 'DELETED', object }))
    }
  }

  bookmark() {
    if (this.listing) return
    this.hear(
      this.store.observe({ type: 'BOOKMARK', object: { metadata: { resourceVersion: versionAt(this.cursor) } } }),
    )
  }

  /** A list takes three steps: it is sent, the server takes its snapshot, and it arrives. */
  list() {
    if (!this.listing) this.listing = { sequence: this.store.sequence }
    else if (this.listing.time === undefined) this.listing.time = this.now
    else {
      const { time, sequence } = this.listing
      const objects = new Map(keys.map((key) => [key, this.visibleAt(time, key)]).filter(([, object]) => object))
      this.cursor = time
      this.listing = undefined
      this.hear(this.store.replace(objects, versionAt(time), sequence))
    }
  }

  hear(changes) {
    for (const { key, previous, current } of changes) {
      assert.equal(previous, this.heard[key])
      assert.notEqual(current, previous)
      if (previous && current) assert.equal(current.metadata.uid, previous.metadata.uid)
      this.heard[key] = current
    }
  }

  check() {
    for (const key of keys) {
      assert.equal(this.heard[key], this.visibleAt(this.cursor, key))
      const read = this.store.get(key)
      assert(!this.deleted.has(read?.metadata.uid), `${key} is back from the dead`)
      const shownAt = (time) => {
        const object = this.visibleAt(time, key)
        return this.deleted.has(object?.metadata.uid) ? undefined : object
      }
      const earliest = Math.max(this.floor[key], this.cursor)
      const time = this.history.findIndex((_, time) => time >= earliest && shownAt(time) === read)
      assert(time >= 0, `${key} shows a state from before ${earliest}`)
      this.floor[key] = time
    }
    const all = keys.flatMap((key) => this.store.get(key) ?? [])
    const sorted = (objects) => objects.toSorted((x, y) => x.metadata.name.localeCompare(y.metadata.name))
    assert.deepEqual(sorted(this.store.list()), all)
    for (const colour of colours) {
      assert.deepEqual(
        sorted(this.store.lookUp(indexEntry('colour', colour))),
        all.filter((each) => each.colour === colour),
      )
    }
  }
}

const step = fc.record({
  action: fc.constantFrom('write', 'write', 'delete', 'answer', 'answer', 'deliver', 'deliver', 'bookmark', 'list'),
  key: fc.constantFrom(...keys),
  own: fc.boolean(),
  selected: fc.constantFrom(true, true, false),
  colour: fc.constantFrom(...colours),
  position: fc.nat(3),
})

test('over any history, reads never go back past an own write, and the changes add up to the server', () => {
  const holds = (steps) => {
    const world = new World()
    for (const each of steps) {
      world[each.action](each)
      world.check()
    }
    while (world.listing) world.list()
    while (world.cursor < world.now) world.deliver()
    while (world.answers.length > 0) world.answer({ position: 0 })
    world.check()
  }
  fc.assert(fc.property(fc.array(step, { maxLength: 50, size: 'max' }), holds), { seed: 1, numRuns: 1000 })
})

test('versions are ordered as numbers of any size, and not at all if they are not numbers', () => {
  const version = fc.bigInt(1n, 10n ** 25n)
  fc.assert(
    fc.property(version, version, (a, b) => isLater(String(a), String(b)) === a > b),
    { seed: 1 },
  )
  expect([isLater('b', 'a'), isLater('2', ''), isLater('10', '09')]).toEqual([false, false, false])
})

test('a list tells of an object that differs under the same version, or under none', () => {
  for (const resourceVersion of ['7', undefined]) {
    const store = new Store()
    const listed = (colour) =>
      store.replace(new Map([['a', { metadata: { name: 'a', resourceVersion }, colour }]]), '', 0)
    expect(['red', 'red', 'blue'].map((colour) => listed(colour).length)).toEqual([1, 0, 1])
  }
})

test('after a rewind, an own write counts although a lost one had a later version', () => {
  const store = new Store()
  const at = (resourceVersion) => ({ metadata: { name: 'a', uid: 'a', resourceVersion } })
  store.replace(new Map([['a', at('50')]]), '50', 0)
  store.recordWrite(at('60'), true)
  expect(['20', '50', '70'].map((version) => store.contradicts(at(version), true))).toEqual([true, false, false])
  store.rewind()
  const { sequence } = store
  store.recordWrite(at('21'), true)
  store.replace(new Map([['a', at('10')]]), '20', sequence)
  expect(store.get('a')).toEqual(at('21'))
})

test('a look-up finds an own write without visiting the others that the watch has yet to bring', () => {
  let visits = 0
  const store = new Store({
    name: ({ metadata }) => {
      visits++
      return [metadata.name]
    },
  })
  const objects = Array.from({ length: 100 }, (_, at) => ({
    metadata: { name: `o-${at}`, uid: `u-${at}`, resourceVersion: String(at + 1) },
  }))
  for (const object of objects) store.recordWrite(object, true)
  visits = 0
  expect(store.lookUp(indexEntry('name', 'o-7'))).toEqual([objects[7]])
  expect(visits).toBe(0)
})
