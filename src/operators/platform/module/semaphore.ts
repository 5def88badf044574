/** Lets a limited number of holders in, first come first served. */
export class Semaphore {
  readonly #limit: number
  readonly #waiting = new Set<() => void>()
  #held = 0

  constructor(limit: number) {
    this.#limit = limit
  }

  get idle(): boolean {
    return this.#held === 0
  }

  async hold<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted()
    if (this.#held < this.#limit) this.#held++
    else await this.#turn(signal)
    try {
      return await work()
    } finally {
      const [next] = this.#waiting
      if (next) next()
      else this.#held--
    }
  }

  #turn(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(leave)
        signal.removeEventListener('abort', leave)
        if (signal.aborted) reject(signal.reason)
        else resolve()
      }
      this.#waiting.add(leave)
      signal.addEventListener('abort', leave)
    })
  }
}
