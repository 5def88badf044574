import { createHash } from 'node:crypto'
import type { Client } from '../../client/client.js'
import { ApiError } from '../../client/errors.js'
import { Event, type Pod } from '../../kinds/built-in.js'

export interface PodEvent {
  readonly type: 'Normal' | 'Warning'
  readonly reason: string
  readonly message: string
  /** The container that it concerns, as in `spec.containers{app}`. */
  readonly fieldPath?: string
}

export const normal = (reason: string, message: string): PodEvent => ({ type: 'Normal', reason, message })
export const warning = (reason: string, message: string): PodEvent => ({ type: 'Warning', reason, message })

/** Kubernetes keeps whole seconds. */
export const timestamp = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+/, '')

/** Records Events under the name of the component that is being played. A repeat counts up. */
export async function recordEvents(
  client: Client,
  pod: Pod,
  component: 'kubelet' | 'default-scheduler',
  events: readonly PodEvent[],
): Promise<void> {
  const { name, namespace, uid } = pod.metadata
  for (const { fieldPath, ...event } of events) {
    const digest = createHash('sha256').update([uid, fieldPath, event.reason, event.message].join()).digest('hex')
    const metadata = { name: `${name.slice(0, 230).replace(/[.-]+$/, '')}.${digest.slice(0, 16)}`, namespace }
    const now = timestamp(Date.now())
    try {
      await client.create(Event, {
        ...event,
        metadata,
        involvedObject: { apiVersion: 'v1', kind: 'Pod', name, namespace, uid, fieldPath },
        source: { component, host: pod.spec?.nodeName },
        reportingComponent: component,
        firstTimestamp: now,
        lastTimestamp: now,
        count: 1,
      })
    } catch (error) {
      // Any other refusal, such as that of a namespace that is being deleted, only costs the Event.
      if (!(error instanceof ApiError)) throw error
      const earlier = error.code === 409 ? await client.find(Event, metadata) : undefined
      if (earlier) await client.patch(Event, metadata, { count: (earlier.count ?? 0) + 1, lastTimestamp: now })
    }
  }
}
