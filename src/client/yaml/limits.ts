import { InputError } from '../errors.js'

/** Each holds for all the input of one call. */
export const limits = {
  bytes: 64 * 2 ** 20,
  objects: 20_000,
  depth: 200,
  /** How much aliases may add to a file, counting a character as 1 and a node as `nodeWeight`. */
  aliasExpansion: 16 * 2 ** 20,
} as const

export const nodeWeight = 16

export function checkBytes(bytes: number, source: string): void {
  if (bytes > limits.bytes) throw new InputError(`${source}: the input is over the limit of 64 MiB`)
}

export function checkObjects(count: number, source: string): void {
  if (count > limits.objects) throw new InputError(`${source}: the input is over the limit of 20,000 objects`)
}

export const tooDeep = `the nesting is over the limit of ${limits.depth} levels`
