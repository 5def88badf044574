import { isDeepStrictEqual } from 'node:util'
import { type Outcome, ready, stalled } from '../../../../index.js'
import type { Result } from '../each.js'
import { Refusal } from './api.js'

export interface Stored {
  readonly name: string
  /** It carries this SearchPolicy's marker. */
  readonly own: boolean
}

/** It names the thing too, so a copy that someone saves under another name is theirs. This is a stored format. */
export function markerOf(owner: string, name: string): string {
  return `Trimtab SearchPolicy ${owner}/${name}`
}

/** One sort of thing on the server. */
export interface Collection<Wanted extends { readonly name: string }, Live extends Stored> {
  readonly noun: string
  /** Someone else's thing of the wanted name serves just as well. */
  readonly anyWillDo?: boolean
  list(): Promise<readonly Live[]>
  /** Writes only on a difference. */
  ensure(wanted: Wanted, live: Live | undefined): Promise<void>
  remove(live: Live): Promise<unknown>
}

/** Prunes first, since the server refuses a renamed thing while its former self claims the same patterns. */
export async function sync<Wanted extends { readonly name: string }, Live extends Stored>(
  collection: Collection<Wanted, Live>,
  wanted: readonly Wanted[],
): Promise<Result[]> {
  const results: Result[] = []
  const attempt = async (name: string, work: Promise<unknown>): Promise<void> => {
    results.push([`${collection.noun} ${name}`, await work.then(() => ready(), refused)])
  }
  const stored = await collection.list()
  for (const live of stored) {
    if (live.own && !wanted.some(({ name }) => name === live.name)) await attempt(live.name, collection.remove(live))
  }
  for (const each of wanted) {
    const namesakes = stored.filter(({ name }) => name === each.name)
    const live = namesakes.find(({ own }) => own)
    if (live || namesakes.length === 0) await attempt(each.name, collection.ensure(each, live))
    else if (!collection.anyWillDo) {
      results.push([
        `${collection.noun} ${each.name}`,
        stalled('NotOwned', 'it exists without the marker of this SearchPolicy'),
      ])
    }
  }
  return results
}

export function refused(error: unknown): Outcome {
  if (error instanceof Refusal) return stalled('Refused', error.message)
  throw error
}

/** Equality as OpenSearch sees it: `a.b` is `{ a: { b } }`, 1 is "1", and null and the empty say nothing. */
export function equivalent(
  a: unknown,
  b: unknown,
  ignored: (path: string, value: string) => boolean = () => false,
): boolean {
  const significant = (value: unknown): Map<string, string> =>
    new Map(leavesOf(value).filter((leaf) => !ignored(...leaf)))
  return isDeepStrictEqual(significant(a), significant(b))
}

export function leavesOf(value: unknown, path = ''): [path: string, value: string][] {
  if (value === undefined || value === null) return []
  if (typeof value !== 'object') return [[path, String(value)]]
  return Object.entries(value).flatMap(([key, each]) => leavesOf(each, path ? `${path}.${key}` : key))
}
