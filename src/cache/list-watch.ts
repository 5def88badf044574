import type { Client } from '../client/client.js'
import type { WatchEvent } from '../client/requests.js'
import type { Kind, WatchOptions } from '../kinds/kind.js'
import type { KubeObject } from '../kinds/object.js'
import { requirementsOf, type Selection } from '../kinds/selector.js'
import type { Slice } from './partition.js'

interface ListPage<T> {
  readonly resourceVersion: string
  readonly items: readonly T[]
}

interface ListCall<T> {
  readonly signal: AbortSignal
  readonly slice?: Slice | undefined
  /** The pages hold what this returns. */
  storedForm(object: T, neighbour: T | undefined): T
}

interface WatchCall<T extends KubeObject> {
  readonly resourceVersion: string
  readonly signal: AbortSignal
  readonly slice?: Slice | undefined
  /** The server has accepted the watch. */
  onOpen(): void
  onEvent(event: WatchEvent<T>): void
}

/** All that an informer asks of a server, for one selection. Both calls reject when their signal aborts. */
export interface ListWatch<T extends KubeObject> {
  list(call: ListCall<T>): AsyncIterable<ListPage<T>>
  /** Resolves when the server ends the watch in good order. */
  watch(call: WatchCall<T>): Promise<void>
}

export function listWatchOf<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  options: WatchOptions<T>,
): ListWatch<T> {
  // Watches by name can number thousands.
  const longLived = options.fields?.['metadata.name'] !== undefined
  return {
    list({ signal, slice, storedForm }) {
      const request = { ...within(options, slice), skipManagedFields: !options.keepManagedFields, signal }
      return client.convertedPages(kind, request, (object, neighbour) =>
        !slice || slice.includes(object) ? storedForm(object, neighbour) : undefined,
      )
    },
    watch: ({ onEvent, slice, ...call }) =>
      client.watch(kind, { ...within(options, slice), ...call, longLived }, (event) =>
        // It may have been in the slice before.
        onEvent(
          slice && event.type !== 'BOOKMARK' && !slice.includes(event.object) ? { ...event, type: 'DELETED' } : event,
        ),
      ),
  }
}

export function within<Options extends Selection>(options: Options, slice: Slice | undefined): Options {
  if (!slice) return options
  return { ...options, labels: { matchExpressions: [...requirementsOf(options.labels), ...slice.requirements] } }
}
