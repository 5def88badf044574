import { randomBytes } from 'node:crypto'
import type { Client } from '../client/client.js'
import { isNotFound, messageOf } from '../client/errors.js'
import { Event } from '../kinds/built-in.js'
import type { KubeObject } from '../kinds/object.js'
import { shortened, timestamp } from './conditions.js'
import type { Logger, Metrics } from './telemetry.js'

export interface Occurrence {
  readonly type: 'Normal' | 'Warning'
  readonly reason: string
  readonly message: string
  /** The controller's id. */
  readonly source: string
}

interface Series {
  readonly name: string
  count: number
  sentAt: number
}

const burst = 100
const perSecond = 2
const repeatAfterMs = 60_000
const maxSeries = 2000

/**
 * Writes Kubernetes Events without holding a pass up. Repeats raise a count at most once a minute, and each type has a
 * budget, so a storm cannot load the API server and routine Events cannot crowd warnings out.
 */
export class EventRecorder {
  readonly #client: Client
  readonly #log: Logger
  readonly #metrics: Metrics
  readonly #series = new Map<string, Series>()
  readonly #budgets = { Normal: { left: burst, at: 0 }, Warning: { left: burst, at: 0 } }
  readonly #sending = new Set<Promise<unknown>>()

  constructor(client: Client, log: Logger, metrics: Metrics) {
    this.#client = client
    this.#log = log
    this.#metrics = metrics
  }

  record(object: KubeObject, occurrence: Occurrence): void {
    const { type, reason, message, source } = occurrence
    const id = [object.metadata.uid, source, type, reason, message].join('\n')
    const known = this.#series.get(id)
    if (known) known.count++
    if (known && performance.now() - known.sentAt < repeatAfterMs) return
    if (!this.#spend(type)) {
      this.#metrics
        .counter('trimtab_events_dropped_total', 'Events left out by the rate limit.', ['type'])
        .inc({ type })
      return
    }
    const series = known ?? { name: `${object.metadata.uid}.${randomBytes(6).toString('hex')}`, count: 1, sentAt: 0 }
    series.sentAt = performance.now()
    this.#series.delete(id)
    this.#series.set(id, series)
    if (this.#series.size > maxSeries) this.#series.delete(this.#series.keys().next().value ?? '')
    const sending = this.#send(object, occurrence, series)
      .catch((error: unknown) => this.#log.debug(`An Event was not recorded: ${messageOf(error)}`))
      .finally(() => this.#sending.delete(sending))
    this.#sending.add(sending)
  }

  async flush(): Promise<void> {
    await Promise.all(this.#sending)
  }

  #spend(type: Occurrence['type']): boolean {
    const budget = this.#budgets[type]
    const now = performance.now()
    budget.left = Math.min(burst, budget.left + ((now - budget.at) / 1000) * perSecond)
    budget.at = now
    if (budget.left < 1) return false
    budget.left--
    return true
  }

  async #send(
    object: KubeObject,
    { type, reason, message, source }: Occurrence,
    { name, count }: Series,
  ): Promise<unknown> {
    const { apiVersion, kind, metadata } = object
    const address = { name, namespace: metadata.namespace ?? 'default' }
    const now = timestamp()
    try {
      if (count > 1) return await this.#client.patch(Event, address, { count, lastTimestamp: now })
    } catch (error) {
      if (!isNotFound(error)) throw error
    }
    return this.#client.create(Event, {
      metadata: address,
      involvedObject: { apiVersion, kind, name: metadata.name, namespace: metadata.namespace, uid: metadata.uid },
      type,
      reason,
      message: shortened(message, 1024),
      count,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component: source },
      reportingComponent: source,
    })
  }
}
