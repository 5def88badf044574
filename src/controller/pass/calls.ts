import { AsyncLocalStorage } from 'node:async_hooks'
import { setImmediate } from 'node:timers/promises'
import type { Clock } from '../../base/clock.js'
import { framesOf, messageOf } from '../../base/errors.js'
import { UnawaitedError } from '../state/missing-awaits.js'

export interface CallListener {
  /** Told of the first late call or rejection after the function returned an outcome, which can then not be trusted. */
  onMissingAwait(error: UnawaitedError): void
  /** Told of any other rejection that nobody handled. */
  onStrayRejection(error: unknown): void
  /** Told of an exception from a timer or callback. If the function is still running, it may be waiting for that. */
  onException(error: UnawaitedError, isRunning: boolean): void
  /** Told that the process ends for such an exception. */
  onWriteOff(): void
}

const maxNamed = 3
const current = new AsyncLocalStorage<Calls>()
const rejectedIn = new WeakMap<Promise<unknown>, Calls>()

/** The context calls of one pass, and the promises that the author's function leaves behind. */
export class Calls {
  readonly #clock: Clock
  readonly #listener: CallListener
  readonly #pending = new Map<Promise<unknown>, string>()
  /** The requests and programs that the author's code has started by other means. */
  #outside: Set<() => string> | undefined
  #latest: string | undefined
  #failed: Map<unknown, string> | undefined
  /** Rejections without a handler. While the function runs, it may still attach one. */
  #unhandled: Map<Promise<unknown>, unknown> | undefined
  #state: 'open' | 'returned' | 'failed' = 'open'
  #closedAt = 0

  constructor(clock: Clock, listener: CallListener) {
    this.#clock = clock
    this.#listener = listener
  }

  /** For the process's `unhandledRejection` event. False if no pass made the promise. */
  static noteRejection(error: unknown, promise: Promise<unknown>): boolean {
    const calls = current.getStore()
    if (calls) calls.#noteRejection(error, promise)
    return calls !== undefined
  }

  /** For the process's `rejectionHandled` event. */
  static noteHandled(promise: Promise<unknown>): void {
    const calls = rejectedIn.get(promise)
    if (calls) calls.#unhandled?.delete(promise)
  }

  /** For the process's `uncaughtExceptionMonitor` event. False if no pass started the timer or callback. */
  static noteException(error: unknown, isFatal: boolean): boolean {
    const calls = current.getStore()
    if (calls) calls.#noteException(error)
    if (calls && isFatal) calls.#listener.onWriteOff()
    return calls !== undefined
  }

  /** Notes a request or program that the calling pass has started. Returns the way to end it, if a pass is calling. */
  static noteOutside(name: () => string): (() => void) | undefined {
    const calls = current.getStore()
    if (!calls) return undefined
    calls.#outside = (calls.#outside ?? new Set()).add(name)
    return () => calls.#outside?.delete(name)
  }

