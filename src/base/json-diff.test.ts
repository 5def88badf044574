import fc from 'fast-check'
import { expect, test } from 'vitest'
import { firstUnmet, pathsDigest } from '../client/apply/unmet.js'
import { differences, firstDifference, firstPatched } from './json-diff.js'

test.each([
  [{ a: { b: 1 } }, { a: { b: 1, defaulted: 2 } }, undefined],
  [{ a: [{ b: 1 }] }, { a: [{ b: 2 }] }, 'a[0].b'],
  [{ a: [1] }, { a: [1, 2] }, 'a'],
  [{ a: [], labels: {}, b: null, c: undefined }, { c: 1 }, undefined],
  [{ emptyDir: {} }, {}, 'emptyDir'],
  [{ a: false }, {}, 'a'],
  [{ data: { constructor: null } }, { data: {} }, undefined],
])('desired %j against live %j is unmet at %s', (desired, live, path) => {
  expect(firstUnmet(desired, live)).toBe(path)
})

const key = fc.constantFrom('a', 'b', 'toString')
const { json, record } = fc.letrec((tie) => ({
  json: fc.oneof({ maxDepth: 2 }, fc.constantFrom(1, 'x', false, [], [1]), tie('record')),
  record: fc.dictionary(key, tie('json'), { maxKeys: 2, noNullPrototype: true }),
}))
const { patch } = fc.letrec((tie) => ({
  patch: fc.dictionary(key, fc.oneof({ maxDepth: 2 }, fc.constantFrom(null, 1, [1]), tie('patch')), { maxKeys: 2 }),
}))
const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)
const canonical = (value) =>
  JSON.stringify(value, (_, each) =>
    isMap(each) ? ['map', ...Object.entries(each).sort(([a], [b]) => a.localeCompare(b))] : each,
  )

const leaves = (value, path = '') =>
  isMap(value)
    ? Object.entries(value)
        .flatMap(([field, each]) => leaves(each, `${path}.${field}`))
        .sort()
    : [`${path}=${JSON.stringify(value)}`]

/** A JSON merge patch, as RFC 7386 defines it. */
function merged(target, changes) {
  if (!isMap(changes)) return changes
  const result = new Map(isMap(target) ? Object.entries(target) : [])
  for (const [field, value] of Object.entries(changes)) {
    if (value === null) result.delete(field)
    else result.set(field, merged(result.get(field), value))
  }
  return Object.fromEntries(result)
}

test('two values differ exactly when their JSON does, whatever the order of keys', () => {
  const agrees = (a, b) => (firstDifference(a, b) === undefined) === (canonical(a) === canonical(b))
  fc.assert(fc.property(json, json, agrees), { seed: 1, numRuns: 1000 })
})

test.each([
  [1, '1', true, true],
  ['', undefined, true, true],
  [{}, undefined, true, true],
  [[], {}, true, true],
  [null, undefined, true, false],
  [null, 1, true, true],
  [undefined, 1, true, false],
  [[{ b: 1 }], [{ b: 1, c: 2 }], true, false],
])('a field of %j against %j differs: %s, and as a subset: %s', (left, right, differs, asSubset) => {
  const found = (options) => differences({ a: left }, { a: right }, options).length > 0
  expect([found(), found({ subset: true })]).toEqual([differs, asSubset])
})

test('every difference is listed, with its path and both sides', () => {
  expect(differences({ a: [1, { b: 2 }], c: [1] }, { a: [1, { b: 3 }], c: [], d: 4 })).toEqual([
    { path: ['a', 1, 'b'], left: 2, right: 3 },
    { path: ['c'], left: [1], right: [] },
    { path: ['d'], left: undefined, right: 4 },
  ])
})

test('a merge patch that would change a value is never skipped, and one that was just applied always is', () => {
  const agrees = (live, changes) => {
    const result = merged(live, changes)
    expect(firstPatched(changes, result)).toBeUndefined()
    if (firstPatched(changes, live) === undefined) expect(leaves(result)).toEqual(leaves(live))
  }
  fc.assert(fc.property(record, patch, agrees), { seed: 1, numRuns: 1000 })
})

test('the digest of paths changes with the fields, and never with their values or order', () => {
  const digest = pathsDigest({ a: 'secret', b: [{ c: 1 }] })
  expect(pathsDigest({ b: [{ c: 2 }], a: 'other', d: undefined })).toBe(digest)
  expect(pathsDigest({ a: 'secret', b: [{}] })).not.toBe(digest)
  expect(pathsDigest({ a: 'secret', b: [{ c: 1 }, { c: 1 }] })).not.toBe(digest)
})

test('the digest of paths is a stored format, and stays as it is', () => {
  expect(pathsDigest({ z: { 'b"': 1, a: {} }, list: [{ c: 1, d: [1, 2] }, null], gone: undefined })).toBe(
    'raHgHrxIG6skVhbO',
  )
  expect(pathsDigest({ 'a.b/c-d_E9': 1, '': 1, 'a\\b': 1, 'line\n': 1, é: 1, '\ud800': 1 })).toBe('uqCIIrPbQ2negF3D')
})
