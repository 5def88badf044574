import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ConfigMap } from '../kinds/built-in.js'
import { matcher } from '../kinds/selector.js'
import { ManualClock } from '../testing/manual-clock.js'
import { Informer } from './informer.js'
import { listWatchOf } from './list-watch.js'

const parts = [0, 1, 2]
const names = ['0a', '0b', '1a', '1b', '2a']
const partOf = ({ metadata }) => Number(metadata.labels.part ?? metadata.name[0])
const versionOf = (object) => Number(object?.metadata.resourceVersion)

/** An informer on a history of writes. Its lists end, and its watch brings an event, only when a step says so. */
function scene() {
  const history = []
  const stateAt = (version) => new Map(history.slice(0, version).map(({ name, current }) => [name, current]))
  const self = { history, stateAt, wanted: new Map(), endList() {}, deliver: () => false }
  let onChange: () => void
  const partition = {
    wanted: () => self.wanted,
    partOf,
    requirements: (chosen) => [
      { key: 'part', operator: 'NotIn', values: parts.filter((p) => !chosen.has(p)).map(String) },
    ],
    onChange: (listener) => {
      onChange = listener
      return () => {}
    },
  }
  const until = (signal, start) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted()
      signal.onabort = () => reject(signal.reason)
      start(resolve)
    })
  const client = {
    async *convertedPages(_, { labels, signal }, convert) {
      const version = history.length
      await until(signal, (resolve) => (self.endList = resolve))
      const items = [...stateAt(version).values()].filter(Boolean).filter(matcher({ labels }))
      yield { resourceVersion: String(version), items: items.flatMap((item) => convert(item) ?? []) }
    },
    watch: (_, { labels, resourceVersion, signal, onOpen }, onEvent) =>
      until(signal, () => {
        let version = Number(resourceVersion)
        const selects = (object) => object && matcher({ labels })(object)
        self.deliver = () => {
          if (signal.aborted || version >= history.length) return false
          const { previous, current } = history[version++]
          // As the server does it: what leaves the selector is deleted, with its old content.
          const left = previous && { metadata: { ...previous.metadata, resourceVersion: String(version) } }
          if (selects(current)) onEvent({ type: 'MODIFIED', object: current })
          else if (selects(previous)) onEvent({ type: 'DELETED', object: left })
          return true
        }
        onOpen()
      }),
  }
  self.informer = new Informer(
    ConfigMap,
    {},
    {
      listWatch: listWatchOf(client, ConfigMap, {}),
      partition,
      clock: new ManualClock(),
      backoff: { firstMs: 1, maxMs: 1 },
      report: expect.fail,
      onRewound: expect.fail,
      onClosed() {},
    },
  )
  self.write = (name, labels) => {
    const current = labels && { metadata: { name, uid: name, resourceVersion: String(history.length + 1), labels } }
    history.push({ name, previous: stateAt(history.length).get(name), current })
    return current
  }
  self.toggle = (part) => {
    self.wanted = new Map(self.wanted)
    if (!self.wanted.delete(part)) self.wanted.set(part, { since: history.length })
    onChange()
  }
  return self
}

test('a part that is covered never shows a state from before it was wanted, and the store ends up right', async () => {
  const labels = fc.constantFrom(undefined, {}, ...parts.map((part) => ({ part: String(part) })))
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.tuple(fc.constant('write'), fc.constantFrom(...names), labels) },
    { weight: 2, arbitrary: fc.tuple(fc.constant('toggle'), fc.constantFrom(...parts)) },
    { weight: 2, arbitrary: fc.tuple(fc.constant('endList')) },
    { weight: 2, arbitrary: fc.tuple(fc.constant('deliver')) },
  )
  const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), async (steps) => {
    const world = scene()
    const { informer, history } = world
    world.write('2a', {})
    informer.hold()
    const inPart = (object, part) => (object && partOf(object) === part ? versionOf(object) : undefined)
    for (const [action, ...given] of steps) {
      world[action](...given)
      await new Promise(setImmediate)
      for (const [part, { since }] of [...world.wanted].filter(([each]) => informer.covers(each))) {
        const states = Array.from({ length: history.length - since + 1 }, (_, later) => world.stateAt(since + later))
        const isStale = (name) =>
          !states.some((state) => inPart(state.get(name), part) === inPart(informer.store.get(name), part))
        expect(names.filter(isStale)).toEqual([])
      }
    }
    for (let round = 0; round < 3; round++) {
      world.endList()
      await new Promise(setImmediate)
    }
    while (world.deliver());
    const expected = [...world.stateAt(history.length).values()].filter(
      (each) => each && world.wanted.has(partOf(each)),
    )
    expect(informer.store.list().map(versionOf).sort()).toEqual(expected.map(versionOf).sort())
    informer.close()
  })
  await fc.assert(property, { seed: 19, numRuns: Number(process.env.RUNS ?? 300) })
})
