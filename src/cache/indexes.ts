export type IndexFunctions<T> = Readonly<Record<string, (object: T) => readonly string[]>>

/** Finds the keys of objects by values derived from them. */
export class Indexes<T> {
  readonly #functions: readonly [string, IndexFunctions<T>[string]][]
  /** Most entries have one key, which is held without a set. */
  readonly #keys = new Map<string, string | Set<string>>()

  constructor(functions: IndexFunctions<T>) {
    this.#functions = Object.entries(functions)
  }

  /** The entries that an object is filed under. */
  entriesOf(object: T | undefined): string[] {
    const entries: string[] = []
    if (!object) return entries
    for (const [index, valuesOf] of this.#functions) {
      for (const value of valuesOf(object)) entries.push(indexEntry(index, value))
    }
    return entries
  }

  move(key: string, previous: T | undefined, current: T | undefined): void {
    for (const entry of this.entriesOf(previous)) this.#remove(entry, key)
    for (const entry of this.entriesOf(current)) this.#add(entry, key)
  }

  keys(entry: string): Iterable<string> {
    const keys = this.#keys.get(entry) ?? []
    return typeof keys === 'string' ? [keys] : keys
  }

  #add(entry: string, key: string): void {
    const keys = this.#keys.get(entry)
    if (typeof keys === 'object') keys.add(key)
    else this.#keys.set(entry, keys === undefined ? key : new Set([keys, key]))
  }

  #remove(entry: string, key: string): void {
    const keys = this.#keys.get(entry)
    const isEmptied = typeof keys === 'object' ? keys.delete(key) && keys.size === 0 : keys === key
    if (isEmptied) this.#keys.delete(entry)
  }
}

export function indexEntry(index: string, value: string): string {
  return `${index}=${value}`
}
