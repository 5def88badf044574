import { Aborter, onAbort } from '../../base/abort.js'
import { TransientMap } from '../../base/transient.js'
import type { IgnoredWakeUps } from '../../journal/records.js'
import { type KubeObject, keyOf } from '../../kinds/object.js'
import type { ActiveController } from '../active-controller.js'
import type { PassResult } from '../pass/failure.js'
import { Pass } from '../pass/pass.js'
import { runPass } from '../pass/run-pass.js'
import { causeOf } from '../recording/causes.js'
import { watchOutsideCalls } from '../recording/outside-calls.js'
import { SlowPasses } from '../recording/slow-passes.js'
import { reportLoop } from '../recording/write-loops.js'
import { hasFinalizer } from '../root/finalizer.js'
import { Withdrawn } from '../root/withdrawn.js'
import { ControllerShare } from '../sharding/controller-share.js'
import { ObjectState } from '../state/object-state.js'
import { Dependencies } from '../watches/dependencies.js'
import type { ChangeReason, WakeReason } from '../watches/wake-reason.js'
import { listenForWakeUps } from '../watches/wake-ups.js'
import { type ControllerMetrics, controllerMetrics } from './controller-metrics.js'
import { priorityAtStart, priorityOf } from './priority.js'
import { Priority, type Request, WorkQueue } from './queue.js'
import { SchedulerView } from './scheduler-view.js'
import type { Stragglers } from './stragglers.js'

/** An object that is gone cannot show a condition, so its cleanup is not tried for ever. */
const maxFailuresWhenGone = 10
const followUp: WakeReason = { type: 'follow-up' }

/** Decides when each of a controller's objects gets a pass, for as long as this replica leads. */
export class Scheduler {
  readonly shard: ControllerShare | undefined
  readonly view: SchedulerView
  readonly #controller: ActiveController
  readonly #queue: WorkQueue<WakeReason>
  readonly #metrics: ControllerMetrics
  readonly #states = new Map<string, ObjectState>()
  readonly #passes = new TransientMap<string, Pass>()
  readonly #stragglers: Stragglers
  readonly #slowPasses: SlowPasses
  readonly #stopListening: () => void

