import type { TransientMap } from '../../base/transient.js'
import type { IgnoredWakeUps, NextWake, RunningPass } from '../../journal/records.js'
import type { ActiveController } from '../active-controller.js'
import type { Pass } from '../pass/pass.js'
import type { ObjectState } from '../state/object-state.js'
import type { Input } from '../watches/dependencies.js'
import type { WakeReason } from '../watches/wake-reason.js'
import type { WorkQueue } from './queue.js'
import type { Stragglers } from './stragglers.js'

/** What a controller is doing about one object right now. Times are milliseconds since 1970. */
export interface Activity {
  readonly running?: RunningPass | undefined
  readonly queuedSince?: number | undefined
  readonly next?: NextWake | undefined
  /** Passes in a row that threw. */
  readonly failures: number
}

interface Parts {
  readonly controller: ActiveController
  readonly queue: WorkQueue<WakeReason>
  readonly states: ReadonlyMap<string, ObjectState>
  readonly passes: TransientMap<string, Pass>
  readonly stragglers: Stragglers
}

const plannedAs: Partial<Record<WakeReason['type'], NextWake['reason']>> = {
  'follow-up': 'follow-up',
  timer: 'recheck',
  retry: 'retry',
}

/** Tells what a scheduler is doing, for tests, the journal and the debug address. It changes nothing. */
export class SchedulerView {
  readonly #parts: Parts

  constructor(parts: Parts) {
    this.#parts = parts
  }

  get turns(): number {
    return this.#parts.queue.turns
  }

  /** What is queued or running. With `retriesWithinMs`, also slowed passes, and retries with no longer a backoff. */
  busy(retriesWithinMs: number | undefined): string[] {
    return this.#parts.queue.pending.flatMap(({ key, state, delayMs = 0 }) => {
      if (state === 'active' || state === 'queued') return `a pass for ${key} is ${state}`
      if (retriesWithinMs === undefined) return []
      if (state === 'deferred') return `${key} is in a write loop`
      return delayMs <= retriesWithinMs && this.#parts.states.get(key)?.retries.failures
        ? `${key} is about to be retried`
        : []
    })
  }

  get load(): { readonly queued: number; readonly running: number } {
    return { queued: this.#parts.queue.depth, running: this.#parts.passes.size }
  }

  inputsOf(key: string): Input[] {
    return this.#parts.controller.dependencies.inputsOf(key)
  }

  activity(key: string): Activity {
    const failures = this.#parts.states.get(key)?.retries.failures ?? 0
    const pass = this.#parts.passes.get(key) ?? this.#parts.stragglers.get(key)?.pass
    if (pass) {
      const { id, recorder } = pass.reporter
      const running = {
        id,
        startedAt: this.wallTimeOf(pass.began),
        causes: recorder?.causes ?? [],
        waitingOn: pass.waitingOn,
      }
      return { failures, running }
    }
    const { queuedAt } = this.#parts.queue.standing(key)
    return queuedAt === undefined
      ? { failures, next: this.nextWake(key) }
      : { failures, queuedSince: this.wallTimeOf(queuedAt) }
  }

  /** The object's own writes that came back, and caused no pass. */
  echoesOf(key: string): IgnoredWakeUps[] {
    const { count = 0, at = 0 } = this.#parts.states.get(key)?.echoes.ignored ?? {}
    return count > 0 ? [{ reason: 'echo', count, lastAt: this.wallTimeOf(at) }] : []
  }

  nextWake(key: string): NextWake | undefined {
    const { queuedAt, dueAt, reasons } = this.#parts.queue.standing(key)
    if (queuedAt !== undefined) {
      return {
        reason: reasons.map(({ type }) => plannedAs[type]).find(Boolean) ?? 'change',
        at: this.wallTimeOf(queuedAt),
      }
    }
    if (dueAt === undefined || dueAt === Infinity) return undefined
    const timed = this.#parts.states.get(key)?.retries.failures ? 'retry' : 'recheck'
    return { reason: reasons.length > 0 ? 'loop' : timed, at: this.wallTimeOf(dueAt) }
  }

  /** A time of the controllers' monotonic clock, in milliseconds since 1970. */
  wallTimeOf(time: number): number {
    const { clock } = this.#parts.controller.runtime
    return Math.round(clock.wallTime() + time - clock.now())
  }
}
