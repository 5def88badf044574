import type { z } from 'zod'
import { coreOf, layersOf, listKeysOf, rulesKey, type ValidationRule } from '../kinds/schema.js'
import { constraintsOf, SchemaError } from './constraints.js'
import type { JsonSchema } from './json-schema.js'

const anything: JsonSchema = { 'x-kubernetes-preserve-unknown-fields': true }

/** The structural schema of a CRD field. What it cannot express is an error that names the field. */
export function structuralSchema(schema: z.ZodType, path: string, ancestors: readonly z.ZodType[] = []): JsonSchema {
  const core = coreOf(schema)
  if (ancestors.includes(core)) throw new SchemaError(path, 'a recursive type', 'use z.unknown() for the inner part')
  const layers = layersOf(schema)
  const base = typeOf(core, path, (inner, step) => structuralSchema(inner, path + step, [...ancestors, core]))
  const rules = [
    ...layers.flatMap((layer) => (layer.meta()?.[rulesKey] ?? []) as ValidationRule[]),
    ...(isImmutable(schema) ? [{ rule: 'self == oldSelf', message: 'is immutable' }] : []),
    ...(base[rulesKey] ?? []),
  ]
  const keys = listKeysOf(schema)
  const defaulted = layers.find(({ def }) => 'defaultValue' in def)
  return {
    description: layers.map((layer) => layer.description).find(Boolean),
    ...base,
    ...Object.assign({}, ...layers.map((layer) => constraintsOf(layer, path))),
    nullable: layers.some(({ def }) => def.type === 'nullable') || undefined,
    default: defaulted && (defaulted.def as { defaultValue?: unknown }).defaultValue,
    ...(keys && { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [...keys] }),
    [rulesKey]: rules.length > 0 ? rules : undefined,
  }
}

type Descend = (inner: z.ZodType, step: string) => JsonSchema

function typeOf(schema: z.ZodType, path: string, descend: Descend): JsonSchema {
  const { type } = schema.def
  switch (type) {
    case 'string':
    case 'number':
    case 'boolean':
      if ('coerce' in schema.def && schema.def.coerce) throw new SchemaError(path, 'z.coerce', 'use the plain type')
      return { type }
    case 'any':
    case 'unknown':
      return anything
    case 'enum':
    case 'literal':
      return enumeration([...(schema._zod.values ?? [])], path)
    case 'array':
      return { type, items: descend((schema as z.ZodArray<z.ZodType>).element, '[]') }
    case 'object':
      return object(schema as z.ZodObject, path, descend)
    case 'record':
      return record(schema as z.ZodRecord<z.ZodString, z.ZodType>, path, descend)
    case 'union':
      return union(
        (schema as z.ZodUnion<z.ZodType[]>).options.map((option) => descend(option, '')),
        path,
      )
    case 'pipe':
    case 'transform':
      throw new SchemaError(
        path,
        'a transform',
        'objects reach a controller as they are stored, so convert in reconcile',
      )
    default:
      throw new SchemaError(path, `z.${type}()`, 'use strings, numbers, booleans, enums, arrays, objects and records')
  }
}

function enumeration(values: readonly unknown[], path: string): JsonSchema {
  const [type, ...others] = new Set(values.map((value) => (Number.isInteger(value) ? 'integer' : typeof value)))
  if (!type || others.length > 0 || !['string', 'integer', 'number', 'boolean'].includes(type)) {
    throw new SchemaError(path, 'these literal values', 'use values of one JSON type')
  }
  return { type, enum: values }
}

function object({ shape, def }: z.ZodObject, path: string, descend: Descend): JsonSchema {
  const fields = Object.entries<z.ZodType>(shape)
  const rest = def.catchall?._zod.def.type ?? 'never'
  if (!['never', 'unknown', 'any'].includes(rest)) throw new SchemaError(path, 'a typed catchall', 'use z.record()')
  const required = fields.filter(([, field]) => !mayBeLeftOut(field)).map(([name]) => name)
  // A rule on the field itself does not run while the field is absent on either side.
  const presenceRules = fields
    .filter(([, field]) => isImmutable(field) && field._zod.optout === 'optional')
    .map(([name]) => ({
      rule: `has(self.${celName(name)}) == has(oldSelf.${celName(name)})`,
      message: 'is immutable',
      fieldPath: `['${name}']`,
    }))
  return {
    type: 'object',
    ...(rest !== 'never' && anything),
    properties:
      fields.length > 0
        ? Object.fromEntries(fields.map(([name, field]) => [name, descend(field, `.${name}`)]))
        : undefined,
    required: required.length > 0 ? required : undefined,
    [rulesKey]: presenceRules,
  }
}

function record(
  { keyType, valueType }: z.ZodRecord<z.ZodString, z.ZodType>,
  path: string,
  descend: Descend,
): JsonSchema {
  const { type, ...limits } = JSON.parse(JSON.stringify(descend(keyType, ' (keys)')))
  if (type !== 'string' || Object.keys(limits).length > 0) {
    throw new SchemaError(
      path,
      "limits on a record's keys",
      'use z.string() keys, with rule(..., "self.all(key, ...)")',
    )
  }
  const free = ['unknown', 'any'].includes(valueType.def.type)
  return free ? { type: 'object', ...anything } : { type: 'object', additionalProperties: descend(valueType, '.*') }
}

function union(options: readonly JsonSchema[], path: string): JsonSchema {
  if (options.every((option) => option.enum))
    return enumeration(
      options.flatMap((option) => option.enum ?? []),
      path,
    )
  const [integer, string] = ['integer', 'string'].map((type) => options.find((option) => option.type === type))
  if (options.length === 2 && integer && string && !integer.enum && !string.enum) {
    const anyOf = [{ type: 'integer' }, { type: 'string' }]
    return {
      ...integer,
      ...string,
      ...boundsOf(integer),
      type: undefined,
      format: undefined,
      anyOf,
      'x-kubernetes-int-or-string': true,
    }
  }
  throw new SchemaError(path, 'a union other than int-or-string', 'use one object with optional fields, and rule()')
}

function boundsOf({ minimum, maximum, exclusiveMinimum, exclusiveMaximum }: JsonSchema): JsonSchema {
  return { minimum, maximum, exclusiveMinimum, exclusiveMaximum }
}

function mayBeLeftOut(schema: z.ZodType): boolean {
  return schema._zod.optin !== undefined
}

function isImmutable(schema: z.ZodType): boolean {
  return layersOf(schema).some((layer) => layer.meta()?.immutable === true)
}

const celKeywords = new Set(
  'true false null in as break const continue else for function if import let loop package namespace return var void while'.split(
    ' ',
  ),
)
const celEscapes: Readonly<Record<string, string>> = { __: 'underscores', '.': 'dot', '-': 'dash', '/': 'slash' }

function celName(field: string): string {
  return celKeywords.has(field) ? `__${field}__` : field.replace(/__|[./-]/g, (found) => `__${celEscapes[found]}__`)
}
