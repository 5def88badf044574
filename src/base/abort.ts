import { setMaxListeners } from 'node:events'
import { Cell } from './transient.js'

/** What the runtime's own code needs of an `AbortSignal`. */
export interface Signal {
  readonly aborted: boolean
  readonly reason: unknown
  throwIfAborted(): void
  addEventListener(type: 'abort', listener: () => void, options: { once: true }): void
  removeEventListener(type: 'abort', listener: () => void): void
}

/**
 * An `AbortController` and its signal in one, for what is made with every pass or request. Node's own are slow to make
 * and to listen to, so one is made only for whoever asks. A listener must not throw.
 */
export class Aborter implements Signal {
  readonly #listeners = new Set<() => void>()
  #aborted = false
  #reason: unknown
  #real: AbortController | undefined

  get aborted(): boolean {
    return this.#aborted
  }

  get reason(): unknown {
    return this.#reason
  }

  /** A real signal that follows this one. Any number may listen to it. */
  get signal(): AbortSignal {
    if (!this.#real) {
      this.#real = new AbortController()
      setMaxListeners(0, this.#real.signal)
      if (this.#aborted) this.#real.abort(this.#reason)
    }
    return this.#real.signal
  }

  abort(reason: unknown): void {
    if (this.#aborted) return
    this.#aborted = true
    this.#reason = reason
    this.#real?.abort(reason)
    for (const listener of this.#listeners) listener()
    this.#listeners.clear()
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason
  }

  addEventListener(_type: 'abort', listener: () => void): void {
    this.#listeners.add(listener)
  }

  removeEventListener(_type: 'abort', listener: () => void): void {
    this.#listeners.delete(listener)
  }
}

/** Calls `listener` when the signal aborts, at once if it has. Returns the way to stop listening. */
export function onAbort(signal: Signal | undefined, listener: () => void): () => void {
  const cell = new Cell(listener)
  const tell = (): void => cell.value?.()
  if (signal?.aborted) listener()
  else signal?.addEventListener('abort', tell, { once: true })
  return () => {
    cell.value = undefined
    signal?.removeEventListener('abort', tell)
  }
}

/** Settles as `work` does, or rejects with the signal's reason. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: Signal | undefined): Promise<T> {
  if (!signal) return work
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason))
    work.then(resolve, reject)
    work.then(stopListening, stopListening)
  })
}

/**
 * Runs `work` with a signal that aborts when either given one does. `AbortSignal.any` would do, but on Node 20 it
 * leaks a little for each use of a long-lived signal.
 */
export async function withEitherSignal<T>(
  first: AbortSignal | undefined,
  second: AbortSignal | undefined,
  work: (signal: AbortSignal | undefined) => Promise<T>,
): Promise<T> {
  if (!first || !second || first === second) return work(first ?? second)
  const either = new AbortController()
  const stops = [first, second].map((signal) => onAbort(signal, () => either.abort(signal.reason)))
  try {
    return await work(either.signal)
  } finally {
    for (const stop of stops) stop()
  }
}