  /** The calls in progress. Of other promises nothing is known, but for the call that came before. */
  get waitingOn(): string {
    const names = [...new Set([...this.#pending.values(), ...[...(this.#outside ?? [])].map((name) => name())])]
    if (names.length > maxNamed)
      return `${names.slice(0, maxNamed).join(', ')} and ${names.length - maxNamed} more calls`
    return (
      names.join(', ') ||
      `a promise in its own code, ${this.#latest ? `after ${this.#latest}` : 'before any context call'}`
    )
  }

  /** Runs the author's function until it, and every call that it began, has settled. */
  async run<T>(work: () => T | Promise<T>): Promise<T> {
    const [result] = await Promise.allSettled([current.run(this, async () => work())])
    // Whatever handles the failure of a call that is still in progress, the outcome has not taken it into account.
    const awaited = new Set(this.#failed?.keys())
    await this.settled()
    const missed =
      result.status === 'fulfilled' ? [...(this.#failed?.keys() ?? [])].filter((error) => !awaited.has(error)) : []
    const rejections = [...new Set([...missed, ...(this.#unhandled?.values() ?? [])])]
    const trusted = this.#state === 'open' && result.status === 'fulfilled'
    this.#closedAt = this.#clock.now()
    this.#state = trusted && rejections.length === 0 ? 'returned' : 'failed'
    for (const error of rejections.slice(trusted ? 1 : 0)) this.#listener.onStrayRejection(error)
    if (result.status === 'rejected') throw result.reason
    if (trusted && rejections.length > 0) throw this.#unawaited(rejections[0], 0)
    return result.value
  }

  /** The pass has failed already, so what the function still does is refused and is no news. */
  abandon(): void {
    this.#state = 'failed'
  }

  /** Resolves when no call is in progress, other than those of the verbs in `except`, and none has led to another. */
  async settled(except: readonly string[] = []): Promise<void> {
    const pending = (): Promise<unknown>[] =>
      [...this.#pending].flatMap(([call, name]) => (except.some((verb) => name.startsWith(`${verb}(`)) ? [] : [call]))
    do {
      if (this.#pending.size > 0) await Promise.allSettled(pending())
      // Lets the code that awaited them go on, and Node report the rejections that nothing handled.
      await setImmediate()
    } while (this.#pending.size > 0 && pending().length > 0)
  }

  /** Makes a call that the pass will wait for. `name` reads as the author wrote it, such as `apply(Service, web)`. */
  async make<T>(name: string, call: () => Promise<T>): Promise<T> {
    const refusal = this.refusal(name)
    if (refusal) throw refusal
    const result = (async () => call())()
    this.#pending.set(result, name)
    this.#latest = name
    try {
      return await result
    } catch (error) {
      this.#failed = (this.#failed ?? new Map()).set(error, name)
      throw error
    } finally {
      this.#pending.delete(result)
    }
  }

  /** Undefined while calls are allowed. */
  refusal(name: string): UnawaitedError | undefined {
    if (this.#state === 'open') return undefined
    const afterMs = this.#clock.now() - this.#closedAt
    const late = new UnawaitedError(`The pass is over, so ${name} comes too late: is an await missing?`, afterMs)
    this.#noteMissingAwait(late)
    return late
  }

  /** Throws if something that nobody awaits has failed so far. */
  assertNoRejection(): void {
    for (const error of this.#unhandled?.values() ?? []) throw this.#unawaited(error, 0)
  }

  #noteRejection(error: unknown, promise: Promise<unknown>): void {
    if (this.#state === 'open') {
      this.#unhandled = (this.#unhandled ?? new Map()).set(promise, error)
      rejectedIn.set(promise, this)
    } else if (this.#state === 'returned')
      this.#noteMissingAwait(this.#unawaited(error, this.#clock.now() - this.#closedAt))
    else this.#listener.onStrayRejection(error)
  }

  #noteException(thrown: unknown): void {
    const isRunning = this.#state === 'open'
    const error = new UnawaitedError(
      `A timer or callback that the pass started threw: ${messageOf(thrown)}`,
      isRunning ? 0 : this.#clock.now() - this.#closedAt,
      thrown instanceof Error ? framesOf(thrown.stack).join('\n') : undefined,
    )
    this.#listener.onException(error, isRunning)
    this.#noteMissingAwait(error)
  }

  #noteMissingAwait(error: UnawaitedError): void {
    if (this.#state !== 'returned') return
    this.#state = 'failed'
    this.#listener.onMissingAwait(error)
  }

  #unawaited(error: unknown, afterMs: number): UnawaitedError {
    const name = this.#failed?.get(error)
    const what = name ? `${name} failed` : 'A promise was rejected'
    const origin = !name && error instanceof Error ? framesOf(error.stack).join('\n') : undefined
    return new UnawaitedError(`${what}, and nothing awaited it: ${messageOf(error)}`, afterMs, origin)
  }
}
