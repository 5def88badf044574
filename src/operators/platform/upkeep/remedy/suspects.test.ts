import { expect, test } from 'vitest'
import { Pod } from '../../../../kinds/index.js'
import { survey } from './suspects.js'

const spec = { watch: { apiVersion: 'v1', kind: 'Pod' }, symptom: { type: 'CrashLoop' }, action: { type: 'DeletePod' } }
const at = (seconds) => new Date(seconds * 1000).toISOString()
const backingOff = { waiting: { reason: 'CrashLoopBackOff' } }

function look(status, seconds, state, uid = 'one') {
  const pod = { metadata: { name: 'a', uid }, status: { containerStatuses: [{ restartCount: 3, state }] } }
  return survey({ spec, status }, { kindOf: async () => Pod, list: async () => [pod] }, seconds * 1000)
}

test("a crash loop's timer runs through the short lives between back-offs, and ends with a long one", async () => {
  const running = { running: { startedAt: at(110) } }
  expect((await look(undefined, 111, running)).suspects).toEqual([])
  const seen = await look(undefined, 100, backingOff)
  const alive = await look(seen, 111, running)
  expect(alive.suspects).toMatchObject([{ since: at(100), dormant: true }])
  expect((await look(alive, 115, backingOff)).suspects).toMatchObject([{ since: at(100), dormant: false }])
  expect((await look(alive, 171, running)).suspects).toEqual([])
})

test('a successor of the same name, or another symptom, starts a new timer', async () => {
  const seen = await look(undefined, 100, backingOff)
  expect((await look(seen, 200, backingOff, 'two')).suspects).toMatchObject([{ since: at(200) }])
  expect((await look({ ...seen, symptom: 'Other' }, 200, backingOff)).suspects).toMatchObject([{ since: at(200) }])
})
