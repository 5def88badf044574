import type { Clock } from '../../base/clock.js'
import { messageOf } from '../../base/errors.js'
import type { TransientMap } from '../../base/transient.js'
import { describeDuration } from '../../journal/sentences.js'
import type { Pass } from '../pass/pass.js'
import { writeProgress } from '../status/status.js'

/** A pass counts as long from here. It is reported again each time that its age has grown fourfold. */
export const longPassMs = 15_000

/** Says of a pass that runs long what it waits on: in the log, and in its condition. One timer serves all passes. */
export class SlowPasses {
  readonly #clock: Clock
  readonly #passes: TransientMap<string, Pass>
  readonly #nextReport = new WeakMap<Pass, number>()
  #timer: { readonly at: number; readonly cancel: () => void } | undefined

  constructor(clock: Clock, passes: TransientMap<string, Pass>) {
    this.#clock = clock
    this.#passes = passes
  }

  noteStart(pass: Pass): void {
    this.#checkAt(pass.began + longPassMs)
  }

  stop(): void {
    this.#timer?.cancel()
    this.#timer = undefined
  }

  #checkAt(at: number): void {
    if (this.#timer && this.#timer.at <= at) return
    this.stop()
    this.#timer = { at, cancel: this.#clock.startTimer(Math.max(0, at - this.#clock.now()), () => this.#check()) }
  }

  #check(): void {
    this.#timer = undefined
    for (const pass of this.#passes.values()) {
      const ageMs = this.#clock.now() - pass.began
      let dueMs = this.#nextReport.get(pass) ?? longPassMs
      if (ageMs >= dueMs) {
        while (dueMs <= ageMs) dueMs *= 4
        this.#nextReport.set(pass, dueMs)
        report(pass, ageMs)
      }
      this.#checkAt(pass.began + dueMs)
    }
  }
}

function report(pass: Pass, ageMs: number): void {
  const { log } = pass.reporter
  const message = `The pass has run for ${describeDuration(ageMs)}, and waits on ${pass.waitingOn}`
  // An author who has reported progress expects it to take time, and has said more than this could.
  log[pass.hasReported ? 'info' : 'warn'](message)
  if (pass.hasReported || !pass.isAdmitted) return
  writeProgress(pass, message).catch((error: unknown) =>
    log.debug(`The pass's progress could not be written to status: ${messageOf(error)}`),
  )
}
