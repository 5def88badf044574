import type { z } from 'zod'
import type { JsonSchema } from './json-schema.js'

/** A schema says something that a CRD cannot. */
export class SchemaError extends TypeError {
  override readonly name = 'SchemaError'

  constructor(path: string, what: string, advice: string) {
    super(`${path}: a CRD cannot express ${what}; ${advice}`)
  }
}

type CheckDefinition = z.core.$ZodChecks['_zod']['def'] | z.core.$ZodCheckStringFormatDef

const formats: Readonly<Record<string, string>> = { url: 'uri', datetime: 'date-time', base64: 'byte' }

/** What a schema's own checks, such as `.min()` and `.regex()`, become. */
export function constraintsOf(schema: z.ZodType, path: string): JsonSchema {
  // A format such as z.int() or z.email() is a check in itself.
  const own = 'check' in schema.def ? [schema.def] : []
  const checks = [...own, ...(schema.def.checks ?? []).map((check) => check._zod.def)] as CheckDefinition[]
  const result: JsonSchema = {}
  for (const check of checks) {
    const added = constraintOf(check, schema.def.type === 'array', path)
    // A second limit of the same sort must hold as well as the first, not in its place.
    if (Object.keys(added).some((keyword) => keyword in result && keyword !== 'type'))
      result.allOf = [...(result.allOf ?? []), added]
    else Object.assign(result, added)
  }
  return result
}

function constraintOf(check: CheckDefinition, isArray: boolean, path: string): JsonSchema {
  const [min, max] = isArray ? ['minItems', 'maxItems'] : ['minLength', 'maxLength']
  switch (check.check) {
    case 'greater_than':
      return { minimum: Number(check.value), ...(!check.inclusive && { exclusiveMinimum: true }) }
    case 'less_than':
      return { maximum: Number(check.value), ...(!check.inclusive && { exclusiveMaximum: true }) }
    case 'multiple_of':
      return { multipleOf: Number(check.value) }
    case 'min_length':
      return { [min]: check.minimum }
    case 'max_length':
      return { [max]: check.maximum }
    case 'length_equals':
      return { [min]: check.length, [max]: check.length }
    case 'number_format':
      return numberFormat(check.format)
    case 'string_format':
      return stringFormat(check, path)
    default: {
      const what =
        (check as { check: string }).check === 'overwrite' ? 'a rewrite such as .trim()' : '.refine() or a custom check'
      throw new SchemaError(path, what, 'say it in CEL with rule()')
    }
  }
}

function numberFormat(format: z.core.$ZodNumberFormats): JsonSchema {
  if (format === 'int32') return { type: 'integer', format, minimum: -(2 ** 31), maximum: 2 ** 31 - 1 }
  if (format === 'uint32') return { type: 'integer', minimum: 0, maximum: 2 ** 32 - 1 }
  return format === 'safeint' ? { type: 'integer' } : {}
}

function stringFormat({ format, pattern }: z.core.$ZodCheckStringFormatDef, path: string): JsonSchema {
  const known = formats[format]
  if (known && format !== 'datetime') return { format: known }
  if (!pattern) throw new SchemaError(path, `the string format ${format}`, 'use .regex() or rule()')
  if (/\(\?<?[=!]|\\[1-9k]/.test(pattern.source.replaceAll('\\\\', ''))) {
    if (format === 'email' || format === 'hostname') return { format }
    throw new SchemaError(path, 'a pattern with look-around or back-references', 'the API server uses RE2')
  }
  const flags = pattern.flags.replace(/[^ims]/g, '')
  return { format: known, pattern: `${flags && `(?${flags})`}${pattern.source}` }
}
