import { expect, test } from 'vitest'
import { Semaphore } from './semaphore.js'

test('holders take turns, and one that gives up or fails frees its place', async () => {
  const semaphore = new Semaphore(1)
  const { signal } = new AbortController()
  const impatient = new AbortController()
  const order = []
  let fail = () => {}
  const first = semaphore.hold(signal, () => new Promise((_, reject) => (fail = reject)))
  const second = semaphore.hold(impatient.signal, async () => order.push('second'))
  const rest = ['third', 'fourth'].map((name) => semaphore.hold(signal, async () => order.push(name)))
  impatient.abort(new Error('gave up'))
  await expect(second).rejects.toThrow('gave up')
  expect(order).toEqual([])
  fail(new Error('failed'))
  await expect(first).rejects.toThrow('failed')
  await Promise.all(rest)
  expect(order).toEqual(['third', 'fourth'])
  expect(semaphore.idle).toBe(true)
})
