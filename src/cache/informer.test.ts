import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { ApiError } from '../client/errors.js'
import { ConfigMap } from '../kinds/built-in.js'
import { ManualClock } from '../testing/manual-clock.js'
import { waitUntilFresh } from './freshness.js'
import { Informer } from './informer.js'

// Without jitter, each pause is its nominal length.
beforeEach(() => void vi.spyOn(Math, 'random').mockReturnValue(0))
afterEach(() => void vi.restoreAllMocks())

const object = (name, resourceVersion, rest = {}) => ({ metadata: { name, uid: name, resourceVersion }, ...rest })
const page = (resourceVersion, ...items) => ({ resourceVersion, items })
const refusal = (code, retryAfterSeconds = 0) => new ApiError({ code }, retryAfterSeconds)
const times = (count, step) => Array.from({ length: count }, () => step)

/**
 * A running informer whose calls take their answers from a script, in which an error is thrown. The last list repeats.
 * A watch opens and ends at once for `'ends'`, and stays open once the script has run out.
 */
async function scripted({ lists = [page('10', object('a', '5'))], watches = [] } = {}) {
  const clock = new ManualClock()
  const [calls, heard] = [[], []]
  let open: object
  const listWatch = {
    async *list({ storedForm }) {
      calls.push(`${clock.now()} list`)
      const answer = await (lists.length > 1 ? lists.shift() : lists[0])
      if (answer instanceof Error) throw answer
      yield { ...answer, items: answer.items.map((item) => storedForm(item)) }
    },
    watch: ({ resourceVersion, signal, onOpen, onEvent }) =>
      new Promise((end, fail) => {
        calls.push(`${clock.now()} watch ${resourceVersion}`)
        const step = watches.shift()
        if (step instanceof Error) return fail(step)
        signal.addEventListener('abort', () => fail(signal.reason))
        open = { end, fail, onEvent }
        onOpen()
        if (step === 'ends') end()
      }),
  }
  const onRewound = vi.fn(() => informer.rewind())
  const environment = { listWatch, clock, backoff: { firstMs: 200, maxMs: 5000 }, onRewound, onClosed() {} }
  const informer = new Informer(ConfigMap, {}, { ...environment, report: expect.fail })
  const onChange = ({ key, current }, cause) =>
    heard.push(`${cause} ${key} ${current?.metadata.resourceVersion ?? 'gone'}`)
  onTestFinished(informer.hold({ onChange }))
  await clock.advance(0)
  return {
    informer,
    clock,
    calls,
    heard,
    onRewound,
    send: (type, sent) => open.onEvent({ type, object: sent }),
    end: () => open.end(),
    fail: (error) => open.fail(error),
  }
}

describe('backoff', () => {
  test('failed lists are repeated after pauses that double up to a limit, and reads fail meanwhile', async () => {
    const { informer, clock, calls } = await scripted({ lists: [...times(7, refusal(500)), page('10')] })
    await expect(informer.readable()).rejects.toMatchObject({ code: 500 })
    await clock.advance(60_000)
    const listedAt = [0, 200, 600, 1400, 3000, 6200, 11_200, 16_200]
    expect(calls).toEqual([...listedAt.map((time) => `${time} list`), '16200 watch 10'])
    expect(informer.state).toBe('live')
  })

  test.each([
    [3, 3200],
    [3600, 60_200],
  ])('after a Retry-After of %i s the watch resumes at %i ms, without a list', async (seconds, time) => {
    const { informer, clock, calls } = await scripted({ watches: [refusal(429, seconds)] })
    expect(informer.state).toBe('failing')
    await clock.advance(100_000)
    expect(calls).toEqual(['0 list', '0 watch 10', `${time} watch 10`])
  })

  test('watches that end at once back off, and one that lasted resumes at once and resets the pause', async () => {
    const { clock, calls, end } = await scripted({ watches: times(3, 'ends') })
    await clock.advance(2000)
    end()
    await clock.advance(500)
    end()
    await clock.advance(10_000)
    expect(calls.slice(1)).toEqual([0, 200, 600, 1400, 2000, 2700].map((time) => `${time} watch 10`))
  })

  test('closing ends the pause, and nothing more is asked', async () => {
    const { informer, clock, calls } = await scripted({ lists: [refusal(500)] })
    informer.close()
    expect(clock.pendingTimers).toBe(0)
    await clock.advance(60_000)
    expect(calls).toEqual(['0 list'])
  })
})

