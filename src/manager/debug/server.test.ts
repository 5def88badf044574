import { expect, onTestFinished, test, vi } from 'vitest'
import { json, serveDebug } from './server.js'

test('the routes are loaded for the first request that is allowed, and again only if that failed', async () => {
  const load = vi.fn(async () => ({ '/': () => json('hello') })).mockRejectedValueOnce(new Error('not found'))
  const { url, close } = await serveDebug('127.0.0.1:0', [], load)
  onTestFinished(close)
  const statuses = []
  for (const method of ['POST', 'GET', 'GET', 'GET']) statuses.push((await fetch(url, { method })).status)
  expect(statuses).toEqual([405, 500, 200, 200])
  expect(load).toHaveBeenCalledTimes(2)
})
