import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fieldChanges, madeBy, managerOf, namesOf } from './changed-fields.js'

test("a write's changes leave out defaults, and what others did since the writer last looked", () => {
  const managedFields = [
    { manager: 'own', fieldsV1: { 'f:spec': { 'f:replicas': {} } } },
    { manager: 'other', fieldsV1: { 'f:status': { 'f:ready': {} } } },
  ]
  const before = {
    metadata: { resourceVersion: '1' },
    spec: { replicas: 1, paused: true },
    status: { ready: 0, old: 1 },
  }
  const after = {
    metadata: { resourceVersion: '3', managedFields },
    spec: { replicas: 2, limit: 10 },
    status: { ready: 1 },
  }
  const changes = fieldChanges(before, after)
  expect(namesOf(madeBy('own', changes, after))).toEqual({ fields: ['spec.replicas', 'spec.paused'] })
})

test.each([
  [{ status: 'True', reason: 'Done' }, ['status.conditions[type=Ready].status']],
  [{ reason: 'Done' }, ['status.conditions[type=Ready].reason']],
  [{ type: 'Synced', status: 'True' }, ['status.conditions[type=Synced]']],
])('a condition that changes by %o is told as %o', (change, fields) => {
  const condition = { type: 'Ready', status: 'False', reason: 'Waiting' }
  const [before, after] = [condition, { ...condition, ...change }].map((each) => ({ status: { conditions: [each] } }))
  expect(namesOf(fieldChanges(before, after))).toEqual({ fields })
})

test('whatever replaces whatever, a change is found exactly if the two differ, and can be told', () => {
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      fc.constantFrom(null, '', 0, false, 'a'),
      fc.array(tie('json'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'name'), tie('json'), { noNullPrototype: true }),
    ),
  }))
  const managedFields = [{ manager: 'own', fieldsV1: { 'f:spec': { 'f:a': { 'k:{"name":"a"}': {} } } } }]
  const holds = (left, right) => {
    const [before, after] = [left, right].map((spec) => ({ metadata: { managedFields }, spec }))
    const changes = fieldChanges(before, after)
    expect(namesOf(changes).fields.length === 0).toBe(isDeepStrictEqual(left, right))
    expect(['own', undefined]).toContain(managerOf(changes, after, managedFields))
  }
  fc.assert(fc.property(json, json, holds), {
    seed: 1,
    numRuns: 2000,
    examples: [
      [{}, ''],
      [0, { a: 0 }],
    ],
  })
})
