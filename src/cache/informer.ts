import { untilAborted } from '../base/abort.js'
import type { Backoff } from '../base/backoff.js'
import type { Clock } from '../base/clock.js'
import { messageOf } from '../base/errors.js'
import { isNotServed, isOutage } from '../client/errors.js'
import type { Write } from '../client/requests.js'
import { type Kind, resourceName, type WatchOptions } from '../kinds/kind.js'
import { type KubeObject, keyOf, type Metadata } from '../kinds/object.js'
import { formatFields, formatLabels, matcher } from '../kinds/selector.js'
import type { ListWatch } from './list-watch.js'
import { Coverage, type Partition, type Slice, sliceOf } from './partition.js'
import { Reflector } from './reflector.js'
import { type Change, Store } from './store.js'
import { guardedIndexes, storedForm } from './stored-form.js'

/** `absent`: the server does not serve the kind. `failing`: what is stored may be out of date. */
export type InformerState = 'syncing' | 'live' | 'failing' | 'absent'

/** `initial` is the first list. After a `relist`, one change may stand for several that were missed. */
export type ChangeCause = 'initial' | 'relist' | 'watch'

export interface InformerListener<T> {
  /** `managedFields` are those of a watch event, which the store does not keep. */
  onChange?(change: Change<T>, cause: ChangeCause, managedFields?: Metadata['managedFields']): void
  onState?(state: InformerState, previous: InformerState): void
  /** The store has taken in a list, and its changes have been told. */
  onListed?(): void
  /** It was failing, and is live again. */
  onReconnect?(): void
}

export interface InformerEnvironment<T extends KubeObject> {
  readonly listWatch: ListWatch<T>
  readonly clock: Clock
  readonly backoff: Backoff
  readonly partition?: Partition | undefined
  /** Told of faults that nobody waits on. */
  report(problem: string): void
  /** Called on proof that the server has lost history. It must `rewind` this informer at least. */
  onRewound(): void
  /** Called when the last holder has let go. */
  onClosed(): void
}

/** Past this many, a broken watch fails its reads rather than hold ever more own writes. */
const maxUnwatchedWrites = 2000

/**
 * A selection of objects as its readers see it: a store that includes this process's own writes, a state, and news of
 * each change. A `Reflector` fills the store for as long as anyone holds the informer.
 */
