import { afterEach, expect, test, vi } from 'vitest'
import { createLogger } from './logger.js'

afterEach(() => vi.unstubAllEnvs())

async function capture(options = {}, isTTY = false) {
  const lines = []
  const log = await createLogger({ ...options, stream: { isTTY, write: (line) => lines.push(line) } })
  return { log, lines }
}

test("an author's fields cannot replace the entry's own, and a whole Secret is hidden", async () => {
  const { log, lines } = await capture()
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'tls' }, data: { key: 'c2VjcmV0' } }
  log.debug('left out')
  log.warn('100%s', { level: 3, time: 12, msg: 'other', found: { secret }, error: new Error('boom') })
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    {
      level: 'warn',
      time: expect.stringMatching(/Z$/),
      msg: '100%s',
      level_: 3,
      time_: 12,
      msg_: 'other',
      found: { secret: 'Secret tls [hidden]' },
      error: 'boom',
    },
  ])
})

test('text is one line that cannot drive a terminal, with a stack trace below it', async () => {
  const { log, lines } = await capture({ format: 'text' })
  log.info('a\nb \u001b[2J', { object: 'web/a', note: 'two words', time: 12, stack: 'prod' })
  log.error('bad', { stack: 'TypeError: bad\nstill the message\n    at f (a.js:1:1)' })
  expect(lines[0]).toMatch(/^\d\d:\d\d:\d\d\.\d{3} /)
  expect(lines.map((line) => line.slice(13))).toEqual([
    'INFO  a b \\u001b[2J object=web/a note="two words" time_=12 stack=prod\n',
    'ERROR bad\n    at f (a.js:1:1)\n',
  ])
})

test.each([
  ['', '\u001b[32mINFO \u001b[39m hello'],
  ['1', ' INFO  hello\n'],
])('a terminal gets text, in colour unless NO_COLOR is set (%j)', async (noColor, expected) => {
  vi.stubEnv('NO_COLOR', noColor)
  const { log, lines } = await capture({}, true)
  log.info('hello')
  expect(lines[0]).toContain(expected)
})
