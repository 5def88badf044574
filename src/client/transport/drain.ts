import { pipeline } from 'node:stream'
import { createGunzip } from 'node:zlib'
import type { HttpResponse } from './exchange.js'

/** Takes each chunk of an answer as it comes. What it throws ends the request. */
export type Consumer = (chunk: Buffer) => void

/** Each piece costs a trip to another thread. */
const unzippedChunkBytes = 128 << 10

/** Passes on a body, unzipped if need be, and resolves once it is whole. `lost` words a failure of the connection. */
export function drain(response: HttpResponse, lost: (cause: unknown) => Error, consume: Consumer): Promise<void> {
  return new Promise((resolve, reject) => {
    const { headers, body: raw } = response
    if (raw.destroyed) return reject(lost(raw.errored ?? 'the connection was closed'))
    const zipped = headers['content-encoding'] === 'gzip'
    // The pipeline passes each error on to its last stream, and unzipping notices an answer that ends too soon.
    const body = zipped ? pipeline(raw, createGunzip({ chunkSize: unzippedChunkBytes }), () => {}) : raw
    let missingBytes = zipped ? 0 : Number(headers['content-length'])
    body.on('data', (chunk: Buffer) => {
      missingBytes -= chunk.length
      try {
        consume(chunk)
      } catch (error) {
        reject(error)
        body.destroy()
      }
    })
    body.on('end', () => (missingBytes > 0 ? reject(lost('the answer was cut short')) : resolve()))
    body.on('error', (cause) => reject(lost(cause)))
    // Node closes an HTTP/2 stream without an error if it is cancelled, or its connection ends. A pipeline misses that.
    raw.on('close', () => {
      if (raw.readableEnded) return
      reject(lost(raw.errored ?? 'the connection was closed'))
      body.destroy()
    })
  })
}
