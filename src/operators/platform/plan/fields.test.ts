import { expect, test } from 'vitest'
import { changedFields } from './fields.js'

const [a, b] = ['A', 'B'].map((name) => ({ name, value: name.toLowerCase() }))

test('an entry that is inserted in a list of named entries moves no other', () => {
  expect(changedFields({ env: [b] }, { env: [a, b] })).toEqual([
    { path: 'env[A].name', after: 'A' },
    { path: 'env[A].value', after: 'a' },
  ])
})

test('a change of order shows', () => {
  expect(changedFields({ env: [a, b] }, { env: [b, a] })).toContainEqual({
    path: 'env[0].name',
    before: 'A',
    after: 'B',
  })
})

test("the server's own fields do not show, and a key with dots stays one key", () => {
  const object = (text) => ({ metadata: { resourceVersion: text, labels: { 'a.b/c': text } }, status: { text } })
  expect(changedFields(object('1'), object('2'))).toEqual([
    { path: 'metadata.labels["a.b/c"]', before: '1', after: '2' },
  ])
})
