import { AsyncResource } from 'node:async_hooks'
import type { OutgoingHttpHeaders } from 'node:http'
import type { WebSocket } from 'ws'
import { onAbort, type Signal, untilAborted } from '../../base/abort.js'
import { longestRetryAfterMs, retryPauseMs } from '../../base/backoff.js'
import { sleep } from '../../base/clock.js'
import { messageOf } from '../../base/errors.js'
import type { Connection, Credential } from '../config/connection.js'
import { Credentials } from '../config/credentials.js'
import { ApiError, budgetRefusal, ConfigError, ConnectionError, hasCode } from '../errors.js'
import { type Consumer, drain } from './drain.js'
import { type Channel, type Exchange, type HttpRequest, RefusedStream } from './exchange.js'
import { defaultSilenceMs, SilenceTimer, type WatchSilence, watchTiming } from './silence.js'
import { Transport } from './transport.js'
import { type UpgradeRequest, upgrade } from './upgrade.js'

export interface RequesterOptions {
  /**
   * A request that brings no byte for this long has failed, and so has a connection after at most 25 s. Below 60 s it
   * holds for watches too, which are then renewed that often. Default: 70 s.
   */
  readonly silenceMs?: number | undefined
  /** The `User-Agent` header, which audit logs show. Default: `trimtab`. */
  readonly userAgent?: string | undefined
  /** Where the proxy settings, `SSL_CERT_FILE` and `SSL_CERT_DIR` are read. */
  readonly env?: NodeJS.ProcessEnv | undefined
  /** Told once of each warning from the server. Default: `process.emitWarning`. */
  readonly onWarning?: ((warning: string) => void) | undefined
  /** Told of each attempt. `code` is undefined if no answer came. */
  readonly onRequest?: ((method: string, code: number | undefined) => void) | undefined
}

export interface Request extends HttpRequest {
  readonly signal?: Signal | undefined
  readonly beforeSend?: (() => void) | undefined
  /** Marks a watch. Its path must have a query, to which `timeoutSeconds` is added. */
  readonly watch?: WatchSilence | undefined
  readonly maxAttempts?: number | undefined
}

const retryBackoff = { firstMs: 100, maxMs: 2000 }
const defaultAttempts = 5
/** A server that sheds connections refuses a few requests each time. That is routine, so these count as no attempt. */
const maxRefusals = 10
const maxWarnings = 1000

/** Sends requests with credentials and a deadline, and repeats those that are safe to repeat. */
export class Requester {
  readonly silenceMs: number
  readonly transport: Transport
  readonly #connection: Connection
  readonly #credentials: Credentials
  readonly #options: RequesterOptions
  readonly #warned = new Set<string>()

  constructor(connection: Connection, options: RequesterOptions) {
    this.silenceMs = options.silenceMs ?? defaultSilenceMs
    const { env = process.env } = options
    this.transport = new Transport(connection, this.silenceMs, env)
    this.#connection = connection
    this.#credentials = new Credentials(connection, env)
    this.#options = options
  }

  /** Resolves with the whole answer. */
  text(request: Request): Promise<string> {
    return this.#retrying(request, (credential) => this.#attempt(this.#compressed(request), credential))
  }

  /** As `text`, for an answer that is read as it comes. `open` is called for each attempt that the server accepts. */
  async read(request: Request, open: () => Consumer): Promise<void> {
    await this.#retrying(request, (credential) => this.#attempt(this.#compressed(request), credential, open))
  }

  /** Resolves when the server ends the answer. `open` is called once the server has accepted, and is never repeated. */
  async stream(request: Request, open: () => Consumer): Promise<void> {
    await this.#retrying({ ...request, maxAttempts: 1 }, (credential) => this.#attempt(request, credential, open))
  }

