import { hash } from 'node:crypto'
import { fieldAt, isRecord } from '../kinds/object.js'

/** The server drops these maps when they are empty. Other empty objects, such as `emptyDir`, carry meaning. */
const droppedWhenEmpty = new Set(['labels', 'annotations', 'data', 'binaryData', 'nodeSelector', 'matchLabels'])

/** The path of the first desired value that `live` does not hold, or undefined if it holds them all. */
export function firstUnmet(desired: unknown, live: unknown, path = ''): string | undefined {
  if (Array.isArray(desired)) {
    const entries: unknown = live ?? []
    if (!Array.isArray(entries) || entries.length !== desired.length) return path
    return firstOf(desired.entries(), (index, entry) => firstUnmet(entry, entries[index], `${path}[${index}]`))
  }
  if (!isRecord(desired)) return (desired ?? undefined) === (live ?? undefined) ? undefined : path
  if (!isRecord(live)) return path
  return firstOf(Object.entries(desired), (field, value) => {
    if (value === undefined) return undefined
    const held = fieldAt(live, field) ?? (droppedWhenEmpty.has(field) && value !== null ? {} : undefined)
    return firstUnmet(value, held, path ? `${path}.${field}` : field)
  })
}

/** The path of the first place where two JSON values differ, or undefined if they are equal. */
export function firstDifference(a: unknown, b: unknown, path = ''): string | undefined {
  if (a === b) return undefined
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return firstOf(a.entries(), (index, entry) => firstDifference(entry, b[index], `${path}[${index}]`))
  }
  if (!isRecord(a) || !isRecord(b)) return path
  return firstOf(Object.entries({ ...a, ...b }), (field) =>
    firstDifference(fieldAt(a, field), fieldAt(b, field), path ? `${path}.${field}` : field),
  )
}

/** The path of the first field that a JSON merge patch would change, or undefined if it would change nothing. */
export function firstPatched(patch: unknown, live: unknown, path = ''): string | undefined {
  if (!isRecord(patch)) return firstDifference(patch ?? undefined, live ?? undefined, path)
  // Removing a field from a map that is not there is no change: the server would not keep the empty map.
  if (!isRecord(live) && (live !== undefined || Object.keys(patch).length === 0)) return path
  return firstOf(Object.entries(patch), (field, value) =>
    value === undefined ? undefined : firstPatched(value, fieldAt(live, field), path ? `${path}.${field}` : field),
  )
}

/** Changes when a field is added or dropped, and never with a value, which may be secret. */
export function pathsDigest(desired: unknown): string {
  return hash('sha256', shapeOf(desired), 'base64url').slice(0, 16)
}

/** Changes with the desired values, or with what `live` holds in their places. For memory only: never store it. */
export function valuesDigest(desired: unknown, live: unknown): string {
  return hash('sha256', JSON.stringify([desired, projection(desired, live)]), 'base64url')
}

function shapeOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(shapeOf).join()}]`
  if (!isRecord(value)) return ''
  const fields = Object.keys(value).filter((field) => value[field] !== undefined)
  return `{${fields.sort().map((field) => JSON.stringify(field) + shapeOf(value[field]))}}`
}

function projection(desired: unknown, live: unknown): unknown {
  if (!isRecord(desired) || !isRecord(live)) return live
  return Object.keys(desired).map((field) => projection(desired[field], fieldAt(live, field)))
}

function firstOf<Key, Value>(
  entries: Iterable<readonly [Key, Value]>,
  check: (key: Key, value: Value) => string | undefined,
): string | undefined {
  for (const [key, value] of entries) {
    const found = check(key, value)
    if (found !== undefined) return found
  }
  return undefined
}
