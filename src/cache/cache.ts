import type { Backoff } from '../base/backoff.js'
import { type Clock, systemClock } from '../base/clock.js'
import { deepFreeze } from '../base/json.js'
import type { Client } from '../client/client.js'
import type { Write } from '../client/requests.js'
import { type Kind, kindId, type WatchOptions } from '../kinds/kind.js'
import type { KubeObject } from '../kinds/object.js'
import { selectionId } from '../kinds/selector.js'
import { Informer } from './informer.js'
import { listWatchOf } from './list-watch.js'
import type { Partition } from './partition.js'

export interface CacheOptions {
  /** Told of faults that nobody waits on, such as a transform that throws. */
  readonly report: (problem: string) => void
  /** The pause between attempts to list or watch. */
  readonly backoff?: Backoff
  /** Default: the system's. */
  readonly clock?: Clock
}

/** An API server that was not restarted after a restore contradicts itself for good, which must not flood it. */
const shortestRewindGapMs = 10_000

/** The informers on one cluster. Equal selections share one, and it closes when nobody holds it. */
export class Cache {
  /** What is written through this client can be read from the informers at once. */
  readonly client: Client
  readonly #options: CacheOptions
  readonly #clock: Clock
  /** By kind and watched name, then by selection, so that a write visits only the informers that it can concern. */
  readonly #informers = new Map<string, Map<string, Informer>>()
  #rewoundAt = -Infinity

  constructor(client: Client, options: CacheOptions) {
    this.client = client.with({ afterWrite: (write) => this.#record(write) })
    this.#options = options
    this.#clock = options.clock ?? systemClock
  }

  /** Call `hold` on the result in the same tick, or it closes. With a partition, it holds only the wanted parts. */
  informer<T extends KubeObject>(kind: Kind<T>, requested: WatchOptions<T> = {}, partition?: Partition): Informer<T> {
    const options = kind.namespaced ? requested : { ...requested, namespace: undefined }
    const groupId = groupOf(kind, options.fields?.['metadata.name'])
    const { metadataOnly = false, keepManagedFields = false, quiet = false, transform, indexes } = options
    const id = [
      selectionId(options),
      metadataOnly,
      keepManagedFields,
      quiet,
      identity(transform),
      identity(indexes),
      identity(partition),
    ].join()
    const group = this.#informers.get(groupId) ?? new Map<string, Informer>()
    const existing = group.get(id)
    if (existing) return existing as unknown as Informer<T>

    const informer = new Informer(kind, options, {
      listWatch: listWatchOf(this.client, kind, options),
      partition,
      clock: this.#clock,
      backoff: this.#options.backoff ?? { firstMs: 200, maxMs: 5000 },
      report: this.#options.report,
      onRewound: () => this.#rewind(informer as unknown as Informer),
      onClosed: () => {
        if (group.get(id) !== (informer as unknown)) return
        group.delete(id)
        if (group.size === 0) this.#informers.delete(groupId)
      },
    })
    this.#informers.set(groupId, group.set(id, informer as unknown as Informer))
    queueMicrotask(() => informer.held || informer.close())
    return informer
  }

  /** Takes in an object that was read live, so that no later read from an informer shows an earlier state. */
  learn(kind: Kind, object: KubeObject): void {
    const { name, namespace } = object.metadata
    this.#record({ kind, name, namespace, result: 'stored', object })
  }

  informers(): Informer[] {
    return [...this.#informers.values()].flatMap((group) => [...group.values()])
  }

  close(): void {
    for (const informer of this.informers()) informer.close()
  }

  /** One informer's proof holds for all, also for those whose own watch shows nothing amiss. */
  #rewind(source: Informer): void {
    if (this.#clock.now() - this.#rewoundAt < shortestRewindGapMs) {
      source.rewind()
      return
    }
    this.#rewoundAt = this.#clock.now()
    this.#options.report(
      `The versions of ${source.title} went back, as after a restore of etcd. Listing everything again`,
    )
    for (const informer of this.informers()) informer.rewind()
  }

  #record(write: Write): void {
    const informers = [...(this.#informers.get(groupOf(write.kind))?.values() ?? [])]
    if (write.name) informers.push(...(this.#informers.get(groupOf(write.kind, write.name))?.values() ?? []))
    // The caller and the stores share the answer's parts, so nobody may change them.
    if (write.result === 'stored') deepFreeze(write.object)
    for (const informer of informers) {
      const { namespace } = informer.options
      if (!namespace || namespace === write.namespace) informer.record(write)
    }
  }
}

function groupOf(kind: Kind, name = ''): string {
  return name ? `${kindId(kind)}/${name}` : kindId(kind)
}

const identities = new WeakMap<object, number>()
let lastIdentity = 0

function identity(value: object | undefined): number {
  if (!value) return 0
  if (!identities.has(value)) identities.set(value, ++lastIdentity)
  return identities.get(value) ?? 0
}
