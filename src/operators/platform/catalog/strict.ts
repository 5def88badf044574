import type { z } from 'zod'
import { fieldAt, isRecord } from '../../../kinds/index.js'
import { InputError } from '../../../wait/index.js'

const mostProblems = 5

/** Checks what a person wrote against a schema. A misspelt field is an error, and one left empty counts as absent. */
export function parseStrictly<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  source: string,
): z.output<Schema> {
  const given = withoutBlanks(input ?? {})
  const { data, error } = schema.safeParse(given, { reportInput: true })
  const problems = error
    ? error.issues.map(describe)
    : unknownFields(given, data, []).map((path) => `${path.join('.')} is not a known field`)
  if (problems.length === 0) return data as z.output<Schema>
  throw new InputError(`${source}: ${problems.slice(0, mostProblems).join('; ')}`)
}

/** Inside `values` a null has a meaning, and a component with nothing under its name is still a component. */
function withoutBlanks(value: unknown, holdsComponents = false): unknown {
  if (Array.isArray(value)) return value.map((entry) => withoutBlanks(entry))
  if (!isRecord(value)) return value
  const fields = Object.entries(value).flatMap(([name, inner]) => {
    if (holdsComponents) return [[name, withoutBlanks(inner ?? {})]]
    if (inner === null) return []
    return [[name, name === 'values' ? inner : withoutBlanks(inner, name === 'components')]]
  })
  return Object.fromEntries(fields)
}

function unknownFields(given: unknown, parsed: unknown, path: readonly string[]): (readonly string[])[] {
  if (Array.isArray(given) && Array.isArray(parsed)) {
    return given.flatMap((entry, index) => unknownFields(entry, parsed[index], [...path, String(index)]))
  }
  if (!isRecord(given)) return []
  return Object.entries(given).flatMap(([name, inner]) => {
    const kept = fieldAt(parsed, name)
    return kept === undefined ? [[...path, name]] : unknownFields(inner, kept, [...path, name])
  })
}

function describe(issue: z.core.$ZodIssue): string {
  const field = issue.path.join('.') || 'the file'
  if (issue.code !== 'invalid_type') return `${field}: ${issue.message}`
  if (issue.input === undefined) return `${field} is missing`
  if (issue.expected === 'string' && typeof issue.input !== 'object') {
    return `${field} must be a string, but YAML reads it as a ${typeof issue.input}: put it in quotes`
  }
  return `${field}: ${issue.message}`
}
