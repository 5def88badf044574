import { hash } from 'node:crypto'
import { type ConfigMap, fieldAt, type Secret } from '../../../../kinds/index.js'
import type { Copy } from './plan.js'

export type Holder = Secret | ConfigMap
type Data = Readonly<Record<string, string>>

export interface Content {
  readonly data: Data
  readonly binaryData?: Data
}

const keysPrefix = 'keys.mirror.trimtab.dev/'

/** The annotations of one Mirror. Neither depends on a value, so they tell nothing of a Secret. */
export function annotationsOf({ mirror }: Copy): { readonly keys: string; readonly restart: string } {
  const { name } = mirror.metadata
  const short = name.length > 63 ? name.slice(0, 47) + hash('sha256', name).slice(0, 16) : name
  return { keys: keysPrefix + short, restart: `restart.mirror.trimtab.dev/${short}` }
}

export function missingKey(source: Holder, { keys = {} }: Copy): string | undefined {
  return Object.keys(keys).find((key) => valueAt(source, key) === undefined)
}

export function contentOf(source: Holder, { keys }: Copy): Content {
  const renamed = (data: Data = {}): Data =>
    keys
      ? Object.fromEntries(
          Object.entries(keys).flatMap(([from, to]) => (Object.hasOwn(data, from) ? [[to, data[from] ?? '']] : [])),
        )
      : data
  const data = renamed(source.data)
  return source.kind === 'Secret' ? { data } : { data, binaryData: renamed(source.binaryData) }
}

/** Only a whole Secret keeps its type. The server would refuse or delete a service account's token anywhere else. */
export function typeOf(source: Holder, { keys }: Copy): string | undefined {
  if (source.kind !== 'Secret') return undefined
  return keys || source.type === 'kubernetes.io/service-account-token' ? 'Opaque' : source.type
}

export function keysOf({ data, binaryData }: Content): string[] {
  return Object.keys({ ...data, ...binaryData }).sort()
}

/** Parts the keys that a Mirror adds to someone else's object from those that the object had without any Mirror. */
export function divide(content: Content, live: Holder): { readonly added: Content; readonly found: Content } {
  const mirrored = new Set(
    Object.entries(live.metadata.annotations ?? {}).flatMap(([name, keys]) =>
      name.startsWith(keysPrefix) ? keys.split(',') : [],
    ),
  )
  const part = (added: boolean): Content => {
    const pick = (data: Data): Data =>
      Object.fromEntries(
        Object.entries(data).filter(([key]) => added === (mirrored.has(key) || valueAt(live, key) === undefined)),
      )
    return { data: pick(content.data), ...(content.binaryData && { binaryData: pick(content.binaryData) }) }
  }
  return { added: part(true), found: part(false) }
}

/** Whether writing the content, in place of the `earlier` keys, would alter or remove a value. */
export function changes(content: Content, live: Holder, earlier: readonly string[] = []): boolean {
  return [...keysOf(content), ...earlier].some((key) => valueAt(content, key) !== valueAt(live, key))
}

function valueAt(holder: object, key: string): unknown {
  return fieldAt(holder, 'data', key) ?? fieldAt(holder, 'binaryData', key)
}
