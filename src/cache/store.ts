import { isDeepStrictEqual } from 'node:util'
import type { WatchEvent } from '../client/requests.js'
import { type KubeObject, keyOf } from '../kinds/object.js'
import { Indexes, type IndexFunctions } from './indexes.js'
import { isLater, isOrdered } from './versions.js'

/** One step in an object's life. Both sides have the same uid: a recreated object is a deletion and then an addition. */
export interface Change<T> {
  readonly key: string
  readonly previous: T | undefined
  readonly current: T | undefined
}

interface OwnWrite<T> {
  readonly object: T
  /** False if the write took the object out of the selection. */
  readonly selected: boolean
  readonly sequence: number
}

const maxTombstones = 2000

/**
 * What the watch has delivered, with this process's own writes laid over it until the watch catches up. Reads see both.
 * Changes come from the watch alone, so that an own write never hides someone else's that came just before it.
 */
export class Store<T extends KubeObject> {
  readonly #watched = new Map<string, T>()
  readonly #written = new Map<string, OwnWrite<T>>()
  /** The keys of `#written` that are in the selection, so that a list need not visit the rest. */
  readonly #writtenInSelection = new Set<string>()
  /** Uids that this process deleted, with the sequence number of the write. */
  readonly #tombstones = new Map<string, number>()
  readonly #indexes: Indexes<T>
  /** Of the own writes in the selection. A watch that lags lets these pile up, so a look-up must not visit them all. */
  readonly #writtenIndexes: Indexes<T>
  #version = ''
  #sequence = 0
  /** The versions of own writes up to this sequence number are from a history that the server has lost. */
  #rewoundAt = 0

  constructor(indexes: IndexFunctions<T> = {}) {
    this.#indexes = new Indexes(indexes)
    this.#writtenIndexes = new Indexes(indexes)
  }

  /** Where to resume the watch. */
  get version(): string {
    return this.#version
  }

  /** Counts own writes. Take it before a list begins, and give it to `replace`. */
  get sequence(): number {
    return this.#sequence
  }

  get size(): number {
    return this.#watched.size
  }

  /** What the watch has brought, without own writes. */
  get delivered(): ReadonlyMap<string, T> {
    return this.#watched
  }

  get(key: string): T | undefined {
    const written = this.#written.get(key)
    const object = written ? inSelection(written) : this.#watched.get(key)
    return object && !this.#tombstones.has(object.metadata.uid) ? object : undefined
  }

  list(): T[] {
    return this.#collect(this.#watched.keys(), this.#writtenInSelection)
  }

  /** The objects filed under an index entry. */
  lookUp(entry: string): T[] {
    return this.#collect(this.#indexes.keys(entry), this.#writtenIndexes.keys(entry))
  }

  entriesOf(object: T | undefined): string[] {
    return this.#indexes.entriesOf(object)
  }

  recordWrite(object: T, selected: boolean): void {
    const key = keyOf(object.metadata)
    const earlier = this.#written.get(key)
    const comparable = earlier && earlier.sequence > this.#rewoundAt
    const known = (comparable && earlier.object.metadata.resourceVersion) || this.#version
    if (known !== '' && !isLater(object.metadata.resourceVersion, known)) return
    // An unselected write is kept too: the watch may yet deliver an earlier state that was selected.
    this.#written.set(key, { object, selected, sequence: ++this.#sequence })
    if (selected) this.#writtenInSelection.add(key)
    else this.#writtenInSelection.delete(key)
    this.#writtenIndexes.move(key, inSelection(earlier), selected ? object : undefined)
  }

