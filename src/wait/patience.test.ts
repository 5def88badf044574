import { expect, test } from 'vitest'
import { Patience } from './patience.js'

const failed = { state: 'failed', reason: 'FetchFailed', message: '' }
const stalledAt = (observedGeneration) => ({ conditions: [{ type: 'Stalled', status: 'True', observedGeneration }] })

test.each([
  ['failed', 'batch/v1', 'Job', {}],
  ['progressing', 'batch.example.com/v1', 'Job', {}],
  ['failed', 'example.com/v1', 'Widget', stalledAt(2)],
  ['progressing', 'example.com/v1', 'Widget', stalledAt(1)],
])('within the grace, a failure is %s for %s %s %j', (state, apiVersion, kind, status) => {
  const object = { apiVersion, kind, metadata: { name: 'a', uid: 'a', generation: 2 }, status }
  const circumstances = { now: 0, outOfTouch: false, isExpected: () => false }
  expect(new Patience(1000).decide(object, failed, [], circumstances).state).toBe(state)
})
