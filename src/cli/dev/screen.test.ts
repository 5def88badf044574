import { stripVTControlCharacters } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Screen } from './screen.js'

const status = (name, state, more = {}) => ({
  ...{ apiVersion: 'v1', kind: 'Part', namespace: '', name },
  ...{ state, reason: 'Because', message: '', ...more },
})

function screenOn(isTTY) {
  vi.stubEnv('TERM', 'xterm')
  vi.stubGlobal('console', console)
  onTestFinished(() => void vi.unstubAllEnvs().unstubAllGlobals())
  const writes = []
  const screen = new Screen({ isTTY, columns: 60, rows: 10, write: (text) => writes.push(text) })
  return { screen, written: () => stripVTControlCharacters(writes.splice(0).join('')) }
}

test('on a terminal, a failure stays in sight in a tall tree, and is told once in full', () => {
  const { screen, written } = screenOn(true)
  const message = `${'very '.repeat(30)}long`
  const children = [status('broken', 'failed', { message })]
  const fine = Array.from({ length: 30 }, (_, index) => status(`fine-${index}`, 'ready'))
  const tree = [status('owner', 'failed', { message, children }), ...fine]
  screen.show(tree)
  const first = written()
  expect(first.split(message)).toHaveLength(2)
  expect(first).toContain(`Part broken: failed: ${message}`)
  expect(first).toMatch(/└─ ✗ Part broken.*\n30 ready, 2 failed/)
  screen.show(tree.slice(0, 20))
  expect(written()).not.toContain(message)
})

test('on a terminal, a pinned line stays below a tall tree, within the height', () => {
  const { screen, written } = screenOn(true)
  screen.pin(['export A=b'])
  screen.show(Array.from({ length: 30 }, (_, index) => status(`part-${index}`, 'progressing')))
  const lines = written().trimEnd().split('\n')
  expect(lines.at(-1)).toBe('export A=b')
  expect(lines.length).toBeLessThan(10)
})

test('elsewhere, each change, diagnosis and removal is one line', () => {
  const { screen, written } = screenOn(false)
  const diagnoses = [{ code: 'CrashLoop', message: 'it exits', hint: 'Read the log.', pods: [] }]
  const owner = (...children) => [status('owner', 'progressing', { message: 'waits', children })]
  screen.show(owner(status('web', 'progressing', { message: '0 of\n1' })))
  expect(written()).toBe('Part web: progressing: 0 of 1\nPart owner: progressing\n')
  screen.show(owner(status('web', 'progressing', { message: '0 of\n1', diagnoses })))
  expect(written()).toBe('Part web: CrashLoop: it exits. Read the log.\n')
  screen.show(owner(status('web', 'failed', { reason: 'CrashLoop', message: 'it exits', diagnoses })))
  expect(written()).toBe('Part web: failed\n')
  screen.show(owner())
  expect(written()).toBe('Part owner: progressing: waits\nPart web: gone\n')
})
