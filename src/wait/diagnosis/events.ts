import { Event } from '../../kinds/built-in.js'
import type { KubeObject } from '../../kinds/object.js'
import { type ClusterReader, tryList } from './reader.js'

/** The Events about an object, newest first. Its uid keeps out those of an earlier object of the same name. */
export async function eventsAbout({ metadata }: KubeObject, reader: ClusterReader): Promise<readonly Event[]> {
  const selection = { namespace: metadata.namespace, fields: { 'involvedObject.uid': metadata.uid } }
  return ((await tryList(reader, Event, selection)) ?? []).toSorted((a, b) => lastSeen(b) - lastSeen(a))
}

export function lastSeen({ series, lastTimestamp, eventTime, metadata }: Event): number {
  return Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? '')
}

/** The newest failure of one of these probes of a container. */
export function probeFailure(
  events: readonly Event[],
  container: string,
  probes: readonly ('Readiness' | 'Liveness' | 'Startup')[],
): { readonly probe: string; readonly event: Event } | undefined {
  for (const event of events) {
    const probe = probes.find((each) => event.message?.startsWith(`${each} probe `))
    const concerned = event.involvedObject.fieldPath?.endsWith(`{${container}}`) ?? true
    if (event.reason === 'Unhealthy' && probe && concerned) return { probe: probe.toLowerCase(), event }
  }
  return undefined
}
