export type IndexFunctions<T> = Readonly<Record<string, (object: T) => readonly string[]>>

/** Finds the keys of objects by values derived from them. */
export class Indexes<T> {
  readonly #functions: IndexFunctions<T>
  readonly #keys = new Map<string, Set<string>>()

  constructor(functions: IndexFunctions<T>) {
    this.#functions = functions
  }

  /** The entries that an object is filed under. */
  entriesOf(object: T | undefined): string[] {
    if (!object) return []
    return Object.entries(this.#functions).flatMap(([index, valuesOf]) =>
      valuesOf(object).map((value) => indexEntry(index, value)),
    )
  }

  move(key: string, previous: T | undefined, current: T | undefined): void {
    for (const entry of this.entriesOf(previous)) {
      const keys = this.#keys.get(entry)
      keys?.delete(key)
      if (keys?.size === 0) this.#keys.delete(entry)
    }
    for (const entry of this.entriesOf(current)) this.#keys.set(entry, (this.#keys.get(entry) ?? new Set()).add(key))
  }

  keys(entry: string): Iterable<string> {
    return this.#keys.get(entry) ?? []
  }
}

export function indexEntry(index: string, value: string): string {
  return `${index}=${value}`
}
