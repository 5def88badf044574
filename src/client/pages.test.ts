import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { pagesOf } from './pages.js'

const head = (token) =>
  Buffer.from(`{"metadata":${JSON.stringify({ resourceVersion: '1', continue: token })},"items":[`)
const rest = (name) => Buffer.from(`{"name":"${name}"}]}`)

/** Each request stays open until the test ends it. */
function begin(convert = ({ name }) => name) {
  const requests = []
  const request = (token, signal, open) => new Promise((end, fail) => requests.push({ token, signal, open, end, fail }))
  const answer = async (position, token, name) => {
    const write = requests[position].open()
    write(head(token))
    await setImmediate()
    if (!name) return
    write(rest(name))
    requests[position].end()
    await setImmediate()
  }
  return { requests, answer, pages: pagesOf(request, { convert }) }
}

test('asks for one page ahead and no more, and gives that up when the reader stops', async () => {
  const { requests, answer, pages } = begin()
  const first = pages.next()
  await answer(0, 'second', 'a')
  await answer(1, 'third')
  expect((await first).value.items).toEqual(['a'])
  expect(requests.map(({ token }) => token)).toEqual([undefined, 'second'])
  await pages.return()
  expect(requests[1].signal.aborted).toBe(true)
})

test('a first page that had to be asked for again is followed in its own snapshot', async () => {
  const { requests, answer, pages } = begin()
  const first = pages.next()
  await answer(0, 'of-the-old-snapshot')
  await answer(0, 'of-the-new-snapshot', 'a')
  await answer(2, undefined, 'b')
  expect([(await first).value.items, (await pages.next()).value.items]).toEqual([['a'], ['b']])
  expect(requests.slice(1).map(({ token, signal }) => [token, signal.aborted])).toEqual([
    ['of-the-old-snapshot', true],
    ['of-the-new-snapshot', false],
  ])
})

test('a page ahead that fails does so in its turn', async () => {
  const { requests, answer, pages } = begin()
  const first = pages.next()
  await answer(0, 'second', 'a')
  requests[1].fail(new Error('expired'))
  expect((await first).value.items).toEqual(['a'])
  await expect(pages.next()).rejects.toThrow('expired')
})

test('an item is converted as it arrives, beside the last that its own page holds', async () => {
  const calls = []
  const { requests, answer, pages } = begin(({ name }, previous) => {
    calls.push([name, previous])
    return name === 'dropped' ? undefined : name
  })
  const first = pages.next()
  const write = requests[0].open()
  write(Buffer.concat([head('second'), Buffer.from('{"name":"a"},{"name":"dropped"},')]))
  await setImmediate()
  await answer(1, undefined, 'c')
  write(rest('b'))
  expect(calls).toEqual([
    ['a', undefined],
    ['dropped', 'a'],
    ['c', undefined],
    ['b', 'a'],
  ])
  requests[0].end()
  expect((await first).value.items).toEqual(['a', 'b'])
})
