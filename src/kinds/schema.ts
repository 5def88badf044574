import type { z } from 'zod'

/** A CEL rule that the API server enforces. `self` is the value, and `oldSelf` the value before an update. */
export interface ValidationRule {
  readonly rule: string
  readonly message?: string
  readonly messageExpression?: string
  readonly fieldPath?: string
}

export const rulesKey = 'x-kubernetes-validations'
export const listKeysKey = 'x-kubernetes-list-map-keys'

/** Adds a CEL rule to a field: the CRD's way to say what `.refine` says. */
export function rule<Schema extends z.ZodType>(schema: Schema, expression: string, message: string): Schema {
  const earlier = (schema.meta()?.[rulesKey] ?? []) as readonly ValidationRule[]
  return schema.meta({ ...schema.meta(), [rulesKey]: [...earlier, { rule: expression, message }] })
}

/** Marks a field that cannot be changed, added or removed after the object is created. */
export function immutable<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ ...schema.meta(), immutable: true })
}

/** Marks a list whose entries are told apart by key, so that their order does not count. */
export function keyedList<Schema extends z.ZodArray>(
  schema: Schema,
  ...keys: [keyof z.output<Schema>[number] & string, ...(keyof z.output<Schema>[number] & string)[]]
): Schema {
  return schema.meta({ ...schema.meta(), [listKeysKey]: keys })
}

const wrappers = new Set(['optional', 'nullable', 'default', 'prefault', 'readonly', 'nonoptional'])

/** The schema under `.optional()`, `.default()` and their like, outermost first. The last is the type itself. */
export function layersOf(schema: z.ZodType): [...z.ZodType[], z.ZodType] {
  const { def } = schema
  return wrappers.has(def.type) && 'innerType' in def ? [schema, ...layersOf(def.innerType as z.ZodType)] : [schema]
}

export function coreOf(schema: z.ZodType): z.ZodType {
  return layersOf(schema).at(-1) ?? schema
}

/** The fields of an object schema, or none for any other. */
export function fieldsOf(schema: z.ZodType | undefined): Readonly<Record<string, z.ZodType>> {
  const core = schema && coreOf(schema)
  return core?.def.type === 'object' ? (core as z.ZodObject).shape : {}
}

export function listKeysOf(schema: z.ZodType): readonly string[] | undefined {
  return layersOf(schema)
    .map((layer) => layer.meta()?.[listKeysKey] as readonly string[] | undefined)
    .find(Boolean)
}
