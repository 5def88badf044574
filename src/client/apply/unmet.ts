import { hash } from 'node:crypto'
import { fieldAt, isRecord } from '../../base/json.js'
import { firstNotHeld } from '../../base/json-diff.js'
import { standsForEmpty } from './empty-values.js'

/** The path of the first desired value that `live` does not hold, or undefined if it holds them all. */
export function firstUnmet(desired: unknown, live: unknown): string | undefined {
  return firstNotHeld(desired, live, (field, wanted, held) => {
    if (typeof wanted !== 'object' || wanted === null || (held !== undefined && held !== null)) return held
    const empty = Array.isArray(wanted) ? [] : {}
    return standsForEmpty(held, empty, field, live) ? empty : held
  })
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
  let shape = ''
  for (const field of Object.keys(value).sort()) {
    if (value[field] !== undefined) shape += `${shape && ','}${quoted(field)}${shapeOf(value[field])}`
  }
  return `{${shape}}`
}

/** As `JSON.stringify`. Most names need no escape, and the test is much the quicker. */
function quoted(field: string): string {
  return /^[\w./-]*$/.test(field) ? `"${field}"` : JSON.stringify(field)
}

function projection(desired: unknown, live: unknown): unknown {
  if (!isRecord(desired) || !isRecord(live)) return live
  return Object.keys(desired).map((field) => projection(desired[field], fieldAt(live, field)))
}