  /** @internal Opens a WebSocket, paused. It is a GET, but may start a command, so it is repeated only as a write is. */
  webSocket(request: UpgradeRequest): Promise<WebSocket> {
    return this.#retrying({ ...request, method: 'POST' }, async (credential) => {
      const headers = this.#headers(request.headers, credential)
      try {
        const socket = await this.transport.dedicated(credential, request.signal)
        const webSocket = await upgrade(
          socket,
          new URL(this.#connection.server),
          { ...request, headers },
          this.silenceMs,
        )
        this.#options.onRequest?.('GET', 101)
        return webSocket
      } catch (error) {
        if (error instanceof ApiError) this.#options.onRequest?.('GET', error.code)
        if (error instanceof ConnectionError) this.#options.onRequest?.('GET', undefined)
        throw error
      }
    })
  }

  #headers(given: OutgoingHttpHeaders, { authorization }: Credential): OutgoingHttpHeaders {
    const headers: OutgoingHttpHeaders = { 'user-agent': this.#options.userAgent ?? 'trimtab', ...given }
    if (authorization) headers.authorization = authorization
    assertSendable(headers)
    return headers
  }

  #compressed(request: Request): Request {
    if (request.method !== 'GET' || this.#connection.disableCompression) return request
    return { ...request, headers: { 'accept-encoding': 'gzip', ...request.headers } }
  }

  async #retrying<T>(request: Request, attempt: (credential: Credential) => Promise<T>): Promise<T> {
    let refreshed = false
    let refusals = 0
    for (let failures = 1; ; failures++) {
      const coming = this.#credentials.get()
      const credential = coming instanceof Promise ? await untilAborted(coming, request.signal) : coming
      try {
        return await attempt(credential)
      } catch (error) {
        request.signal?.throwIfAborted()
        if (error instanceof ConnectionError && error.cause instanceof RefusedStream && ++refusals <= maxRefusals) {
          failures--
          continue
        }
        if (hasCode(error, 401) && this.#credentials.reject(credential) && !refreshed) {
          refreshed = true
          continue
        }
        const askedMs = error instanceof ApiError ? error.retryAfterMs : 0
        const exhausted = failures >= (request.maxAttempts ?? defaultAttempts) || askedMs > longestRetryAfterMs
        if (exhausted || !safeToRepeat(request.method, error)) throw error
        await sleep(retryPauseMs(askedMs, failures, retryBackoff), request.signal)
      }
    }
  }

  async #attempt(request: Request, credential: Credential, open?: () => Consumer): Promise<string> {
    const { method, signal, beforeSend, watch } = request
    let silenceMs = watch?.silenceMs ?? this.silenceMs
    const pathOn = ({ multiplexed }: Channel): string => {
      if (!watch) return request.path
      const timing = watchTiming(watch, this.silenceMs, multiplexed)
      silenceMs = timing.silenceMs
      return `${request.path}&timeoutSeconds=${timing.timeoutSeconds}`
    }
    const headers = this.#headers(request.headers, credential)
    let exchange: Exchange
    try {
      const { path, body } = request
      exchange = await this.transport.send({ method, path, headers, body }, { credential, signal, beforeSend, pathOn })
    } catch (error) {
      if (error instanceof ConnectionError) this.#options.onRequest?.(method, undefined)
      throw error
    }
    const silence = new SilenceTimer((ms) => exchange.cancel(new Error(`no answer for ${ms / 1000} s`)))
    // However long a watch may be quiet, the server must accept it as soon as it would answer any request.
    silence.allow(watch?.silenceMs ?? Math.min(silenceMs, this.silenceMs))
    const stopListening = onAbort(signal, () => exchange.cancel(new Error('aborted')))
    const title = (): string => `${method} ${request.path.split('?')[0]}`
    const lost = (cause: unknown): ConnectionError => {
      const sent = !(cause instanceof RefusedStream)
      return new ConnectionError(`${title()} failed: ${messageOf(cause)}`, { sent, cause })
    }
    try {
      const response = await exchange.response.catch((cause: unknown) => {
        if (!(cause instanceof RefusedStream)) this.#options.onRequest?.(method, undefined)
        throw lost(cause)
      })
      this.#options.onRequest?.(method, response.status)
      this.#surfaceWarnings(response.headers.warning)
      const accepted = response.status >= 200 && response.status < 300
      if (accepted && watch) silence.allow(silenceMs)
      const chunks: Buffer[] = []
      // A consumer may run the caller's code, and a stream's own events have no async context.
      const consume = accepted && open ? AsyncResource.bind(open()) : (chunk: Buffer) => chunks.push(chunk)
      await drain(response, lost, (chunk) => {
        silence.noteContact()
        consume(chunk)
      })
      const body = String(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks))
      if (!accepted) throw ApiError.fromResponse(title(), response.status, body, response.headers['retry-after'])
      return body
    } finally {
      silence.stop()
      stopListening()
    }
  }

  #surfaceWarnings(header: string | undefined): void {
    for (const [, quoted = ''] of header?.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g) ?? []) {
      const warning = quoted.replace(/\\(.)/g, '$1')
      if (this.#warned.has(warning)) continue
      if (this.#warned.size >= maxWarnings) this.#warned.clear()
      this.#warned.add(warning)
      ;(this.#options.onWarning ?? process.emitWarning)(warning)
    }
  }
}

/** The server answers such a header with a reset, which names no cause and can end the connection that all share. */
function assertSendable(headers: OutgoingHttpHeaders): void {
  for (const name in headers) {
    if (/[^\t -~\x80-\xff]/.test(String(headers[name])))
      throw new ConfigError(
        `The value for the ${name} header holds a line break or another character that HTTP forbids`,
      )
  }
}

/** A write is repeated only when the server certainly did not carry it out. */
function safeToRepeat(method: string, error: unknown): boolean {
  if (error instanceof ConnectionError) return method === 'GET' || !error.sent
  if (budgetRefusal(error) !== undefined) return false
  return hasCode(error, 429) || (method === 'GET' && hasCode(error, 500, 502, 503, 504))
}
