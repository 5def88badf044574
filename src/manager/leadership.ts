import { setMaxListeners } from 'node:events'
import { onAbort, pause, untilAborted } from '../client/waiting.js'
import type { Task } from '../controller/operator.js'
import type { Runner } from '../controller/runner.js'
import type { Runtime } from '../controller/runtime.js'
import { withFields } from '../controller/telemetry.js'
import { runTask } from './tasks.js'

/** The work that only a leader does. A term's work has ended before the next term's begins. */
export class Leadership {
  readonly #runners: readonly Runner[]
  readonly #tasks: readonly Task[]
  readonly #runtime: Runtime
  /** Aborts at shutdown: start nothing more. */
  readonly #stopping = new AbortController()
  /** Aborts when the grace period is over: end what is still running. */
  readonly #overdue = new AbortController()
  readonly #taskRuns = new Map<Task, Promise<void>>()
  #terms: Promise<void> = Promise.resolve()

  constructor(runners: readonly Runner[], tasks: readonly Task[], runtime: Runtime) {
    this.#runners = runners
    this.#tasks = tasks
    this.#runtime = runtime
  }

  /** Leads until `lost` aborts or `stop` is called. */
  begin(lost?: AbortSignal): void {
    this.#terms = this.#terms.then(() => this.#lead(lost))
  }

  /** Lets passes in progress finish, and aborts those that take longer than the grace period. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping.abort(new Error('The operator is stopping'))
    const timer = setTimeout(() => this.#overdue.abort(new Error('The grace period for shutdown is over')), graceMs)
    await this.#terms
    await untilAborted(
      Promise.all([...this.#taskRuns.values(), this.#runtime.events.flush()]),
      this.#overdue.signal,
    ).catch(() => {})
    clearTimeout(timer)
  }

  async #lead(lost: AbortSignal | undefined): Promise<void> {
    if (lost?.aborted || this.#stopping.signal.aborted) return
    const [winding, ended] = [new AbortController(), new AbortController()]
    setMaxListeners(0, winding.signal, ended.signal)
    const follow = (signal: AbortSignal | undefined, ...followers: AbortController[]): (() => void) =>
      onAbort(signal, () => {
        for (const follower of followers) follower.abort(signal?.reason)
      })
    const stops = [
      follow(lost, winding, ended),
      follow(this.#stopping.signal, winding),
      follow(this.#overdue.signal, ended),
    ]

    for (const runner of this.#runners) runner.lead(ended.signal)
    for (const task of this.#tasks) this.#startTask(task, winding.signal)
    while (!winding.signal.aborted) await pause(2 ** 30, winding.signal)
    await Promise.all(this.#runners.map((runner) => runner.drain()))
    ended.abort(winding.signal.reason)
    for (const stop of stops) stop()
  }

  /** A run from an earlier term that ignores its signal holds back only its own task. */
  #startTask(task: Task, signal: AbortSignal): void {
    const { clusters, log, metrics, namespace, dryRun, operatorName } = this.#runtime
    const client = clusters.local.client.with({ signal, namespace, fieldManager: `${operatorName}.${task.name}` })
    const context = {
      client,
      signal,
      log: withFields(log, { task: task.name }),
      metrics,
      operatorNamespace: namespace,
      dryRun,
    }
    this.#taskRuns.set(
      task,
      (this.#taskRuns.get(task) ?? Promise.resolve()).then(() => runTask(task, context)),
    )
  }
}
