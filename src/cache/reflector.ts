import { onAbort } from '../base/abort.js'
import { type Backoff, retryPauseMs } from '../base/backoff.js'
import { type Clock, sleep } from '../base/clock.js'
import { ApiError, hasCode, isNotServed } from '../client/errors.js'
import type { WatchEvent } from '../client/requests.js'
import { type KubeObject, keyOf } from '../kinds/object.js'
import { Continuity } from './continuity.js'
import type { ListWatch } from './list-watch.js'
import { type Coverage, type Parts, type Slice, sliceOf } from './partition.js'
import type { Change, Store } from './store.js'
import { isLater } from './versions.js'

export interface ReflectorOptions<T extends KubeObject> {
  readonly listWatch: ListWatch<T>
  readonly store: Store<T>
  readonly clock: Clock
  /** Set if the store is to hold only some parts of the selection. */
  readonly coverage?: Coverage | undefined
  /** The pause after failures. Its longest is also the time between polls. */
  readonly backoff: Backoff
  /** The form in which an object is stored. `neighbour` is that of the one before it in a list. */
  storedForm(object: T, neighbour?: T): T
  /** The store has taken in a list. */
  onList(changes: readonly Change<T>[]): void
  /** `event` is as the server sent it. */
  onEvent(changes: readonly Change<T>[], event: WatchEvent<T>): void
  /** The store follows the server. */
  onLive(): void
  /** An attempt failed, and another follows. A watch that has only expired is no failure. */
  onFailure(error: unknown): void
  /** There is proof that the server has lost history. It must rewind the store and call `invalidate`. */
  onRewound(): void
}

/** A watch that ends sooner than this counts as a failure, however it ended. */
const shortestHealthyWatchMs = 500
/** How long a resumed watch has to repeat its last event. Being wrong costs only a list. */
const repeatWithinMs = 2000

/**
 * Keeps a store equal to a selection of objects: list, watch, resume, and list again when history has expired or may
 * have been replaced. A kind that cannot be watched is polled.
 */
export class Reflector<T extends KubeObject> {
  readonly #options: ReflectorOptions<T>
  readonly #continuity = new Continuity<T>()
  /** Lists are numbered as they begin. `stored` is the one in the store, which will do once it reaches `needed`. */
  readonly #lists = { begun: 0, stored: 0, needed: 1 }
  #attempt = new AbortController()
  #synced = false
  #failing = false
  #polling = false
  #lastContact: number
  /** When the store last took in a list or an event. It is compared with a write's `sentAt`, so it is in real time. */
  #advancedAt = 0
  #listedAt = -Infinity
  /** The parts that a list is under way for. */
  #listing: Parts | undefined

  constructor(options: ReflectorOptions<T>) {
    this.#options = options
    this.#lastContact = options.clock.now()
  }

  /** Whether the store holds a whole list. */
  get synced(): boolean {
    return this.#synced
  }

  /** When the whole list that the store holds began, by `performance.now()`. */
  get listedAt(): number {
    return this.#listedAt
  }

  get msSinceContact(): number {
    return this.#options.clock.now() - this.#lastContact
  }

