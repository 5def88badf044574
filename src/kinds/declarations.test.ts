import { expect, test } from 'vitest'
import { z } from 'zod'
import { controller, ready, resource, validating, watch } from '../index.js'
import { ConfigMap } from './index.js'

const declare = (options) => controller(ConfigMap, { name: 'maps', reconcile: () => ready(), ...options })

test.each([
  ['Controller maps: owns[1] is undefined: is its import', () => declare({ owns: [ConfigMap, undefined] })],
  ['the kind in reads is not a Kind', () => declare({ reads: ['Secret'] })],
  ['the kind in watches is undefined', () => declare({ watches: [watch(undefined, () => [])] })],
  ['the kind in parent is undefined', () => declare({ parent: { ref: () => 'a' } })],
  ['controller(): the kind in its first argument is undefined', () => controller(undefined, {})],
  ['validating(): the kind in reads is undefined', () => validating(ConfigMap, { reads: [undefined] })],
])('what is not a Kind is refused with "%s"', (message, mistake) => {
  expect(mistake).toThrow(message)
})

test.each(['Up', 'Ready'])('condition %s, which is in use, cannot be retired', (type) => {
  const options = { spec: z.object({}), conditions: ['Up'], retiredConditions: ['Old', type] }
  expect(() => resource('example.com/v1', 'Site', options)).toThrow(`Site: condition ${type} is still in use`)
})
