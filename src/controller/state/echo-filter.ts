import type { KubeObject } from '../../kinds/object.js'
import type { WakeReason } from '../watches/wake-reason.js'

/** Beyond those of the last two passes. A watch that lags can be several retries behind. */
const olderEchoes = 16

/** Knows the versions that one object's recent passes wrote, so that their return by watch causes no pass. */
export class EchoFilter {
  #latest: Set<string> | undefined
  #earlier: Set<string> | undefined
  #older: readonly string[] = []
  #ignored = 0
  #ignoredAt = 0

  /** How many echoes caused no pass, and when the last came on the controllers' clock. */
  get ignored(): { readonly count: number; readonly at: number } {
    return { count: this.#ignored, at: this.#ignoredAt }
  }

  /** Nearly every write has an echo, so they are counted here, which costs less than the journal would. */
  noteIgnored(now: number): void {
    this.#ignored++
    this.#ignoredAt = Math.round(now)
  }

  /** An echo that comes after it is forgotten merely causes a pass. */
  beginPass(): void {
    if (this.#earlier) this.#older = [...this.#older, ...this.#earlier].slice(-olderEchoes)
    this.#earlier = this.#latest
    this.#latest = undefined
  }

  noteWrite(version: string): void {
    this.#latest ??= new Set()
    this.#latest.add(version)
  }

  /** For after a list: if etcd was restored, the same versions are given out again. */
  forget(): void {
    this.#latest = undefined
    this.#earlier = undefined
    this.#older = []
  }

  isEcho(version: string | undefined): boolean {
    if (version === undefined) return false
    return Boolean(this.#latest?.has(version) || this.#earlier?.has(version) || this.#older.includes(version))
  }

  /** An object's new spec or deletion needs a pass whoever caused it. */
  ignores(reason: WakeReason): boolean {
    if (reason.type !== 'change' || (reason.source === 'object' && reason.event !== 'modified')) return false
    return this.isEcho(reason.version)
  }
}

/**
 * A write that changes nothing is answered with someone else's version, and taking that for an echo would swallow their
 * change. The server stamps a manager only when it changes something, so the author's stamp is the latest.
 */
export function mayBeWrittenBy({ metadata: { managedFields } }: KubeObject, fieldManager: string | undefined): boolean {
  if (!managedFields) return true
  let latest = ''
  for (const { time = '' } of managedFields) if (time > latest) latest = time
  for (const { manager, time } of managedFields) if (manager === fieldManager && time === latest) return true
  return false
}
