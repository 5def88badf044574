import fc from 'fast-check'
import { expect, test } from 'vitest'
import { TransientMap } from './transient.js'

test('behaves as a Map does', () => {
  const keys = ['a', 'b', 'c']
  const view = (map) => [map.size, [...map.values()], keys.map((key) => [map.has(key), map.get(key)])]
  const step = fc.tuple(fc.constantFrom('set', 'delete'), fc.constantFrom(...keys), fc.nat(3))
  const holds = (steps) => {
    const maps = [new TransientMap(), new Map()]
    for (const [method, key, value] of steps) {
      for (const map of maps) map[method](key, value)
      expect(view(maps[0])).toEqual(view(maps[1]))
    }
  }
  fc.assert(fc.property(fc.array(step), holds), { seed: 1 })
})
