// V8 leaves the entries in each table that a long-lived Map or Set has outgrown, and Node leaves a removed listener
// linked to the next. What they held is then kept until the next full collection. These keep only an empty cell.

/** It is a class because V8 may move all later results of a literal to the old generation, with what they hold. */
export class Cell<Value> {
  value: Value | undefined

  constructor(value: Value) {
    this.value = value
  }
}

/** A map for values that reach a whole pass, and come and go with it. */
export class TransientMap<Key, Value> {
  readonly #cells = new Map<Key, Cell<Value>>()

  get size(): number {
    return this.#cells.size
  }

  has(key: Key): boolean {
    return this.#cells.has(key)
  }

  get(key: Key): Value | undefined {
    return this.#cells.get(key)?.value
  }

  set(key: Key, value: Value): void {
    const cell = this.#cells.get(key)
    if (cell) cell.value = value
    else this.#cells.set(key, new Cell(value))
  }

  delete(key: Key): void {
    const cell = this.#cells.get(key)
    if (cell) cell.value = undefined
    this.#cells.delete(key)
  }

  *values(): Generator<Value> {
    for (const { value } of this.#cells.values()) yield value as Value
  }
}
