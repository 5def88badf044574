import { parse } from './wire-format.js'

export interface ListHead {
  readonly metadata?: { readonly resourceVersion?: string; readonly continue?: string }
}

export interface ListReaderOptions<T> {
  /** Leaves each item's `managedFields` empty. They are half of a typical object, and the slower half to parse. */
  readonly skipManagedFields?: boolean | undefined
  /** Told of the fields that come before the items, as soon as they have arrived. */
  onHead?(head: ListHead): void
  onItem(item: T): void
}

const quote = 0x22
const backslash = 0x5c
const openBracket = 0x5b
const closeBracket = 0x5d
const openBrace = 0x7b
const closeBrace = 0x7d
/** How deep each part of `{"items":[{"metadata":{"managedFields":[` lies. */
const depths = { items: 2, item: 3, metadata: 4, managedFields: 5 }

/**
 * Parses a list item by item as its chunks arrive, however they were cut, so that a page is never held whole as text.
 * It only finds where items begin and end. `JSON.parse` reads them, and the rest of the list.
 */
export class ListReader<T> {
  readonly #options: ListReaderOptions<T>
  /** The list's text without its items. */
  readonly #envelope: Buffer[] = []
  /** The text of the current item from earlier chunks. */
  #item: Buffer[] = []
  #itemLength = 0
  /** For each array in a field of the item: where that field's value begins, and where the array begins and ends. */
  #arrays: { readonly parent: number; readonly start: number; end: number }[] = []
  #parent = 0
  #depth = 0
  #inItems = false
  #inString = false
  #escaped = false

  constructor(options: ListReaderOptions<T>) {
    this.#options = options
  }

  write(chunk: Buffer): void {
    /** Where the text that is not yet put away begins. */
    let from = 0
    const { length } = chunk
    for (let at = this.#nextBracket(chunk, 0); at < length; at = this.#nextBracket(chunk, at + 1)) {
      const byte = chunk[at]
      const opens = byte === openBrace || byte === openBracket
      const depth = opens ? ++this.#depth : this.#depth--
      if (depth === depths.items && (byte === openBracket || byte === closeBracket)) {
        this.#inItems = opens
        if (opens) this.#beginItems(chunk.subarray(from, at + 1))
        from = at
      } else if (!this.#inItems) continue
      else if (depth === depths.item && opens) from = at
      else if (depth === depths.item) this.#endItem(chunk.subarray(from, at + 1))
      else this.#noteField(byte, depth, this.#itemLength + at - from)
    }
    if (!this.#inItems) this.#envelope.push(chunk.subarray(from))
    else if (this.#depth >= depths.item) {
      this.#item.push(chunk.subarray(from))
      this.#itemLength += length - from
    }
  }

  /** Throws unless the list was whole. */
  end(): ListHead {
    return parse(Buffer.concat(this.#envelope).toString())
  }

  /**
   * The position of the next bracket or brace that is outside a string and no deeper than `managedFields`, or else the
   * chunk's length. Every byte of a list passes through here, so strings are skipped in a loop of their own.
   */
  #nextBracket(chunk: Buffer, start: number): number {
    const { length } = chunk
    let at = this.#escaped ? start + 1 : start
    let inString = this.#inString
    let depth = this.#depth
    for (; at < length; at++) {
      if (inString) {
        while (at < length && chunk[at] !== quote) at += chunk[at] === backslash ? 2 : 1
        if (at >= length) break
        inString = false
        continue
      }
      const byte = chunk[at]
      if (byte === quote) inString = true
      else if (byte === openBrace || byte === openBracket) {
        if (depth < depths.managedFields) break
        depth++
      } else if (byte === closeBrace || byte === closeBracket) {
        if (depth <= depths.managedFields) break
        depth--
      }
    }
    this.#depth = depth
    this.#inString = inString
    this.#escaped = at > length
    return Math.min(at, length)
  }

  #beginItems(head: Buffer): void {
    this.#envelope.push(head)
    this.#options.onHead?.(parse(`${Buffer.concat(this.#envelope)}]}`))
  }

  #noteField(byte: number | undefined, depth: number, offset: number): void {
    const last = this.#arrays.at(-1)
    if (depth === depths.metadata) this.#parent = offset
    else if (byte === openBracket) this.#arrays.push({ parent: this.#parent, start: offset, end: offset })
    else if (byte === closeBracket && last) last.end = offset
  }

  #endItem(tail: Buffer): void {
    const text = this.#item.length > 0 ? Buffer.concat([...this.#item, tail]) : tail
    const skipped = this.#options.skipManagedFields
      ? this.#arrays.find(
          ({ parent, start }) => isValueOf('metadata', text, parent) && isValueOf('managedFields', text, start),
        )
      : undefined
    this.#item = []
    this.#itemLength = 0
    this.#arrays = []
    const kept = skipped
      ? text.toString('utf8', 0, skipped.start + 1) + text.toString('utf8', skipped.end)
      : text.toString()
    this.#options.onItem(parse(kept))
  }
}

/** False for JSON with spaces in it, which is then merely parsed whole. */
function isValueOf(field: string, text: Buffer, offset: number): boolean {
  const before = text.toString('latin1', Math.max(0, offset - field.length - 4), offset)
  return before === `{"${field}":` || before === `,"${field}":`
}
