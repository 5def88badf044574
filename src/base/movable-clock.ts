import type { Clock } from './clock.js'
import { TransientMap } from './transient.js'

interface Timer {
  readonly id: number
  readonly at: number
  readonly listener: () => void
  cancel: () => void
}

/** Runs as the clock beneath it does, and can also be moved ahead. */
export class MovableClock implements Clock {
  readonly #base: Clock
  readonly #timers = new TransientMap<number, Timer>()
  #lastId = 0
  #offset = 0

  constructor(base: Clock) {
    this.#base = base
  }

  now(): number {
    return this.#base.now() + this.#offset
  }

  wallTime(): number {
    return this.#base.wallTime() + this.#offset
  }

  startTimer(ms: number, listener: () => void): () => void {
    const timer: Timer = {
      id: ++this.#lastId,
      at: this.now() + ms,
      listener,
      cancel: this.#base.startTimer(ms, () => this.#fire(timer)),
    }
    this.#timers.set(timer.id, timer)
    return () => {
      timer.cancel()
      this.#timers.delete(timer.id)
    }
  }

  /** Moves ahead by `ms`, or only as far as the next timer, which then fires. Returns how far, and whether one did. */
  step(ms: number): { readonly movedMs: number; readonly fired: boolean } {
    let next: Timer | undefined
    for (const timer of this.#timers.values()) if (timer.at < (next?.at ?? Infinity)) next = timer
    // Whole milliseconds keep `wallTime` whole.
    const dueInMs = next ? Math.max(0, Math.ceil(next.at - this.now())) : Infinity
    const movedMs = Math.min(ms, dueInMs)
    this.#offset += movedMs
    for (const timer of this.#timers.values()) {
      timer.cancel()
      timer.cancel = this.#base.startTimer(Math.max(0, timer.at - this.now()), () => this.#fire(timer))
    }
    const fired = dueInMs <= ms
    if (next && fired) this.#fire(next)
    return { movedMs, fired }
  }

  #fire(timer: Timer): void {
    timer.cancel()
    this.#timers.delete(timer.id)
    timer.listener()
  }
}