describe('an expired watch', () => {
  const causes = [{ reason: 'ResourceVersionTooLarge' }]
  test.each([refusal(410), new ApiError({ code: 504, details: { causes } })])(
    'lists again after $code, stays live, and tells what was missed',
    async (error) => {
      const lists = [page('10', object('a', '5')), page('20', object('b', '15'))]
      const { informer, clock, calls, heard, fail } = await scripted({ lists })
      const onState = vi.fn()
      informer.hold({ onState })
      await clock.advance(1000)
      fail(error)
      await clock.advance(0)
      expect(calls.slice(2)).toEqual(['1000 list', '1000 watch 20'])
      expect(heard).toEqual(['initial a 5', 'relist a gone', 'relist b 15'])
      expect(onState).not.toHaveBeenCalledWith('failing', 'live')
    },
  )

  test('backs off if it always expires', async () => {
    const { clock, calls } = await scripted({ watches: times(3, refusal(410)) })
    await clock.advance(10_000)
    expect(calls).toEqual([0, 200, 600, 1400].flatMap((time) => [`${time} list`, `${time} watch 10`]))
  })
})

describe('polling', () => {
  test('a kind without a watch is listed at the longest pause, and counts as live', async () => {
    const { informer, clock, calls } = await scripted({ watches: times(9, refusal(405)) })
    await clock.advance(10_000)
    expect(calls.filter((call) => call.endsWith('list'))).toEqual(['0 list', '5000 list', '10000 list'])
    expect(informer.state).toBe('live')
  })

  test('a kind without versions is never watched, and only a real change is told', async () => {
    const lists = ['x', 'x', 'y'].map((value) => page('', object('a', '', { value })))
    const { clock, calls, heard } = await scripted({ lists })
    await clock.advance(10_000)
    expect([calls, heard]).toEqual([
      ['0 list', '5000 list', '10000 list'],
      ['initial a ', 'relist a '],
    ])
  })

  test('a forbidden watch keeps the store up by lists, and stays failing', async () => {
    const lists = [page('10'), page('20', object('a', '15'))]
    const { informer, clock, heard } = await scripted({ lists, watches: times(9, refusal(403)) })
    await clock.advance(200)
    expect([informer.state, heard]).toEqual(['failing', ['relist a 15']])
  })

  test('a kind that is not served stays absent through an outage, and is found when it comes', async () => {
    const { informer, clock } = await scripted({ lists: [refusal(404), refusal(503), page('10')] })
    await clock.advance(599)
    expect(informer.state).toBe('absent')
    await clock.advance(1)
    expect(informer.state).toBe('live')
  })
})

describe('a watch that broke resumes one event early', () => {
  async function resumed() {
    const scene = await scripted({ lists: [page('10'), page('30', object('other', '11'))] })
    scene.send('ADDED', object('a', '11'))
    scene.fail(refusal(500))
    await scene.clock.advance(200)
    expect([scene.calls.splice(0).at(-1), scene.informer.state]).toEqual(['200 watch 10', 'failing'])
    return scene
  }

  test('and goes on without a list if the server repeats it', async () => {
    const { informer, clock, calls, heard, send } = await resumed()
    send('ADDED', object('a', '11'))
    await clock.advance(60_000)
    expect([informer.state, calls, heard]).toEqual(['live', [], ['watch a 11']])
  })

  test('and lists if the server sends another', async () => {
    const { clock, calls, heard, send } = await resumed()
    send('ADDED', object('other', '11'))
    await clock.advance(0)
    expect(calls).toEqual(['200 list', '200 watch 30'])
    expect(heard).toEqual(['watch a 11', 'relist a gone', 'relist other 11'])
  })

  test('and lists if the server stays silent', async () => {
    const { clock, calls } = await resumed()
    await clock.advance(60_000)
    expect(calls).toEqual(['2200 list', '2200 watch 30'])
  })
})

