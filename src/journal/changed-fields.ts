import { fieldAt, isRecord } from '../base/json.js'
import { differences } from '../base/json-diff.js'
import type { KubeObject } from '../kinds/object.js'
import type { ChangedFields } from './records.js'

export type ManagedFields = KubeObject['metadata']['managedFields']
type Path = readonly (string | number)[]
type WithStatus = KubeObject & { readonly status?: unknown }

/** One field in which two versions of an object differ. */
export interface FieldChange {
  readonly path: Path
  /** The path as text. */
  readonly name: string
  /** The field is gone, or is a list that has become shorter. Nobody owns what is not there. */
  readonly removed: boolean
  readonly gone: boolean
}

interface Walk {
  /** Where the walk is. It changes as the walk goes on. */
  readonly path: (string | number)[]
  readonly changes: FieldChange[]
}

const maxFields = 10
const maxPathLength = 200
/** These change with every write, or with every change of the applied fields. */
const bookkeeping = new Set(['resourceVersion', 'generation', 'managedFields'])
const digestAnnotation = 'trimtab.dev/fields'
const noFields = {}

export function fieldChanges(before: KubeObject, after: KubeObject): FieldChange[] {
  return changesAt({ path: [], changes: [] }, '', before, after).filter(
    ({ path }) => path[0] !== 'metadata' || !(bookkeeping.has(String(path[1])) || path[2] === digestAnnotation),
  )
}

/** For a write to the status subresource, which can change nothing else. */
export function statusChanges(before: WithStatus, after: WithStatus): FieldChange[] {
  return changesAt({ path: ['status'], changes: [] }, 'status', before.status, after.status)
}

/** The paths as text, up to a bound. */
export function namesOf(changes: readonly FieldChange[]): ChangedFields {
  const fields = changes.slice(0, maxFields).map(({ name }) => name.slice(0, maxPathLength))
  return changes.length > maxFields ? { fields, moreFields: changes.length - maxFields } : { fields }
}

/**
 * A map that came or went is told by its fields, so that a field has one path whatever stands beside it. A condition that
 * takes the place of another is told as a whole.
 */
function changesAt(walk: Walk, name: string, before: unknown, after: unknown): FieldChange[] {
  const { path, changes } = walk
  if (before === after) return changes
  const count = changes.length
  const was = before ?? noFields
  const is = after ?? noFields
  if (isRecord(was) && isRecord(is) && !(isCondition(path) && was.type !== is.type)) {
    // A condition whose status changes has a new reason, message and time as well. They would crowd other fields out.
    if (isCondition(path) && was.status !== is.status) {
      descend(walk, name, 'status', was.status, is.status)
      return changes
    }
    for (const field in was) descend(walk, name, field, was[field], Object.hasOwn(is, field) ? is[field] : undefined)
    for (const field in is) if (!Object.hasOwn(was, field)) descend(walk, name, field, undefined, is[field])
    if (changes.length > count || (before && after)) return changes
  } else if (Array.isArray(was) && Array.isArray(is) && was.length === is.length) {
    for (let index = 0; index < was.length; index++) descend(walk, name, index, was[index], is[index])
    return changes
  }
  const gone = after === undefined
  const shrank = Array.isArray(was) && Array.isArray(is) && is.length < was.length
  changes.push({ path: path.slice(), name, removed: shrank || gone, gone })
  return changes
}

function isCondition(path: Path): boolean {
  return path.length === 3 && path[1] === 'conditions' && path[0] === 'status'
}

function descend(walk: Walk, outer: string, step: string | number, before: unknown, after: unknown): void {
  if (before === after) return
  walk.path.push(step)
  changesAt(walk, nameUnder(outer, step, after), before, after)
  walk.path.pop()
}

function nameUnder(outer: string, step: string | number, value: unknown): string {
  if (typeof step === 'number') return `${outer}[${entryName(value) ?? step}]`
  if (!/^[\w-]+$/.test(step)) return `${outer}[${JSON.stringify(step)}]`
  return outer ? `${outer}.${step}` : step
}

function entryName(entry: unknown): string | undefined {
  if (!isRecord(entry)) return undefined
  if (typeof entry.name === 'string') return `name=${entry.name}`
  return typeof entry.type === 'string' ? `type=${entry.type}` : undefined
}

function childAt(value: unknown, step: string | number): unknown {
  return typeof step === 'string' ? fieldAt(value, step) : Array.isArray(value) ? value[step] : undefined
}

/**
 * Who made these changes, which came in one write. Whoever changes a value becomes its only owner, so this goes by
 * ownership. Times have whole seconds, and decide only among the owners of a list that grew.
 */
export function managerOf(
  changes: readonly FieldChange[],
  object: KubeObject,
  managedFields: ManagedFields = [],
): string | undefined {
  let best: { manager?: string | undefined; score: number; time: string } = { score: 0, time: '' }
  for (const { manager, fieldsV1, time = '' } of managedFields) {
    const score = changes.slice(0, maxFields).reduce((sum, change) => sum + claim(fieldsV1, change, object), 0)
    if (score > best.score || (score > 0 && score === best.score && time > best.time)) best = { manager, score, time }
  }
  return best.manager
}

/** Leaves out what the server defaulted, and what others had changed since the writer last saw the object. */
export function madeBy(manager: string, changes: readonly FieldChange[], object: KubeObject): readonly FieldChange[] {
  const own = object.metadata.managedFields?.filter((entry) => entry.manager === manager)
  if (!own) return changes
  // A removed field has no owner. The status is written apart from the rest, so at least those two can be told apart.
  const mayHaveRemoved = ({ path }: FieldChange): boolean =>
    path[0] !== 'status' || own.some(({ fieldsV1 }) => fieldAt(fieldsV1, 'f:status') !== undefined)
  return changes.filter((change) =>
    change.removed ? mayHaveRemoved(change) : own.some(({ fieldsV1 }) => claim(fieldsV1, change, object) > 0),
  )
}

/** 2 if the set has the very field, 1 if it has an atomic value around it, else 0. */
function claim(fieldSet: unknown, { path, removed, gone }: FieldChange, object: unknown): number {
  let node = fieldSet
  let value = object
  let depth = 0
  for (const step of path) {
    if (!isRecord(node)) return 0
    if (isLeaf(node)) return depth > 0 && !(gone && depth === path.length - 1) ? 1 : 0
    depth++
    value = childAt(value, step)
    node = typeof step === 'string' ? node[`f:${step}`] : memberFor(node, value)
  }
  return isRecord(node) && (!removed || isLeaf(node)) ? 2 : 0
}

function isLeaf(node: object): boolean {
  for (const _ in node) return false
  return true
}

function memberFor(list: Readonly<Record<string, unknown>>, entry: unknown): unknown {
  if (!isRecord(entry)) return list[`v:${JSON.stringify(entry)}`]
  const fits = (member: string): boolean =>
    member.startsWith('k:') && differences(JSON.parse(member.slice(2)), entry, { subset: true }).length === 0
  return list[Object.keys(list).find(fits) ?? '']
}