  /**
   * Whether the watch has passed this version of an object without bringing it. If the server gave it as the latest
   * after that, the server's history is not the one that was watched.
   */
  contradicts({ metadata }: T, selected: boolean): boolean {
    const { resourceVersion, uid } = metadata
    if (!isOrdered(resourceVersion) || !isOrdered(this.#version) || isLater(resourceVersion, this.#version))
      return false
    const watched = this.#watched.get(keyOf(metadata))?.metadata
    return watched ? watched.resourceVersion !== resourceVersion || watched.uid !== uid : selected
  }

  /** Forgets what versions have said so far. The objects stay, so that the next list tells what became of them. */
  rewind(): void {
    this.#version = ''
    this.#rewoundAt = this.#sequence
  }

  recordDeletion(uid: string): void {
    this.#tombstones.set(uid, ++this.#sequence)
    // A uid returns only by a restore, which brings a list. The oldest make room, long after the watch has caught up.
    for (const oldest of this.#tombstones.keys()) {
      if (this.#tombstones.size <= maxTombstones) break
      this.#tombstones.delete(oldest)
    }
  }

  /** The own writes to names that the watch does not hold. Only these can grow without end while it is broken. */
  get unwatchedWrites(): number {
    return [...this.#written.keys()].filter((key) => !this.#watched.has(key)).length
  }

  /** Reads may miss an own write from now on, so allow none before the next list. */
  forgetUnwatchedWrites(): Change<T>[] {
    return [...this.#written].flatMap(([key, { object, selected }]) => {
      if (this.#watched.has(key)) return []
      this.#dropWrite(key)
      // Readers may have seen it, and that list will not tell them if it has gone.
      return selected ? changesThrough(key, [undefined, object, undefined]) : []
    })
  }

  observe({ type, object }: WatchEvent<T>): Change<T>[] {
    this.#version = object.metadata.resourceVersion || this.#version
    if (type === 'BOOKMARK') {
      for (const key of this.#written.keys()) this.#dropWriteIfSeen(key)
      return []
    }
    const key = keyOf(object.metadata)
    const previous = this.#watched.get(key)
    const current = type === 'DELETED' ? undefined : object
    this.#set(key, previous, current)
    this.#dropWriteIfSeen(key)
    return changesThrough(key, [previous, current])
  }

  /** Takes a whole list, which began when `sequence` was as given and so holds every own write before that. */
  replace(objects: ReadonlyMap<string, T>, version: string, sequence: number): Change<T>[] {
    this.#version = version
    const changes: Change<T>[] = []
    for (const key of new Set([...this.#watched.keys(), ...this.#written.keys(), ...objects.keys()])) {
      const [previous, written, current] = [this.#watched.get(key), this.#written.get(key), objects.get(key)]
      if (written && written.sequence <= sequence) this.#dropWrite(key)
      else if (version) this.#dropWriteIfSeen(key)
      // Readers may have seen the own write, so they must hear of what became of it.
      const between = written?.selected && !this.#written.has(key) ? [written.object] : []
      this.#set(key, previous, current)
      changes.push(...changesThrough(key, [previous, ...between, current]))
    }
    for (const [uid, deletedAt] of this.#tombstones) if (deletedAt <= sequence) this.#tombstones.delete(uid)
    return changes
  }

  /**
   * Takes a list of some objects, which began when `sequence` was as given, in place of all that `isReplaced` holds for.
   * The version stays, since the watch goes on from there.
   */
  replaceSome(objects: ReadonlyMap<string, T>, isReplaced: (object: T) => boolean, sequence: number): Change<T>[] {
    for (const [key, written] of this.#written) {
      if (written.sequence <= sequence && (objects.has(key) || isReplaced(written.object))) this.#dropWrite(key)
    }
    const replaced = [...this.#watched].flatMap(([key, object]) => (isReplaced(object) ? key : []))
    return [...new Set([...replaced, ...objects.keys()])].flatMap((key) => {
      const [previous, current] = [this.#watched.get(key), objects.get(key)]
      this.#set(key, previous, current)
      return changesThrough(key, [previous, current])
    })
  }

  #collect(watchedKeys: Iterable<string>, writtenKeys: Iterable<string>): T[] {
    const objects: T[] = []
    for (const key of watchedKeys) {
      const object = this.#written.has(key) ? undefined : this.get(key)
      if (object) objects.push(object)
    }
    for (const key of writtenKeys) {
      const object = this.get(key)
      if (object) objects.push(object)
    }
    return objects
  }

  #set(key: string, previous: T | undefined, current: T | undefined): void {
    if (current) this.#watched.set(key, current)
    else this.#watched.delete(key)
    this.#indexes.move(key, previous, current)
  }

  #dropWriteIfSeen(key: string): void {
    const written = this.#written.get(key)
    if (written && !isLater(written.object.metadata.resourceVersion, this.#version)) this.#dropWrite(key)
  }

  #dropWrite(key: string): void {
    this.#writtenIndexes.move(key, inSelection(this.#written.get(key)), undefined)
    this.#written.delete(key)
    this.#writtenInSelection.delete(key)
  }
}

function inSelection<T>(write: OwnWrite<T> | undefined): T | undefined {
  return write?.selected ? write.object : undefined
}

function changesThrough<T extends KubeObject>(key: string, states: readonly (T | undefined)[]): Change<T>[] {
  const changes: Change<T>[] = []
  for (let position = 1; position < states.length; position++) {
    const previous = states[position - 1]
    const current = states[position]
    if (previous && current && previous.metadata.uid !== current.metadata.uid) {
      changes.push({ key, previous, current: undefined }, { key, previous: undefined, current })
    } else if (!isSame(previous, current)) changes.push({ key, previous, current })
  }
  return changes
}

/** A version alone does not tell: some objects have none, and after a restore the server gives out old ones again. */
export function isSame(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  return a?.metadata.resourceVersion === b?.metadata.resourceVersion && isDeepStrictEqual(a, b)
}
