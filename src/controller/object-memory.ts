import type { KubeObject } from '../kinds/object.js'

/** What a controller remembers about one object between passes. Losing it costs at most a pass or a no-op write. */
export class ObjectMemory {
  readonly uid: string
  /** Passes in a row that threw. */
  failures = 0
  /** The generation that the last pass saw. */
  generation: number | undefined
  /** The latest generation whose spec is known to fit the schema. */
  validGeneration: number | undefined
  /** A pass may have had side effects that `cleanup` has not undone. */
  owesCleanup = false
  /** The object as last seen, for the cleanup if it goes without waiting for the finalizer. */
  lastKnown: KubeObject | undefined
  /** It has gone, and passes now only clean up after it. */
  vanished = false
  /** For children whose values the server normalises: the digest of what was asked for and what it became. */
  normalised: Map<string, string> | undefined
  /** Passes in a row that wrote to the very objects whose changes woke them. */
  selfTriggered = 0
  /** Since the last pass: changes only to objects that it wrote, or other changes too. */
  wokenBy: 'own-targets' | 'others' | undefined
  /** When the last pass ended, on the monotonic clock. */
  endedAt = 0
  /** No pass starts before this time unless the spec changes. */
  slowedUntil = 0
  #versions: Set<string> | undefined
  #earlierVersions: Set<string> | undefined

  constructor(uid: string) {
    this.uid = uid
  }

  /** Echoes are remembered for two passes. One that comes later still merely causes a pass that writes nothing. */
  beginPass(): void {
    this.#earlierVersions = this.#versions
    this.#versions = undefined
  }

  noteWrite(uid: string, version: string): void {
    this.#versions ??= new Set()
    this.#versions.add(uid).add(version)
  }

  isEcho(version: string | undefined): boolean {
    return version !== undefined && Boolean(this.#versions?.has(version) || this.#earlierVersions?.has(version))
  }

  lastPassWrote(uid: string): boolean {
    return this.#versions?.has(uid) ?? false
  }
}
