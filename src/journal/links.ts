import type { PassRef } from './records.js'

/** One version of an object. Either side may learn of it first, since a watch can be quicker than a write's answer. */
export interface Link {
  writer: PassRef | undefined
  woke: PassRef[] | undefined
}

const maxWoken = 16

/** Joins a write to the passes that it woke, by the version that it made. It knows only recent versions. */
export class Links {
  readonly #capacity: number
  #recent = new Map<string, Link>()
  #older = new Map<string, Link>()

  constructor(capacity: number) {
    this.#capacity = capacity
  }

  writtenBy(version: string, pass: PassRef): Link {
    const link = this.#of(version)
    link.writer ??= pass
    return link
  }

  woke(version: string, pass: PassRef): Link {
    const link = this.#of(version)
    if (!link.woke) link.woke = [pass]
    else if (link.woke.length < maxWoken && !link.woke.includes(pass)) link.woke.push(pass)
    return link
  }

  #of(version: string): Link {
    const known = this.#recent.get(version) ?? this.#older.get(version)
    if (known) return known
    if (this.#recent.size >= this.#capacity / 2) {
      // A kept pass holds on to its links. Only a pass that was woken asks for the writer, and no more can be.
      for (const link of this.#older.values()) if (!link.woke) link.writer = undefined
      this.#older = this.#recent
      this.#recent = new Map()
    }
    const link = { writer: undefined, woke: undefined }
    this.#recent.set(version, link)
    return link
  }
}
