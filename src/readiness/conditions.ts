import { fieldAt } from '../kinds/object.js'
import { listAt, numberAt, textAt } from './fields.js'
import { codeOf, type State, type Verdict, verdict } from './verdict.js'

/** A condition with its dialect removed. */
export interface Reading {
  readonly type: string
  /** Undefined for `Unknown`. */
  readonly holds: boolean | undefined
  readonly reason: string
  readonly message: string
  readonly severity: string
  readonly generation: number | undefined
}

export function readConditions(entries: readonly unknown[]): readonly Reading[] {
  return entries.map((entry) => ({
    type: textAt(entry, 'type'),
    holds: truthOf(fieldAt(entry, 'status')),
    reason: textAt(entry, 'reason'),
    message: textAt(entry, 'message'),
    severity: textAt(entry, 'severity'),
    generation: numberAt(entry, 'observedGeneration'),
  }))
}

export function conditionNamed(object: unknown, type: string): Reading | undefined {
  return readConditions(listAt(object, 'status', 'conditions')).find((each) => each.type === type)
}

export function truthOf(value: unknown): boolean | undefined {
  if (typeof value === 'boolean') return value
  const text = typeof value === 'string' ? value.toLowerCase() : ''
  return text === 'true' || text === 'false' ? text === 'true' : undefined
}

/** A verdict in the condition's own words. */
export function citing(state: State, { type, holds, reason, message }: Reading): Verdict {
  const name = codeOf(type, 'Ready')
  const status = holds === undefined ? 'Unknown' : holds ? 'True' : 'False'
  const code = codeOf(reason, holds ? name : `Not${name}`)
  return verdict(state, code, message || `${type} is ${status}${reason && ` (${reason})`}`)
}
