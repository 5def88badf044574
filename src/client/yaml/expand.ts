import { isRecord } from '../../kinds/object.js'
import { InputError } from '../errors.js'
import { limits, nodeWeight, tooDeep } from './limits.js'
import { mergeMark } from './scalars.js'

/** Turns what the parser built, in which aliases share their parts, into plain JSON. One serves one file. */
export class Expander {
  readonly #seen = new WeakSet<object>()
  #allowance: number

  constructor(textLength: number) {
    this.#allowance = textLength + limits.aliasExpansion
  }

  expand(value: unknown, where: string, depth = 0, aliased = false): unknown {
    this.#spend((typeof value === 'string' ? value.length : 0) + (aliased ? nodeWeight : 0), where)
    if (typeof value === 'string') return value.startsWith(mergeMark) ? '<<' : value
    if (typeof value === 'number' && !Number.isFinite(value)) {
      throw new InputError(`${where}: JSON has no infinity or NaN: put the value in quotes`)
    }
    if (typeof value !== 'object' || value === null) return value
    // An alias inside its own anchor ends here too.
    if (depth >= limits.depth) throw new InputError(`${where}: ${tooDeep}`)
    const again = this.#seen.has(value)
    this.#seen.add(value)
    if (Array.isArray(value)) return value.map((item) => this.expand(item, where, depth + 1, again))
    const entries = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
      if (again) this.#spend(key.length, where)
      const expanded = this.expand(item, where, depth + 1, again)
      return key.startsWith(mergeMark) ? merged(expanded, where) : [[key, expanded]]
    })
    return Object.fromEntries(entries)
  }

  #spend(amount: number, where: string): void {
    this.#allowance -= amount
    if (this.#allowance < 0) throw new InputError(`${where}: the aliases expand past the limit of 16 MiB`)
  }
}

/** As in kubectl, a merge overrides the keys above it, and the first of a list of merges wins. */
function merged(value: unknown, where: string): [string, unknown][] {
  return (Array.isArray(value) ? value.toReversed() : [value]).flatMap((each) => {
    if (!isRecord(each)) throw new InputError(`${where}: "<<" merges only a mapping or a list of mappings`)
    return Object.entries(each)
  })
}
