import { messageOf } from '../client/errors.js'
import { fieldAt, isRecord } from '../kinds/object.js'
import type { LogFields } from './telemetry.js'

const placeholder = '[hidden]'
/** Anything shorter would match all over ordinary text. */
const shortestValue = 4
/** A shorter value is hidden only where it stands as a word, and a shorter line of a longer value is not hidden. */
const shortestFragment = 8
const deepestField = 8
/** `JSON.parse` quotes some twenty characters around a fault, too few to match a whole value. */
const jsonExcerpt = /Unexpected token '.{1,2}', (?:\.{3})?".{0,50}"(?:\.{3})?(?= is not valid JSON)/gs

/** Hides, in text that is about to leave the process, the values of the Secrets that one pass has touched. */
export class Redactor {
  readonly #unread = new Set<unknown>()
  #values: string[] = []

  /** Takes any object, and notes its values if it is a Secret. They are decoded only if there is text to scrub. */
  notice<T>(object: T): T {
    if (isSecret(object)) this.#unread.add(object)
    return object
  }

  conceal(value: string): void {
    const lines = value.split('\n').map((line) => line.trim())
    const inUrl = encodeURIComponent(Buffer.from(value).toString())
    const forms = [
      value,
      value.trim(),
      JSON.stringify(value).slice(1, -1),
      Buffer.from(value).toString('base64'),
      inUrl,
    ]
    if (value.length >= shortestValue) this.#values.push(...forms.filter(({ length }) => length >= shortestValue))
    if (lines.length > 1) this.#values.push(...lines.filter(({ length }) => length >= shortestFragment))
  }

  text(text: string): string {
    if (text === '') return text
    this.#readSecrets()
    const present = this.#values.filter((value) => text.includes(value)).sort((a, b) => b.length - a.length)
    return present.reduce(hide, this.#values.length > 0 ? text.replace(jsonExcerpt, placeholder) : text)
  }

  /** Scrubs the sentences in JSON data. A string without spaces may be a name or a URL that others act on, so it stays. */
  prose(data: unknown): unknown {
    if (typeof data === 'string') return /\s/.test(data) ? this.text(data) : data
    if (Array.isArray(data)) return data.map((entry) => this.prose(entry))
    if (!isRecord(data) || data instanceof Date) return data
    return Object.fromEntries(Object.entries(data).map(([name, entry]) => [name, this.prose(entry)]))
  }

  fields(fields: LogFields): LogFields {
    return this.#scrub(fields, 0) as LogFields
  }

  #scrub(value: unknown, depth: number): unknown {
    if (typeof value === 'string') return this.text(value)
    if (value instanceof Error) return this.text(messageOf(value))
    if (typeof value !== 'object' || value === null || value instanceof Date) return value
    if (depth > deepestField || ArrayBuffer.isView(value)) return placeholder
    if (Array.isArray(value)) return value.map((entry) => this.#scrub(entry, depth + 1))
    if (isSecret(value)) return `Secret ${fieldAt(value, 'metadata', 'name')} ${placeholder}`
    return Object.fromEntries(Object.entries(value).map(([name, entry]) => [name, this.#scrub(entry, depth + 1)]))
  }

  #readSecrets(): void {
    for (const secret of this.#unread) {
      for (const encoded of valuesAt(secret, 'data')) {
        this.conceal(Buffer.from(encoded, 'base64').toString())
        if (encoded.length >= shortestFragment) this.#values.push(encoded)
      }
      for (const plain of valuesAt(secret, 'stringData')) this.conceal(plain)
    }
    this.#unread.clear()
  }
}

function isSecret(object: unknown): boolean {
  return fieldAt(object, 'kind') === 'Secret' && fieldAt(object, 'apiVersion') === 'v1'
}

function valuesAt(secret: unknown, field: string): string[] {
  const values = fieldAt(secret, field)
  return isRecord(values) ? Object.values(values).filter((value) => typeof value === 'string') : []
}

function hide(text: string, value: string): string {
  if (value.length >= shortestFragment) return text.replaceAll(value, placeholder)
  const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return text.replace(new RegExp(`(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`, 'g'), placeholder)
}
