import { Aborter, onAbort } from '../../base/abort.js'
import type { Cache } from '../../cache/cache.js'
import type { Client } from '../../client/client.js'
import type { ClientScope } from '../../client/requests.js'
import { type KubeObject, keyOf } from '../../kinds/object.js'
import type { ActiveController } from '../active-controller.js'
import type { KubeconfigRef } from '../api/context.js'
import type { ChildWriter } from '../children/child-writer.js'
import { Kept } from '../children/kept.js'
import type { ClusterHandle } from '../clusters/cluster-handle.js'
import { RootObject } from '../root/root-object.js'
import { Withdrawn } from '../root/withdrawn.js'
import { bucketOf } from '../sharding/buckets.js'
import type { ObjectState } from '../state/object-state.js'
import type { StatusWriter } from '../status/status.js'
import type { WakeReason } from '../watches/wake-reason.js'
import { Invocation, type Turn } from './invocation.js'
import { ReadSet } from './read-set.js'
import { type Reporter, reporterFor } from './reporter.js'
import { WriteSet } from './write-set.js'

/**
 * One pass over one object: it puts the parts together, and ends them together. The code that reads, keeps children or
 * writes status sees only the parts that `Reader`, `ChildWriter` or `StatusWriter` name.
 */
export class Pass implements ChildWriter, StatusWriter {
  readonly controller: ActiveController
  readonly root: RootObject
  readonly local: ClusterHandle
  readonly statusClient: Client
  readonly reads: ReadSet
  readonly writes: WriteSet
  readonly kept = new Kept()
  readonly reporter: Reporter
  readonly invocation: Invocation
  /** On the controllers' clock. */
  readonly began: number
  /** It has written its condition, or is about to. */
  hasReported = false
  /** For what every pass does. Asking for `signal` makes a real one, which costs more. */
  readonly aborter = new Aborter()
  readonly #scope: ClientScope
  readonly #releases: (() => void)[] = []
  #deadline: number
  #cancelDeadline: (() => void) | undefined
  #stage: 'at the gate' | 'admitted' | 'ended' = 'at the gate'

  constructor(controller: ActiveController, object: KubeObject, state: ObjectState, turn: Turn) {
    const { runtime, dependencies, timeout } = controller
    const { apiVersion, kind, metadata } = object
    const assertOpen = (): void => this.#assertOpen()
    const reporter = reporterFor(controller, object)
    const reads = new ReadSet(keyOf(metadata), dependencies, state.echoes, assertOpen)
    this.controller = controller
    this.reporter = reporter
    this.reads = reads
    this.writes = new WriteSet(object, reads, state.echoes)
    this.invocation = new Invocation({
      controller,
      signal: this.aborter,
      reporter,
      reads,
      missingAwaits: state.missingAwaits,
      turn,
      extendDeadline: (ms) => this.#extendDeadline(ms),
      abort: (reason) => this.abort(reason),
    })
    const bucket = controller.shard && bucketOf(keyOf(metadata))
    this.#scope = {
      namespace: metadata.namespace ?? runtime.namespace,
      fieldManager: controller.id,
      subject: { apiVersion, kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid, bucket },
      beforeWrite: assertOpen,
      afterWrite: (write) => {
        if (write.result === 'stored') reporter.redactor.notice(write.object)
        if (write.result === 'unknown' && write.mayComeLate && bucket !== undefined)
          controller.shard?.share.noteUnansweredWrite(bucket)
        this.writes.noteAnswer(write)
      },
      aroundRequest: reporter.trace?.aroundRequest,
      afterAttempt: reporter.recorder && ((attempt) => reporter.recorder?.wrote(attempt)),
    }
    this.local = this.handleOn(runtime.clusters.local)
    this.statusClient = runtime.clusters.local.client.with({ aborter: controller.aborter, ...this.#scope })
    this.root = new RootObject(controller, object, state, this.local, reads)
    this.began = runtime.clock.now()
    this.#deadline = this.began
    this.#extendDeadline(timeout)
    this.onEnd(() => this.#cancelDeadline?.())
    this.onEnd(onAbort(controller.aborter, () => this.abort(new Withdrawn('This replica has stopped leading'))))
    state.echoes.beginPass()
  }

  get signal(): AbortSignal {
    return this.aborter.signal
  }

  /** It is past the gate, so it may act. */
  get isAdmitted(): boolean {
    return this.#stage === 'admitted'
  }

  /** What keeps it from ending, in words. */
  get waitingOn(): string {
    const { invocation, reporter } = this
    return invocation.running
      ? reporter.redactor.text(invocation.calls.waitingOn)
      : "the runtime's own reads and writes"
  }

  admit(): void {
    this.#stage = 'admitted'
  }

  abort(reason: Error): void {
    this.invocation.calls.abandon()
    this.aborter.abort(reason)
  }

  /** Takes a wake-up that arrives during the pass. If the object must now be left alone, the pass is aborted. */
  interrupt(reason: WakeReason): void {
    this.reads.noteWakeUp(reason)
    const latest = this.root.latest()
    if (this.isAdmitted && !this.aborter.aborted && latest && this.root.holdOn(latest)) {
      this.abort(new Withdrawn('The object was paused or handed over'))
    }
  }

  handleOn(cache: Cache, kubeconfig?: KubeconfigRef): ClusterHandle {
    return { cache, kubeconfig, client: cache.client.with({ aborter: this.aborter, ...this.#scope }) }
  }

  onEnd(release: () => void): void {
    if (this.#stage === 'ended') release()
    else this.#releases.push(release)
  }

  end(completed: boolean): void {
    this.#stage = 'ended'
    for (const release of this.#releases) release()
    this.reads.close(completed)
  }

  #extendDeadline(ms: number): void {
    const { runtime, timeout } = this.controller
    this.#cancelDeadline?.()
    this.#deadline += ms
    this.#cancelDeadline = runtime.clock.startTimer(Math.max(0, this.#deadline - runtime.clock.now()), () =>
      this.abort(new Error(`The pass exceeded its deadline of ${timeout / 1000} s`)),
    )
  }

  #assertOpen(): void {
    if (this.#stage === 'ended') {
      throw this.invocation.calls.refusal('a write of the client') ?? new Withdrawn('The pass is over')
    }
    this.controller.signal.throwIfAborted()
  }
}
