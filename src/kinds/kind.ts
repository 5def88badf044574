import { fieldAt } from '../base/json.js'
import { apiVersionPattern } from '../base/names.js'
import type { KubeObject, UnknownObject } from './object.js'
import type { Selection } from './selector.js'

declare const objectType: unique symbol

/** Names a kind of object and carries its TypeScript type. */
export interface Kind<T extends KubeObject = KubeObject> {
  readonly apiVersion: T['apiVersion']
  readonly kind: T['kind']
  readonly group: string
  readonly version: string
  readonly plural: string
  readonly namespaced: boolean
  /** Set by `watched()`. */
  readonly watch?: WatchOptions
  readonly [objectType]?: T
}

/** How the cache watches a kind, and what it keeps of each object. */
export interface WatchOptions<T extends KubeObject = KubeObject> extends Selection {
  /** Keep only `metadata`; the server sends nothing else. */
  readonly metadataOnly?: boolean
  /** Keep `metadata.managedFields`, which the cache drops by default to save memory. */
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

/** The type of a kind's objects, as in `ObjectOf<typeof Site>`. */
export type ObjectOf<K extends Kind> = NonNullable<K[typeof objectType]>

/** Whether a kind's objects live in namespaces. */
export type Scope = 'Namespaced' | 'Cluster'

/** What the API server knows of a kind beyond its apiVersion and name. */
export interface KindOptions {
  /** The name in URLs and RBAC rules. The default follows English, as kubebuilder's does. */
  readonly plural?: string
  /** Default: `Namespaced`. */
  readonly scope?: Scope
}

/**
 * Describes a kind that someone else defines. Give `T` literal `apiVersion` and `kind` types, so that the compiler can
 * tell it from other kinds.
 *
 * @example
 * ```ts
 * import { type KubeObject, kind } from 'trimtab/kinds'
 *
 * interface Certificate extends KubeObject {
 *   readonly apiVersion: 'cert-manager.io/v1'
 *   readonly kind: 'Certificate'
 *   readonly spec: { readonly secretName: string }
 * }
 * const Certificate = kind<Certificate>('cert-manager.io/v1', 'Certificate')
 * ```
 */
export function kind<T extends KubeObject = UnknownObject>(
  apiVersion: T['apiVersion'],
  name: T['kind'],
  options: KindOptions = {},
): Kind<T> {
  if (!apiVersionPattern.test(apiVersion)) {
    throw new TypeError(`${JSON.stringify(apiVersion)} is not an apiVersion: write "group/version", or "v1"`)
  }
  if (!/^[A-Za-z][A-Za-z0-9-]*$/.test(name)) {
    throw new TypeError(`${JSON.stringify(name)} is not a kind: use letters and digits, as in "ConfigMap"`)
  }
  const { plural = pluralOf(name), scope = 'Namespaced' } = options
  if (!/^[a-z][a-z0-9-]*$/.test(plural)) {
    throw new TypeError(`${name}: ${JSON.stringify(plural)} is not a plural: use a-z, 0-9 and "-", without the group`)
  }
  if (scope !== 'Namespaced' && scope !== 'Cluster') {
    throw new TypeError(`${name}: the scope is "Namespaced" or "Cluster", but got ${JSON.stringify(scope)}`)
  }
  return Object.freeze({
    apiVersion,
    kind: name,
    group: groupOf(apiVersion),
    version: apiVersion.slice(apiVersion.indexOf('/') + 1),
    plural,
    namespaced: scope === 'Namespaced',
  })
}

/** An operator's file is loaded without a type check, so a misspelt or circular import arrives as undefined. */
export function assertKinds(subject: string, byField: Readonly<Record<string, readonly unknown[]>>): void {
  for (const [field, kinds] of Object.entries(byField)) {
    const position = kinds.findIndex((each) => typeof fieldAt(each, 'plural') !== 'string')
    if (position < 0) continue
    const found = kinds[position] === undefined ? 'undefined: is its import misspelt or circular?' : 'not a Kind'
    throw new TypeError(
      `${subject}: ${kinds.length > 1 ? `${field}[${position}]` : `the kind in ${field}`} is ${found}`,
    )
  }
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')))
}

/** A pass looks its kinds up many times, and a string that is used again need not be hashed again. */
const ids = new WeakMap<object, string>()

/** Equal for two descriptors of one kind and version. */
export function kindId(kind: { readonly apiVersion: string; readonly kind: string }): string {
  let id = ids.get(kind)
  if (id === undefined) {
    id = `${kind.apiVersion}/${kind.kind}`
    if (Object.isFrozen(kind)) ids.set(kind, id)
  }
  return id
}

/** The name that kubectl and the server's errors use, such as `deployments.apps`. */
export function resourceName({ plural, group }: Kind): string {
  return group ? `${plural}.${group}` : plural
}

function pluralOf(name: string): string {
  const singular = name.toLowerCase()
  if (/(s|x|z|ch|sh)$/.test(singular)) return `${singular}es`
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`
}

/** The same for every version of a kind, since two versions lead to the same object. */
export function objectId(kind: Kind, key: string): string {
  return `${kind.group}/${kind.kind}/${key}`
}