export class Informer<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>
  readonly store: Store<T>
  readonly options: WatchOptions<T>
  readonly #environment: InformerEnvironment<T>
  readonly #selects: (object: KubeObject) => boolean
  readonly #listeners = new Set<InformerListener<T>>()
  readonly #reflector: Reflector<T>
  readonly #coverage: Coverage | undefined
  #running: AbortController | undefined
  #state: InformerState = 'syncing'
  #error: unknown
  #listed = false
  #waiters: (() => void)[] = []
  /** A new object is likely to resemble the one before it, such as another replica. */
  #lastStored: T | undefined

  constructor(kind: Kind<T>, options: WatchOptions<T>, environment: InformerEnvironment<T>) {
    this.kind = kind
    this.options = options
    this.store = new Store(guardedIndexes(options.indexes, environment.report))
    this.#environment = environment
    this.#selects = matcher(options)
    const { listWatch, clock, backoff, partition, onRewound } = environment
    this.#coverage = partition && new Coverage(partition)
    this.#reflector = new Reflector({
      listWatch,
      store: this.store,
      coverage: this.#coverage,
      clock,
      backoff,
      storedForm: (object, neighbour) => this.#storedForm(object, neighbour),
      onList: (changes) => this.#onList(changes),
      // Without a version, a change cannot be told from the echo of an own write.
      onEvent: (changes, { object: { metadata } }) =>
        this.#emit(changes, metadata.resourceVersion ? 'watch' : 'relist', metadata.managedFields),
      onLive: () => this.#enter('live'),
      onFailure: (error) => this.#onFailure(error),
      onRewound,
    })
  }

  get state(): InformerState {
    return this.#state
  }

  /** Why the state is `failing` or `absent`. */
  get error(): unknown {
    return this.#error
  }

  /** Whether the store holds a whole list. */
  get synced(): boolean {
    return this.#reflector.synced
  }

  /** When the whole list that the store holds began, by `performance.now()`. */
  get listedAt(): number {
    return this.#reflector.listedAt
  }

  get isPartitioned(): boolean {
    return this.#coverage !== undefined
  }

  /** What it is to hold of its selection. Undefined for all. */
  get slice(): Slice | undefined {
    const partition = this.#coverage?.partition
    return partition && sliceOf(partition, partition.wanted())
  }

  get held(): boolean {
    return this.#listeners.size > 0
  }

  get msSinceContact(): number {
    return this.#reflector.msSinceContact
  }

  /** Such as `secrets in web (metadata.name=tls)`. */
  get title(): string {
    const { namespace, labels, fields } = this.options
    const selectors = [formatLabels(labels), formatFields(fields)].filter(Boolean).join(',')
    return `${resourceName(this.kind)}${namespace ? ` in ${namespace}` : ''}${selectors ? ` (${selectors})` : ''}`
  }

  /** Runs the informer for as long as anyone holds it. Returns the way to let go. */
  hold(listener: InformerListener<T> = {}): () => void {
    const held = { ...listener }
    this.#listeners.add(held)
    if (!this.#running) {
      this.#running = new AbortController()
      void this.#reflector.run(this.#running.signal)
    }
    return () => {
      if (this.#listeners.delete(held) && this.#listeners.size === 0) this.close()
    }
  }

  close(): void {
    this.#running?.abort()
    this.#environment.onClosed()
  }

  /** Resolves once the store can be read or the kind is known to be absent. Rejects if the list failed. */
  readable(signal?: AbortSignal): Promise<void> {
    return this.#until(() => this.synced, signal)
  }

  /** Whether a part has been listed since it last came to be wanted. */
  covers(part: number): boolean {
    return this.#coverage?.covers(part) ?? true
  }

  /** As `readable`, for one part. */
  untilCovers(part: number, signal?: AbortSignal): Promise<void> {
    return this.#until(() => this.covers(part), signal)
  }

  /** Takes in an own write, so that reads show it before the watch does. */
  record(write: Write): void {
    if (write.result === 'gone') this.store.recordDeletion(write.uid)
    else if (write.result === 'stored') this.#recordStored(write.object as T, write.sentAt)
    // A create whose answer was lost may have made an object whose name we do not know. Only a list can tell.
    else if (write.method === 'POST') this.#reflector.invalidate()
  }

  /** The server has lost history. Reads wait for a new list. */
  rewind(): void {
    this.store.rewind()
    this.#reflector.invalidate()
    if (this.#state === 'live') this.#enter('syncing')
  }

  /** Lists again while reads go on. The result tells whether the store holds a list that began after this call. */
  refresh(): () => boolean {
    return this.#reflector.refresh()
  }

  /** Rewinds if a list that someone else made has an earlier version than one that was `known` before it began. */
  checkListVersion(version: string, known: string): void {
    this.#reflector.checkListVersion(version, known)
  }

  async #until(isListed: () => boolean, signal: AbortSignal | undefined): Promise<void> {
    while (!isListed() && this.#state !== 'absent') {
      if (this.#state === 'failing') throw this.#error
      await untilAborted(new Promise<void>((resolve) => this.#waiters.push(resolve)), signal)
    }
  }

  #recordStored(object: T, sentAt = -Infinity): void {
    const selected = this.#selects(object) && (this.#coverage?.wants(object) ?? true)
    this.#reflector.checkAnswer(object, selected, sentAt)
    this.store.recordWrite(this.#reflector.storedFormOfUpdate(object), selected)
  }

  #onList(changes: readonly Change<T>[]): void {
    const cause = this.#listed || this.#state !== 'syncing' ? 'relist' : 'initial'
    this.#listed = true
    this.#emit(changes, cause)
    for (const resume of this.#waiters.splice(0)) resume()
    this.#notify((listener) => listener.onListed?.())
  }

  #onFailure(error: unknown): void {
    // As a store outlasts an outage, so does the knowledge that the kind is not served.
    if (this.#state === 'absent' && isOutage(error)) return
    if (isNotServed(error)) {
      this.#emit(this.store.replace(new Map(), '', this.store.sequence), 'relist')
      const { apiVersion, kind } = this.kind
      this.#enter('absent', new Error(`The cluster does not serve ${kind} in ${apiVersion}: is its CRD installed?`))
    } else {
      this.#limitOwnWrites()
      this.#enter('failing', error)
    }
  }

  /** While nothing confirms them they pile up. The next list will hold them, so reads can be made to wait for that. */
  #limitOwnWrites(): void {
    if (!this.#listed) this.store.forgetUnwatchedWrites()
    if (this.store.unwatchedWrites <= maxUnwatchedWrites) return
    this.#reflector.invalidate()
    this.#emit(this.store.forgetUnwatchedWrites(), 'relist')
  }

  #enter(state: InformerState, error?: unknown): void {
    const previous = this.#state
    this.#state = state
    this.#error = error
    for (const resume of this.#waiters.splice(0)) resume()
    this.#notify((listener) => listener.onState?.(state, previous))
    if (previous === 'failing' && state === 'live') this.#notify((listener) => listener.onReconnect?.())
  }

  #emit(changes: readonly Change<T>[], cause: ChangeCause, managedFields?: Metadata['managedFields']): void {
    for (const change of changes) this.#notify((listener) => listener.onChange?.(change, cause, managedFields))
  }

  #notify(tell: (listener: InformerListener<T>) => void): void {
    for (const listener of this.#listeners) {
      try {
        tell(listener)
      } catch (error) {
        this.#environment.report(`A listener on ${this.title} failed: ${messageOf(error)}`)
      }
    }
  }

  /** It shares what is unchanged with the stored object, so a relist does not double the memory. */
  #storedForm(object: T, neighbour = this.#lastStored): T {
    const model = this.store.get(keyOf(object.metadata)) ?? neighbour
    this.#lastStored = storedForm(object, model, this.options, this.#environment.report)
    return this.#lastStored
  }
}
