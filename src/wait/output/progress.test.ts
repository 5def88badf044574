import { stripVTControlCharacters } from 'node:util'
import { afterEach, expect, test, vi } from 'vitest'
import { frameOf, progressOn } from './progress.js'

afterEach(() => vi.unstubAllEnvs())

const status = (name, state) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: '',
  name,
  state,
  reason: 'Why',
  message: 'x'.repeat(99),
})
const reportOf = (objects) => ({ outcome: 'failed', elapsedMs: 61_000, objects })

test('a frame fits the screen, and keeps the failures in view', () => {
  const objects = Array.from({ length: 100 }, (_, n) =>
    status(`p${n}`, n < 50 ? 'ready' : n < 99 ? 'progressing' : 'failed'),
  )
  const frame = frameOf(reportOf(objects), 60, 10, true).map(stripVTControlCharacters)
  expect(frame).toHaveLength(9)
  expect(Math.max(...frame.map((line) => line.length))).toBe(60)
  expect(frame[0]).toMatch(/^✗ Pod p99 {2}failed/)
  expect(frame.at(-1)).toBe('Waiting for 1m1s: 50 ready, 1 failed, 49 pending')
})

test.each([
  ['', true],
  ['1', false],
])('a terminal gets a tree, and with NO_COLOR=%j colour is %s', async (value, coloured) => {
  vi.stubEnv('NO_COLOR', value)
  vi.stubEnv('TERM', 'xterm')
  let written = ''
  const write = (text) => {
    written += text
  }
  const progress = await progressOn({ isTTY: true, columns: 80, rows: 24, write })
  progress.end(reportOf([status('a', 'failed')]))
  expect(stripVTControlCharacters(written)).toMatch(/^✗ Pod a {2}failed.*\nFailed after 1m1s: 1 failed\n$/)
  expect(written.includes('\u001b[31m')).toBe(coloured)
})
