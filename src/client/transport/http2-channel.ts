import { AsyncResource } from 'node:async_hooks'
import { once } from 'node:events'
import http2, { type ClientHttp2Session } from 'node:http2'
import type { Socket } from 'node:net'
import { type Channel, type Exchange, type HttpRequest, type HttpResponse, RefusedStream } from './exchange.js'

const streamWindowBytes = 4 << 20
const sessionWindowBytes = 32 << 20
/** Node copies these and adds fields. On Node 20 that makes new hidden classes each time, unless they are frozen. */
const [withBody, withoutBody] = [false, true].map((endStream) => Object.freeze({ endStream }))

/**
 * Node keeps each stream until the next full collection. So that it keeps no pass alive, it is opened outside the
 * caller's async context, and loses its listeners as it closes.
 */
const noContext = new AsyncResource('Http2Channel')

/** An HTTP/2 connection. Pings find out when it has gone silent, and all that it carries then fails. */
export class Http2Channel implements Channel {
  readonly multiplexed = true
  readonly #session: ClientHttp2Session
  readonly #socket: Socket
  #maxStreams = 100
  #streams = 0
  #failure: Error | undefined

  /** Waits for the server's settings, so that its limit on streams is known before the first request. */
  static async open(origin: string, socket: Socket, silenceMs: number, signal: AbortSignal): Promise<Http2Channel> {
    const channel = new Http2Channel(origin, socket, silenceMs)
    try {
      await Promise.race([
        once(channel.#session, 'remoteSettings', { signal }),
        once(channel.#session, 'close').then(() => Promise.reject(new Error('the server closed the connection'))),
      ])
    } catch (error) {
      channel.destroy()
      throw error
    }
    channel.#session.setLocalWindowSize(sessionWindowBytes)
    channel.#session.unref()
    return channel
  }

  private constructor(origin: string, socket: Socket, silenceMs: number) {
    this.#socket = socket
    this.#session = http2.connect(origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: streamWindowBytes },
      maxSessionMemory: 256,
    })
    this.#session.on('error', (error) => {
      this.#failure ??= error
    })
    this.#session.on('remoteSettings', (settings) => {
      this.#maxStreams = settings.maxConcurrentStreams ?? this.#maxStreams
    })
    this.#keepPinging(silenceMs / 2)
  }

  get closed(): boolean {
    return this.#session.destroyed
  }

  get available(): boolean {
    return !this.#session.closed && !this.#session.destroyed && this.#streams < this.#maxStreams
  }

  send({ method, path, headers, body }: HttpRequest): Exchange {
    const stream = noContext.runInAsyncScope(
      this.#session.request,
      this.#session,
      { ':method': method, ':path': path, ...headers },
      body ? withBody : withoutBody,
    )
    if (this.#streams++ === 0) this.#session.ref()
    if (body) stream.end(body)
    const response = new Promise<HttpResponse>((resolve, reject) => {
      const fail = (cause: Error = this.#failure ?? new Error('the connection was closed')): void => {
        const refused = stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM
        reject(refused ? new RefusedStream('the server refused the stream', { cause }) : cause)
      }
      let answered = false
      stream.on('response', (received) => {
        answered = true
        resolve({ status: received[':status'] ?? 0, headers: received, body: stream })
      })
      stream.on('error', fail)
      stream.on('close', () => {
        if (!answered) fail()
        if (--this.#streams === 0 && !this.#session.destroyed) this.#session.unref()
        stream.removeAllListeners()
      })
    })
    return { response, cancel: (error) => stream.destroy(error) }
  }

  retire(): void {
    this.#session.close()
  }

  destroy(error: Error = new Error('the client was closed')): void {
    this.#failure ??= error
    this.#session.destroy(error)
    this.#socket.destroy()
  }

  #keepPinging(intervalMs: number): void {
    let answered = true
    const timer = setInterval(() => {
      // After a stall of this process the answer may be waiting in the socket, so look once more after I/O.
      setImmediate(() => {
        if (this.#session.destroyed) return
        if (!answered) return this.destroy(new Error('the connection went silent'))
        answered = false
        const onAnswer = (error: Error | null): void => {
          answered = !error
        }
        // After a GOAWAY, open watches go on but Node sends no ping. Empty settings must be acknowledged just the same.
        if (this.#session.closed) this.#session.settings({}, onAnswer)
        else this.#session.ping(onAnswer)
      })
    }, intervalMs).unref()
    this.#session.on('close', () => clearInterval(timer))
  }
}
