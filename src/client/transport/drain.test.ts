import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { constants, createServer } from 'node:http2'
import { connect } from 'node:net'
import { gzipSync } from 'node:zlib'
import { expect, onTestFinished, test } from 'vitest'
import { drain } from './drain.js'
import { Http2Channel } from './http2-channel.js'

const text = randomBytes(400_000).toString('hex')
const zipped = gzipSync(text)

/** Gives the text of a gzipped answer that `send` writes over HTTP/2. */
async function received(send) {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const socket = connect(server.address().port, '127.0.0.1')
  const [[serverSocket], channel] = await Promise.all([
    once(server, 'connection'),
    Http2Channel.open('http://127.0.0.1', socket, 60_000, new AbortController().signal),
  ])
  onTestFinished(() => {
    channel.destroy()
    server.close()
  })
  server.on('stream', (stream) => {
    stream.on('error', () => {}).respond({ ':status': 200, 'content-encoding': 'gzip' })
    send(stream, serverSocket)
  })
  const chunks = []
  const response = await channel.send({ method: 'GET', path: '/', headers: {} }).response
  await drain(
    response,
    (cause) => new Error('lost', { cause }),
    (chunk) => chunks.push(chunk),
  )
  return Buffer.concat(chunks).toString()
}

test('a gzipped answer arrives whole', async () => {
  expect((await received((stream) => stream.end(zipped))) === text).toBe(true)
})

test.each([
  ['the connection closes', (_, socket) => socket.end()],
  ['the stream is cancelled', (stream) => stream.close(constants.NGHTTP2_CANCEL)],
  ['the stream fails', (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR)],
  ['the stream ends', (stream) => stream.end()],
])('a gzipped answer is lost if %s halfway', async (_, cut) => {
  const half = zipped.subarray(0, zipped.length / 2)
  const send = (stream, socket) => stream.write(half, () => setImmediate(cut, stream, socket))
  await expect(received(send)).rejects.toThrow('lost')
})
