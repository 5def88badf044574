import type { Duplex } from 'node:stream'
import { constants, deflateRawSync, deflateSync } from 'node:zlib'

export interface SpdyListener {
  /** The peer has opened a stream, and has been told that it is accepted. */
  onStream(id: number): void
  onData(id: number, data: Buffer, isLast: boolean): void
}

const headBytes = 8
const control = 0x8003_0000
const types = { synStream: 1, synReply: 2, ping: 6, goAway: 7 }
const fin = 1
const maxDataBytes = 32 << 10

/**
 * The part of SPDY/3.1 that the API server uses to run a command on a kubelet. Its library has no flow control, and
 * the headers of a stream are not read, since the order of the streams says what each is for.
 */
export function serveSpdy(socket: Duplex, listener: SpdyListener): void {
  let unread = Buffer.alloc(0)
  // All header blocks of a connection are one zlib stream, so only the first has zlib's own header.
  let deflate = deflateSync
  socket.on('data', (chunk: Buffer) => {
    unread = Buffer.concat([unread, chunk])
    while (unread.length >= headBytes && unread.length >= headBytes + unread.readUIntBE(5, 3)) {
      const [word, flags] = [unread.readUInt32BE(0), unread.readUInt8(4)]
      const body = unread.subarray(headBytes, headBytes + unread.readUIntBE(5, 3))
      unread = unread.subarray(headBytes + body.length)
      if (word < control) listener.onData(word, body, (flags & fin) !== 0)
      else if (word === control + types.ping) writeFrame(socket, word, 0, body)
      // The peer itself stays connected if it gives up while a stream is still being opened.
      else if (word === control + types.goAway) socket.end()
      else if (word === control + types.synStream) {
        const noHeaders = deflate(Buffer.alloc(4), { finishFlush: constants.Z_SYNC_FLUSH })
        deflate = deflateRawSync
        writeFrame(socket, control + types.synReply, 0, Buffer.concat([body.subarray(0, 4), noHeaders]))
        listener.onStream(body.readUInt32BE(0))
      }
    }
  })
}

/** Sends all that a stream has to say, and ends it. */
export function endStream(socket: Duplex, id: number, data: Uint8Array): void {
  for (let start = 0; start < data.length; start += maxDataBytes) {
    writeFrame(socket, id, 0, data.subarray(start, start + maxDataBytes))
  }
  writeFrame(socket, id, fin, Buffer.of())
}

function writeFrame(socket: Duplex, word: number, flags: number, body: Uint8Array): void {
  const head = Buffer.alloc(headBytes)
  head.writeUInt32BE(word, 0)
  head.writeUInt8(flags, 4)
  head.writeUIntBE(body.length, 5, 3)
  socket.write(Buffer.concat([head, body]))
}
