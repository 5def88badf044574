import type { Informer } from '../cache/informer.js'
import { messageOf } from '../client/errors.js'
import type { Controller } from './declaration.js'
import { controllerId } from './operator.js'
import type { Runtime } from './runtime.js'
import { Scheduler } from './scheduler.js'
import { Sources } from './sources.js'
import { Stragglers } from './stragglers.js'
import { type Logger, withFields } from './telemetry.js'

/** How long an author's function may ignore its signal before only a restart is taken to help. */
const stuckAfterMs = 60_000

/** One controller in a running operator. Its watches run from the start; its passes only while this replica leads. */
export class Runner {
  readonly controller: Controller
  readonly #id: string
  readonly #runtime: Runtime
  readonly #log: Logger
  readonly #sources: Sources
  readonly #stragglers = new Stragglers()
  readonly #reported = new Map<Informer, string>()
  #leading: AbortSignal | undefined
  #scheduler: Scheduler | undefined

  constructor(controller: Controller, runtime: Runtime) {
    this.controller = controller
    this.#id = controllerId(runtime.operatorName, controller)
    this.#runtime = runtime
    this.#log = withFields(runtime.log, { controller: controller.name })
    this.#sources = new Sources(controller, this.#id, runtime, (informer, optional) => {
      this.#report(informer, optional)
      this.#startIfAble()
    })
  }

  /** Runs passes, from when the watches have synced until `drain`. The signal aborts those in progress. */
  lead(signal: AbortSignal): void {
    this.#leading = signal
    this.#startIfAble()
  }

  async drain(): Promise<void> {
    const scheduler = this.#scheduler
    this.#leading = undefined
    this.#scheduler = undefined
    await scheduler?.drain()
  }

  close(): void {
    this.#sources.close()
  }

  /** Why it cannot do all its work now. */
  unready(): string[] {
    return this.#sources.problems()
  }

  /** What only a restart can mend. */
  unhealthy(): string[] {
    return this.#stragglers
      .olderThan(stuckAfterMs)
      .map((key) => `the pass for ${key} ignores its signal and will not end`)
  }

  #startIfAble(): void {
    const signal = this.#leading
    if (!signal || this.#scheduler || !this.#sources.startable) return
    const term = {
      controller: this.controller,
      id: this.#id,
      runtime: this.#runtime,
      sources: this.#sources,
      log: this.#log,
      signal,
    }
    this.#log.info('Controller started')
    this.#scheduler = new Scheduler(term, this.#stragglers)
  }

  /** Says each problem once, and says when it is over. */
  #report(informer: Informer, optional: boolean): void {
    const problem = informer.error ? messageOf(informer.error) : ''
    if (problem === (this.#reported.get(informer) ?? '')) return
    this.#reported.set(informer, problem)
    if (!problem) this.#log.info(`Watching ${informer.title}`)
    else
      this.#log[optional && informer.state === 'absent' ? 'info' : 'warn'](`Cannot watch ${informer.title}: ${problem}`)
  }
}
