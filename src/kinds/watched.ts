import type { Kind, ObjectOf } from './kind.js'
import type { KubeObject } from './object.js'
import type { Selection } from './selector.js'

export interface WatchOptions<T extends KubeObject = KubeObject> extends Selection {
  /** Keep only `metadata`; the server sends nothing else. */
  readonly metadataOnly?: boolean
  readonly keepManagedFields?: boolean
  /** The kind's CRD may be absent. Reads then find nothing, and the watch starts and stops with the CRD. */
  readonly optional?: boolean
  /** Named ways to look objects up: `list(Kind, { index: [name, value] })`. */
  readonly indexes?: Readonly<Record<string, { keys(object: T): readonly string[] }['keys']>>
  /** Shrinks each object before it is stored. Its identity and finalizers are kept regardless; keep the labels that you select by. */
  transform?(object: T): T
  /** A change that `transform` hides does not wake the passes that read the object. For kinds whose status is busy. */
  readonly quiet?: boolean
}

/** The same kind, with a say in how it is watched. Use it in a controller's declaration, and the plain kind in reads. */
export function watched<K extends Kind>(kind: K, options: WatchOptions<ObjectOf<K>>): K {
  return Object.freeze({ ...kind, watch: Object.freeze({ ...kind.watch, ...options }) })
}
