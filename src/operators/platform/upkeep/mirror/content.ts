import { hash } from 'node:crypto'
import { type ConfigMap, fieldAt, type Secret } from '../../../../kinds/index.js'
import type { Copy } from './plan.js'

export type Holder = Secret | ConfigMap
type Data = Readonly<Record<string, string>>

export interface Content {
  readonly data: Data
  readonly binaryData?: Data
}

/** The annotations of one Mirror. Neither depends on a value, so they tell nothing of a Secret. */
export function annotationsOf({ mirror }: Copy): { readonly keys: string; readonly restart: string } {
  const { name } = mirror.metadata
  const short = name.length > 63 ? name.slice(0, 47) + hash('sha256', name).slice(0, 16) : name
  return { keys: `keys.mirror.trimtab.dev/${short}`, restart: `restart.mirror.trimtab.dev/${short}` }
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

/** Whether writing the content would alter or remove a value. */
export function changes(content: Content, live: Holder, copy: Copy): boolean {
  const earlier = live.metadata.annotations?.[annotationsOf(copy).keys]?.split(',') ?? []
  return [...keysOf(content), ...earlier].some((key) => valueAt(content, key) !== valueAt(live, key))
}

function valueAt(holder: object, key: string): unknown {
  return fieldAt(holder, 'data', key) ?? fieldAt(holder, 'binaryData', key)
}
