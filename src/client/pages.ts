import { ListReader } from './codec/list-reader.js'
import type { Page } from './requests.js'
import type { Consumer } from './transport/drain.js'

/** Asks for the page at a token. `open` is called anew for each attempt. */
export type PageRequest = (token: string | undefined, signal: AbortSignal, open: () => Consumer) => Promise<void>

/** Gives what a page holds in place of an item, if anything. `previous` is the last that the page holds so far. */
export type Convert<T> = (item: T, previous: T | undefined) => T | undefined

export interface PagesOptions<T> {
  readonly skipManagedFields: boolean | undefined
  /** Called as each item is parsed, so that what it drops is never held for as long as a page takes. */
  readonly convert: Convert<T>
}

interface PageUnderWay<T> {
  /** The next page's token, as soon as there is word of it. It never rejects. */
  readonly announced: Promise<string | undefined>
  readonly whole: Promise<Page<T> & { readonly next: string | undefined }>
  cancel(): void
}

/**
 * The pages of one list. The server takes longer to encode a page than we do to read it, so the next one is asked for
 * as soon as its token has arrived. No more than two are under way.
 */
export async function* pagesOf<T>(request: PageRequest, options: PagesOptions<T>): AsyncGenerator<Page<T>> {
  const begin = (token: string | undefined): PageUnderWay<T> | undefined =>
    token ? beginPage(token, request, options) : undefined
  let ahead: PageUnderWay<T> | undefined = beginPage(undefined, request, options)
  try {
    while (ahead) {
      const current: PageUnderWay<T> = ahead
      const announced: string | undefined = await current.announced
      ahead = begin(announced)
      const { items, resourceVersion, next } = await current.whole
      // A second attempt at the first page takes a new snapshot, with tokens of its own.
      if (next !== announced) {
        ahead?.cancel()
        ahead = begin(next)
      }
      yield { items, resourceVersion }
    }
  } finally {
    ahead?.cancel()
  }
}

function beginPage<T>(token: string | undefined, request: PageRequest, options: PagesOptions<T>): PageUnderWay<T> {
  const abort = new AbortController()
  let announce: (next: string | undefined) => void
  const announced = new Promise<string | undefined>((resolve) => {
    announce = resolve
  })
  const read = async (): Promise<Awaited<PageUnderWay<T>['whole']>> => {
    let items: T[] = []
    let reader: ListReader<T> | undefined
    await request(token, abort.signal, () => {
      items = []
      reader = new ListReader<T>({
        skipManagedFields: options.skipManagedFields,
        onHead: ({ metadata }) => announce(metadata?.continue),
        onItem: (item) => {
          const converted = options.convert(item, items.at(-1))
          if (converted) items.push(converted)
        },
      })
      return (chunk) => reader?.write(chunk)
    })
    const { metadata } = reader?.end() ?? {}
    if (!metadata) throw new Error('The answer from the API server is not a list')
    return { items, resourceVersion: metadata.resourceVersion ?? '', next: metadata.continue }
  }
  const whole = read()
  const nothingAhead = (): void => announce(undefined)
  whole.then(nothingAhead, nothingAhead)
  return { announced, whole, cancel: () => abort.abort() }
}