  constructor(controller: Omit<ActiveController, 'dependencies' | 'shard' | 'aborter'>, stragglers: Stragglers) {
    const wake = (key: string, reason: WakeReason): void => this.#wake(key, reason)
    const reconnected = (keys: Iterable<string> = this.#states.keys()): void => this.#endOutage(keys)
    const share = controller.sharded ? controller.runtime.share : undefined
    this.shard =
      share &&
      new ControllerShare(share, controller, {
        onArrived: (objects) => this.#start(objects),
        onLeft: (hasLeft) => this.#forget(hasLeft),
      })
    const aborter = new Aborter()
    onAbort(controller.signal, () => aborter.abort(controller.signal.reason))
    this.#controller = { ...controller, aborter, shard: this.shard, dependencies: new Dependencies(wake, reconnected) }
    this.#stragglers = stragglers
    this.#slowPasses = new SlowPasses(controller.runtime.clock, this.#passes)
    watchOutsideCalls()
    this.#metrics = controllerMetrics(this.#controller, () => this.#queue)
    this.#queue = new WorkQueue({
      concurrency: controller.concurrency,
      stepAsideAfterMs: controller.stepAsideAfter,
      clock: controller.runtime.clock,
      work: (key, request) => this.#work(key, request),
      onAdd: () => this.#metrics.added(),
    })
    this.view = new SchedulerView({
      controller: this.#controller,
      queue: this.#queue,
      states: this.#states,
      passes: this.#passes,
      stragglers,
    })
    if (this.shard) this.shard.start()
    else this.#start(controller.sources.root.list())
    this.#stopListening = listenForWakeUps(this.#controller, {
      wake,
      reconnected,
      filtered: (reason) => this.#noteIgnored(reason.key, 'filtered', reason),
      gone: (lastKnown, reason) => this.#gone(lastKnown, reason),
    })
  }

  /** Starts no more passes, and resolves when those in progress are over. The controller's signal cuts them short. */
  async drain(): Promise<void> {
    await this.#queue.close()
    await this.shard?.stop()
    // Until now a pass could still be interrupted by a pause, or be waiting for a change.
    this.#stopListening()
    this.#controller.dependencies.clear()
    this.#slowPasses.stop()
    this.#metrics.stop()
  }

  trigger(key: string): void {
    this.#wake(key, { type: 'trigger' })
  }

  #start(objects: readonly KubeObject[]): void {
    for (const object of objects) {
      this.#queue.add(keyOf(object.metadata), priorityAtStart(object, this.#controller.condition), { type: 'start' })
    }
  }

  /** What is remembered of these objects would be out of date if they came back. */
  #forget(hasLeft: (key: string) => boolean): void {
    const { name, runtime, dependencies } = this.#controller
    this.#queue.forget(hasLeft)
    for (const key of [...this.#states.keys()].filter(hasLeft)) {
      this.#states.delete(key)
      dependencies.forget(key)
      runtime.journal?.retire(name, key)
    }
  }

  #wake(key: string, reason: WakeReason): void {
    const pass = this.#passes.get(key)
    const state = this.#states.get(key)
    if (pass) pass.interrupt(reason)
    else if (this.shard?.admits(key) === false) return
    else if (state) this.#enqueue(key, state, reason)
    else if (this.#controller.sources.root.get(key)) this.#queue.add(key, priorityOf(reason), reason)
  }

  #enqueue(key: string, { echoes, loops }: ObjectState, reason: WakeReason): void {
    const now = this.#controller.runtime.clock.now()
    if (echoes.ignores(reason)) {
      echoes.noteIgnored(now)
      return
    }
    const slowedMs = loops.delayFor(loops.classify(reason, echoes), now)
    if (reason.type === 'change' && reason.version === undefined) echoes.forget()
    if (slowedMs > 0) this.#noteIgnored(key, 'slowed', reason)
    if (slowedMs > 0) this.#queue.defer(key, slowedMs, reason)
    else this.#queue.add(key, priorityOf(reason), reason)
  }

  #endOutage(keys: Iterable<string>): void {
    for (const key of keys) {
      if (this.#states.get(key)?.retries.endOutage()) this.#queue.add(key, Priority.due, { type: 'retry' })
    }
  }

  #gone(lastKnown: KubeObject, reason: ChangeReason): void {
    const { key, uid } = reason
    if (this.shard?.includes(key) === false) return
    // An object that went with the finalizer still on, before its first pass here, owes a cleanup too.
    if (!this.#states.has(key) && hasFinalizer(this.#controller, lastKnown) && !lastKnown.metadata.deletionTimestamp) {
      this.#stateOf(key, lastKnown).cleanup.owe()
    }
    const state = this.#states.get(key)
    if (state?.uid === uid) state.cleanup.remember(lastKnown)
    const pass = this.#passes.get(key)
    const seen = pass?.root.object.metadata
    if (seen?.uid === uid && !seen.deletionTimestamp && !state?.cleanup.isGone) {
      pass?.abort(new Withdrawn('The object is gone'))
    }
    this.#wake(key, reason)
  }

  async #work(key: string, { waitedMs, reasons, omitted }: Request<WakeReason>): Promise<void> {
    const { clock } = this.#controller.runtime
    if (this.shard?.admits(key) === false) return
    // The author's function outlived its pass. A second one beside it would break "one pass per object at a time".
    const straggler = this.#stragglers.get(key)
    if (straggler) {
      this.#noteIgnored(key, 'still-running', reasons.at(-1))
      void straggler.settled.then(() => {
        for (const reason of reasons) this.#queue.add(key, Priority.due, reason)
      })
      return
    }
    const state = this.#nextState(key)
    if (!state) return
    const pass = new Pass(this.#controller, state.cleanup.lastKnown, state, {
      stepAside: () => this.#queue.stepAside(key),
      followUp: () => this.#passes.has(key) || this.#queue.add(key, Priority.due, followUp),
    })
    const { began } = pass
    const vacate = this.shard?.occupy(key, (reason) => pass.abort(reason))
    const { recorder, trace } = pass.reporter
    recorder?.begin(reasons, omitted)
    const wakes = reasons.map((reason) => ({ reason, class: state.loops.classify(reason, state.echoes) }))
    this.#metrics.started(waitedMs)
    this.#passes.set(key, pass)
    this.#slowPasses.noteStart(pass)
    const result = await (trace ? trace.run(() => runPass(pass)) : runPass(pass))
    this.#passes.delete(key)
    vacate?.(pass.invocation.running)
    pass.end(result.result === 'completed')
    this.#metrics.finished(result, clock.now() - began)
    if (pass.invocation.running) this.#stragglers.add(key, pass, pass.invocation.running)
    const looping = state.loops.notePass(wakes, pass.writes.targets, began, clock.now())
    if (looping) {
      reportLoop(pass, looping, reasons)
      this.#metrics.looped()
    }
    this.#planNext(pass, result)
    recorder?.end(
      { startedAt: this.view.wallTimeOf(began), queuedMs: waitedMs, tookMs: clock.now() - began },
      this.view.nextWake(key),
    )
  }

  /** Whose pass it is. The cleanup after an object that is gone comes before the first pass of a successor with its name. */
  #nextState(key: string): ObjectState | undefined {
    const object = this.#controller.sources.root.get(key)
    const known = this.#states.get(key)
    if (known && known.uid !== object?.metadata.uid) {
      const { cleanup, retries } = known
      const givesUp = cleanup.isGone && (object !== undefined || retries.failures >= maxFailuresWhenGone)
      if (cleanup.isOwed && !givesUp) {
        if (!cleanup.isGone) retries.reset()
        cleanup.notePresence(false)
        return known
      }
      if (cleanup.isOwed)
        this.#controller.log.error('Gave up cleaning up after an object that is gone', { object: key })
      this.#states.delete(key)
      this.#controller.dependencies.forget(key)
      if (!object) this.#controller.runtime.journal?.retire(this.#controller.name, key)
    }
    if (!object) return undefined
    const state = this.#stateOf(key, object)
    state.retries.noteGeneration(object.metadata.generation)
    state.cleanup.remember(object)
    state.cleanup.notePresence(true)
    return state
  }

  #stateOf(key: string, object: KubeObject): ObjectState {
    const state = this.#states.get(key) ?? new ObjectState(object)
    this.#states.set(key, state)
    return state
  }

  #planNext({ root, reads }: Pass, { result, recheckMs, inOutage = false, awaitedWrites = '' }: PassResult): void {
    const { key, state } = root
    const { retries, cleanup, missingAwaits } = state
    cleanup.remember(root.latest() ?? cleanup.lastKnown)
    if (result === 'completed') {
      retries.reset()
      if (recheckMs !== undefined) this.#queue.addAfter(key, recheckMs, { type: 'timer' })
      if (missingAwaits.hasUnreported) this.#queue.add(key, Priority.due, followUp)
    } else this.#queue.addAfter(key, retries.noteFailure(inOutage), { type: 'retry' })
    if (retries.needsFollowUp(awaitedWrites)) this.#enqueue(key, state, followUp)
    if (cleanup.isGone && (!cleanup.isOwed || this.#controller.sources.root.get(key))) {
      this.#queue.add(key, Priority.fresh, followUp)
    }
    for (const reason of reads.wakeUps) this.#wake(key, reason)
  }

  #noteIgnored(key: string, why: IgnoredWakeUps['reason'], reason?: WakeReason): void {
    const { name, runtime } = this.#controller
    if (runtime.journal?.maxBytes)
      runtime.journal.ignore(name, key, why, runtime.clock.wallTime(), reason && causeOf(reason))
  }
}
