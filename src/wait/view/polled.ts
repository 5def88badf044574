/** The answer to a request that has no watch. It is asked again only when someone looks, so it needs no timer. */
export class Polled<T> {
  readonly #load: () => Promise<T>
  readonly #onChange: () => void
  #askedAt = -Infinity
  #busy = false
  /** The last answer. It outlives a later error. */
  answer: { readonly value: T } | undefined
  error: unknown

  constructor(load: () => Promise<T>, onChange: () => void) {
    this.#load = load
    this.#onChange = onChange
  }

  /** Asks in the background if there is no answer yet, or the last is older than this. */
  refresh(maxAgeMs = Infinity): this {
    const limitMs = this.error ? Math.min(maxAgeMs, pollMs) : maxAgeMs
    if (!this.#busy && performance.now() - this.#askedAt >= limitMs) void this.#ask()
    return this
  }

  async #ask(): Promise<void> {
    this.#busy = true
    try {
      this.answer = { value: await this.#load() }
      this.error = undefined
    } catch (error) {
      this.error = error
    }
    this.#busy = false
    this.#askedAt = performance.now()
    this.#onChange()
  }
}

export const pollMs = 2000
