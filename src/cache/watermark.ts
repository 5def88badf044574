import { isLater, isOrdered } from './versions.js'

const maxUids = 200

/**
 * The version at which another store of the same selection shows all that this one does, own writes included. Bookmarks
 * do not raise it, since each watch gets them at its own times. A `sequence` is the store's count of own writes.
 */
export class Watermark {
  #latest = ''
  /** The last own write whose effect only a list can tell. */
  #doubt: number | undefined
  /** The answer to a deletion has no version, so these count only once the watch has delivered them. */
  readonly #deleting = new Map<string, number>()
  /** The watch can be ahead of that answer. */
  readonly #lastGone = new Set<string>()

  /** Undefined while it cannot be known. */
  get version(): string | undefined {
    return this.#doubt === undefined && this.#deleting.size === 0 && isOrdered(this.#latest) ? this.#latest : undefined
  }

  raise(version: string): void {
    if (!isLater(this.#latest, version)) this.#latest = version
  }

  doubt(sequence: number): void {
    this.#doubt = sequence
    this.#deleting.clear()
  }

  noteDeletion(uid: string, sequence: number): void {
    if (!this.#lastGone.has(uid)) this.#deleting.set(uid, sequence)
    if (this.#deleting.size > maxUids) this.doubt(sequence)
  }

  noteEvent(uid: string, version: string, gone: boolean): void {
    this.raise(version)
    if (!gone) this.#lastGone.delete(uid)
    else if (!this.#deleting.delete(uid)) this.#lastGone.add(uid)
    if (this.#lastGone.size > maxUids) this.#lastGone.delete(this.#lastGone.keys().next().value ?? '')
  }

  /** The list holds every own write up to `sequence`. */
  noteList(version: string, sequence: number): void {
    this.raise(version)
    this.#lastGone.clear()
    if (this.#doubt !== undefined && this.#doubt <= sequence) this.#doubt = undefined
    for (const [uid, deletedAt] of this.#deleting) if (deletedAt <= sequence) this.#deleting.delete(uid)
  }
}
