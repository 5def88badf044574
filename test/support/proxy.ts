import { startFaultProxy } from 'trimtab/testing'
import { onTestFinished } from 'vitest'
import { cluster } from './cluster.js'

/** A fault proxy that lasts until the test ends. Give it to `start` as `via`. */
export async function faultProxy(options = {}, target = cluster) {
  const proxy = await startFaultProxy(target, options)
  onTestFinished(() => proxy.stop())
  return proxy
}
