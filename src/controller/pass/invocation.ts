import { type Signal, untilAborted } from '../../base/abort.js'
import { startTimer } from '../../base/clock.js'
import { messageOf } from '../../base/errors.js'
import type { ActiveController } from '../active-controller.js'
import { Withdrawn } from '../root/withdrawn.js'
import { type MissingAwaits, UnawaitedError } from '../state/missing-awaits.js'
import { Calls } from './calls.js'
import type { ReadSet } from './read-set.js'
import type { Reporter } from './reporter.js'

/** What a pass asks of the scheduler. */
export interface Turn {
  /** Frees the worker while the pass only waits. */
  stepAside(): void
  /** Gives the object another pass, unless one is in progress. */
  followUp(): void
}

export interface InvocationOptions {
  readonly controller: ActiveController
  readonly signal: Signal
  readonly reporter: Reporter
  readonly reads: ReadSet
  readonly missingAwaits: MissingAwaits
  readonly turn: Turn
  extendDeadline(ms: number): void
  abort(reason: Error): void
}

/** How long a prune waits for a call whose `await` is missing. */
const holdBackMs = 1000
/** For the checks and deletions that follow a wait. They are not the author's work, so they do not use up its deadline. */
const afterWaitMs = 30_000
/** How long a function whose callback threw has to obey its signal, as the process ends. */
const writeOffMs = 1000

/** One call of the author's `reconcile` or `cleanup`, whose result is trusted only if it left no work behind. */
export class Invocation {
  readonly calls: Calls
  readonly #options: InvocationOptions
  #running: Promise<unknown> | undefined
  #noteEnd: (() => void) | undefined
  #returnedAt: number | undefined
  #endWait: (() => void) | undefined

  constructor(options: InvocationOptions) {
    this.#options = options
    this.calls = new Calls(options.controller.runtime.clock, {
      onMissingAwait: (error) => this.#noteMissingAwait(error),
      onStrayRejection: (error) => this.#logRejection(error),
      onException: (error, isRunning) => this.#noteException(error, isRunning),
      onWriteOff: () => this.#writeOff(),
    })
  }

  /** Resolves when the function ends. It is set after the pass only if the function ignored its signal. */
  get running(): Promise<unknown> | undefined {
    return this.#running
  }

  /** Runs the function until it and the calls that it began have settled, or the pass is aborted. */
  async run<T>(work: () => T | Promise<T>): Promise<T> {
    const { controller, signal, missingAwaits } = this.#options
    // After a freeze, this aborts the pass before any timer would.
    controller.shard?.share.isWorking()
    this.assertSound()
    const running = this.calls.run(work)
    this.#running = new Promise<void>((resolve) => {
      // V8 puts a function that is assigned straight to a field in the old generation, where it keeps the pass alive.
      const noteEnd = (): void => {
        this.#running = undefined
        resolve()
      }
      this.#noteEnd = noteEnd
      running.then(noteEnd, noteEnd)
    })
    const result = await untilAborted(running, signal)
    this.#returnedAt = controller.runtime.clock.now()
    if (missingAwaits.latenessMs !== undefined) await this.#awaitLateCalls(missingAwaits.latenessMs)
    return result
  }

  /** Throws if the pass was aborted, or if an `await` has turned out to be missing. */
  assertSound(): void {
    this.#options.signal.throwIfAborted()
    this.#options.missingAwaits.throwIfAny()
    this.calls.assertNoRejection()
  }

  /** Before a prune: gives a call whose `await` is missing the time to show, since it may be the one that keeps a child. */
  async holdBack(): Promise<void> {
    await this.#wait(holdBackMs)
    // This prune is itself a call, and may be inside the function that a port-forward waits for.
    if (this.#returnedAt === undefined) await this.calls.settled(['prune', 'portForward'])
    this.assertSound()
  }

  /** Without this, an object whose every pass makes a late call would be Ready between one and the next. */
  async #awaitLateCalls(latenessMs: number): Promise<void> {
    const { controller, reads, missingAwaits } = this.#options
    const waitMs = Math.min(2 * latenessMs + holdBackMs, controller.timeout / 2)
    // A long wait must not keep a new spec from its pass.
    const wasCutShort = await this.#wait(waitMs, waitMs > 2 * holdBackMs ? reads.changed() : undefined)
    this.assertSound()
    if (wasCutShort) throw new Withdrawn('Something changed while the pass waited for late calls')
    missingAwaits.noteCleanPass()
  }

  /** Waits until `ms` after the function returned, or for `ms` if it has not. True if something cut that short. */
  async #wait(ms: number, cut?: Promise<void>): Promise<boolean> {
    const { controller, signal, missingAwaits, turn } = this.#options
    const { clock } = controller.runtime
    const leftMs = ms - (this.#returnedAt === undefined ? 0 : clock.now() - this.#returnedAt)
    if (leftMs <= 0 || missingAwaits.hasUnreported) return false
    if (this.#returnedAt !== undefined) turn.stepAside()
    this.#options.extendDeadline(leftMs + (this.#returnedAt === undefined ? 0 : afterWaitMs))
    let cancel: (() => void) | undefined
    const over = new Promise<boolean>((resolve) => {
      cancel = clock.startTimer(leftMs, () => resolve(false))
      this.#endWait = () => resolve(true)
      void cut?.then(this.#endWait)
    })
    return untilAborted(over, signal).finally(cancel)
  }

  #noteMissingAwait(error: UnawaitedError): void {
    const { controller, reporter, missingAwaits, turn } = this.#options
    // What a pass started may live on, as a connection pool does, and is not this object's concern for ever.
    if (error.afterMs > controller.timeout) {
      reporter.log.error(error.message)
      return
    }
    // A later pass writes the message, and may not have read the same Secrets.
    missingAwaits.note(new UnawaitedError(reporter.redactor.text(error.message), error.afterMs, error.origin))
    this.#endWait?.()
    turn.followUp()
  }

  #noteException(error: UnawaitedError, isRunning: boolean): void {
    const { reporter, abort } = this.#options
    reporter.log.error(error.message, { stack: error.origin })
    if (isRunning) abort(error)
  }

  /** A function that waits for the callback that threw will never end, and must not keep the Lease from being released. */
  #writeOff(): void {
    startTimer(writeOffMs, () => void this.calls.settled().then(this.#noteEnd))
  }

  #logRejection(error: unknown): void {
    const { reporter, signal } = this.#options
    const isKnown = error instanceof UnawaitedError || signal.aborted
    reporter.log[isKnown ? 'debug' : 'error'](`A promise was rejected and nobody awaited it: ${messageOf(error)}`)
  }
}