  get #needsList(): boolean {
    return this.#lists.stored < this.#lists.needed
  }

  /** Runs until the signal aborts. Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    const { store, clock, backoff, coverage } = this.#options
    onAbort(signal, () => this.#attempt.abort())
    if (coverage)
      onAbort(
        signal,
        coverage.partition.onChange(() => this.#onPartsChanged(coverage)),
      )
    let failures = 0
    while (!signal.aborted) {
      const attempt = new AbortController()
      this.#attempt = attempt
      let retryAfterMs = 0
      let watchBegan = Infinity
      try {
        while (this.#needsList || coverage?.isOutdated) {
          const canResume = !this.#needsList && !this.#continuity.inDoubt && store.version
          await (coverage && canResume ? this.#changeParts(coverage, attempt.signal) : this.#list(attempt.signal))
        }
        watchBegan = clock.now()
        if (store.version) await this.#watch(attempt)
        else await this.#awaitPoll(attempt.signal)
      } catch (error) {
        if (attempt.signal.aborted) continue
        retryAfterMs = error instanceof ApiError ? error.retryAfterMs : 0
        this.#fail(error)
      }
      failures = clock.now() - watchBegan > shortestHealthyWatchMs ? 0 : failures + 1
      if (failures > 0 || this.#failing) {
        await sleep(retryPauseMs(retryAfterMs, Math.max(failures, 1), backoff), signal, clock)
      }
    }
  }

  /** The store cannot be relied on until a list that begins from now on. */
  invalidate(): void {
    this.#synced = false
    this.#requireList()
    this.#attempt.abort()
  }

  /** Lists again while the store stays readable. The result tells whether it holds a list that began after this call. */
  refresh(): () => boolean {
    // A list under way is left to finish, or frequent callers would never let one.
    const isListing = this.#lists.begun > this.#lists.stored
    this.#requireList()
    if (!isListing) this.#attempt.abort()
    const { needed } = this.#lists
    return () => this.#lists.stored >= needed
  }

  /** A list's version cannot be earlier than one that was `known` before it began, unless history was lost. */
  checkListVersion(version: string, known: string): void {
    if (!this.#polling && isLater(known, version)) this.#options.onRewound()
  }

  /** An answer that the watch has passed without bringing it proves that history was lost. */
  checkAnswer(object: T, selected: boolean, sentAt: number): void {
    // What came in while the request was under way may rightly be later than its answer.
    const comparable = sentAt > this.#advancedAt && !this.#polling && !this.#options.coverage?.isOutdated
    if (comparable && this.#options.store.contradicts(object, selected)) this.#options.onRewound()
  }

  /** As `storedForm`, but an echo costs little. That holds within one history only, so a list does not rely on it. */
  storedFormOfUpdate(object: T): T {
    const { resourceVersion } = object.metadata
    const known = this.#options.store.get(keyOf(object.metadata))
    const isEcho = this.#synced && resourceVersion && known?.metadata.resourceVersion === resourceVersion
    return isEcho ? known : this.#options.storedForm(object)
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { store, coverage, onList } = this.#options
    signal.throwIfAborted()
    const [{ sequence }, began, parts] = [store, performance.now(), coverage?.partition.wanted()]
    const number = ++this.#lists.begun
    const { objects, version } = await this.#fetch(parts, signal)
    const changes = store.replace(objects, version, sequence)
    this.#advancedAt = performance.now()
    this.#continuity.noteList()
    const becameReadable = !this.#synced
    this.#lists.stored = number
    this.#listedAt = began
    if (parts) coverage?.noteStored(parts)
    this.#synced = true
    onList(changes)
    // While only the watch is refused, each list succeeds; that is not yet a recovery.
    if (becameReadable) this.#live()
  }

  /** Lists only the parts that were gained, and forgets those that were lost. */
  async #changeParts(coverage: Coverage, signal: AbortSignal): Promise<void> {
    const { store, onList } = this.#options
    const [{ sequence }, parts] = [store, coverage.partition.wanted()]
    const gained = coverage.missing(parts)
    const [wanted, slice] = [sliceOf(coverage.partition, parts), sliceOf(coverage.partition, gained)]
    const list = gained.size > 0 ? await this.#fetch(gained, signal) : undefined
    const isReplaced = (object: T): boolean =>
      !wanted.includes(object) || (list !== undefined && slice.includes(object))
    const changes = store.replaceSome(list?.objects ?? new Map(), isReplaced, sequence)
    this.#advancedAt = performance.now()
    this.#continuity.noteList()
    coverage.noteStored(parts, list ? [{ version: list.version, keys: new Set(list.objects.keys()), slice }] : [])
    onList(changes)
  }

  async #fetch(parts: Parts | undefined, signal: AbortSignal): Promise<{ objects: Map<string, T>; version: string }> {
    const { listWatch, store, storedForm, coverage } = this.#options
    const slice: Slice | undefined = parts && coverage && sliceOf(coverage.partition, parts)
    const list = { objects: new Map<string, T>(), version: '' }
    this.#listing = parts
    try {
      for await (const page of listWatch.list({ signal, slice, storedForm })) {
        list.version = page.resourceVersion
        this.#noteContact()
        for (const item of page.items) list.objects.set(keyOf(item.metadata), item)
      }
    } finally {
      this.#listing = undefined
    }
    signal.throwIfAborted()
    // Writes made meanwhile were judged by the lost versions, so after a rewind this list is not enough.
    this.checkListVersion(list.version, store.version)
    signal.throwIfAborted()
    return list
  }

  /** A list is left to finish unless it would bring what is no longer wanted. */
  #onPartsChanged({ partition }: Coverage): void {
    const listing = this.#listing
    if (!listing || [...listing.keys()].some((part) => !partition.wanted().has(part))) this.#attempt.abort()
  }

  async #watch(attempt: AbortController): Promise<void> {
    const { listWatch, store, clock, storedForm, coverage } = this.#options
    const { signal } = attempt
    const continuity = this.#continuity
    let cancelRepeatTimer: (() => void) | undefined
    const listInstead = (): void => {
      this.#requireList()
      attempt.abort()
    }
    const onOpen = (): void => {
      this.#noteContact()
      this.#polling = false
      if (!continuity.inDoubt) this.#live()
      else if (continuity.repeatFrom) cancelRepeatTimer = clock.startTimer(repeatWithinMs, listInstead)
      else listInstead()
    }
    const confirm = (event: WatchEvent<T>): void => {
      const verdict = continuity.judge(event)
      if (verdict === 'replaced') listInstead()
      if (verdict !== 'same') return
      cancelRepeatTimer?.()
      store.observe({ type: 'BOOKMARK', object: event.object })
      this.#live()
    }
    const onEvent = (event: WatchEvent<T>): void => {
      if (signal.aborted) return
      const { type, object } = coverage?.screened(event) ?? event
      this.#noteContact()
      if (continuity.inDoubt) confirm({ type, object: type === 'BOOKMARK' ? object : storedForm(object) })
      else this.#observe({ type, object: type === 'BOOKMARK' ? object : this.storedFormOfUpdate(object) }, object)
    }
    try {
      const resourceVersion = continuity.repeatFrom ?? store.version
      await listWatch.watch({ resourceVersion, slice: coverage?.slice, signal, onOpen, onEvent })
      if (continuity.inDoubt) this.#requireList()
    } catch (error) {
      if (!hasCode(error, 405)) throw error
      await this.#awaitPoll(signal)
    } finally {
      cancelRepeatTimer?.()
    }
  }

  #observe(event: WatchEvent<T>, object: T): void {
    const { store, onEvent } = this.#options
    this.#advancedAt = performance.now()
    this.#continuity.noteEvent(event, store.version)
    onEvent(store.observe(event), { type: event.type, object })
  }

  /** For a kind that has no watch, or no version to watch from. Its lists are as live as it can be. */
  async #awaitPoll(signal: AbortSignal): Promise<void> {
    this.#polling = true
    this.#requireList()
    this.#live()
    await sleep(this.#options.backoff.maxMs, signal, this.#options.clock)
    signal.throwIfAborted()
  }

  #fail(error: unknown): void {
    // A server that sheds load is the same server, and must not be answered with lists.
    if (!hasCode(error, 429)) this.#continuity.noteBreak()
    // Listing again when the watch is refused turns it into polling, which keeps the store nearly right.
    if (isExpired(error) || hasCode(error, 403, 404, 405)) this.#requireList()
    if (isExpired(error)) return
    if (isNotServed(error)) {
      this.#synced = false
      this.#noteContact()
    }
    this.#failing = true
    this.#options.onFailure(error)
  }

  #live(): void {
    this.#failing = false
    this.#options.onLive()
  }

  #requireList(): void {
    this.#lists.needed = this.#lists.begun + 1
  }

  #noteContact(): void {
    this.#lastContact = this.#options.clock.now()
  }
}

/** The server cannot watch from the version that was asked for, since it is too old or not yet reached. */
function isExpired(error: unknown): boolean {
  if (hasCode(error, 410)) return true
  const causes = hasCode(error, 504) ? error.status.details?.causes : undefined
  return causes?.some(({ reason }) => reason === 'ResourceVersionTooLarge') ?? false
}
