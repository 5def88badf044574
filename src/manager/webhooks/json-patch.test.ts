import fc from 'fast-check'
import { expect, test } from 'vitest'
import { jsonPatch } from './json-patch.js'

/** RFC 6902, for the three operations in use. */
function applied(document, operations) {
  const holder = { root: structuredClone(document) }
  for (const { op, path, value } of operations) {
    const names = `root${path}`.split('/').map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'))
    const last = names.pop()
    const parent = names.reduce((inner, name) => inner[name], holder)
    if (op !== 'add') expect(Object.hasOwn(parent, last)).toBe(true)
    if (Array.isArray(parent) && last === '-') parent.push(value)
    else if (op !== 'remove') parent[last] = value
    else if (Array.isArray(parent)) parent.splice(Number(last), 1)
    else delete parent[last]
  }
  return holder.root
}

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 0, 1, '', 'a', true),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom('a', '', 'a/b', '~1', '0', '-', 'toString'), tie('value'), { noNullPrototype: true }),
  ),
}))

test('the patch turns one value into the other, and is empty for equal ones', () => {
  const property = fc.property(value, value, (before, after) => {
    expect(applied(before, jsonPatch(before, after))).toEqual(after)
    expect(jsonPatch(before, structuredClone(before))).toEqual([])
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