describe('rewind', () => {
  const restored = () => [page('50', object('a', '45')), page('20', object('a', '5'))]

  test('a list with an earlier version proves it, and is made again', async () => {
    const { clock, calls, heard, fail, onRewound } = await scripted({ lists: restored() })
    fail(refusal(410))
    await clock.advance(200)
    expect(onRewound).toHaveBeenCalledOnce()
    expect(calls.slice(2)).toEqual(['200 list', '200 list', '200 watch 20'])
    expect(heard).toEqual(['initial a 45', 'relist a 5'])
  })

  test.each([
    ['after the last event proves it', () => performance.now() + 1, 1],
    ['before the last event does not', () => 0, 0],
  ])('an earlier answer to a write that was sent %s', async (_, sentAt, rewinds) => {
    const { informer, clock, onRewound } = await scripted({ lists: restored() })
    await clock.advance(3_600_000)
    informer.record({ result: 'stored', object: object('a', '19'), sentAt: sentAt() })
    expect([onRewound.mock.calls.length, informer.synced]).toEqual([rewinds, rewinds === 0])
  })
})

describe('waiting until it is fresh', () => {
  /** `outcome` stays undefined while it waits. */
  async function waiting({ informer, clock }, listed) {
    const client = {
      async *pages() {
        if (listed instanceof Error) throw listed
        yield listed
      },
    }
    const wait = { outcome: undefined }
    const { signal } = new AbortController()
    void waitUntilFresh(informer, { client, clock, signal, timeoutMs: 3000 }).then((fresh) => {
      wait.outcome = fresh
    })
    await clock.advance(0)
    return wait
  }

  test('a quiet watch that shows the same objects is fresh at once', async () => {
    expect(await waiting(await scripted(), page('99', object('a', '5')))).toEqual({ outcome: true })
  })

  test.each([
    ['ADDED', object('b', '15'), [object('a', '5'), object('b', '15')]],
    ['MODIFIED', object('a', '15'), [object('a', '15')]],
    ['DELETED', object('a', '15'), []],
    ['DELETED', object('a', '25'), [object('a', '15')]],
  ])('it waits for a missed event: %s %j', async (type, missed, listed) => {
    const scene = await scripted()
    const wait = await waiting(scene, page('20', ...listed))
    await scene.clock.advance(2000)
    expect(wait.outcome).toBeUndefined()
    scene.send(type, missed)
    await scene.clock.advance(250)
    expect(wait.outcome).toBe(true)
  })

  test.each([
    ['a lost version that is later than the listed one', page('20', object('a', '3'))],
    ['the same version of another object', page('20', { metadata: { name: 'a', uid: 'new', resourceVersion: '5' } })],
    ['the same list version with other objects', page('10')],
    ['objects of a kind that is no longer served', refusal(404)],
  ])('a store with %s is not fresh', async (_, listed) => {
    const scene = await scripted()
    const wait = await waiting(scene, listed)
    await scene.clock.advance(3250)
    expect(wait.outcome).toBe(false)
  })

  test.each([
    ['is ahead of a restored server', page('50', object('a', '45')), page('20', object('a', '5', { value: 'new' }))],
    ['has no versions', page('', object('a', '')), page('', object('a', '', { value: 'new' }))],
  ])('a store that %s is fresh only after a new list', async (_, before, after) => {
    let answer = () => {}
    const scene = await scripted({ lists: [before, new Promise((resolve) => (answer = resolve))] })
    const wait = await waiting(scene, after)
    await scene.clock.advance(1000)
    expect(wait.outcome).toBeUndefined()
    answer(after)
    await scene.clock.advance(250)
    expect([wait.outcome, scene.informer.store.get('a').value]).toEqual([true, 'new'])
  })

  test('a list that was already under way is finished, and does not count as a refresh', async () => {
    const answers = []
    const slow = () => new Promise((resolve) => answers.push(() => resolve(page(''))))
    const { informer, clock } = await scripted({ lists: [slow(), slow()] })
    const refreshed = informer.refresh()
    answers[0]()
    await clock.advance(0)
    expect([informer.synced, refreshed()]).toEqual([true, false])
    answers[1]()
    await clock.advance(0)
    expect(refreshed()).toBe(true)
  })
})
