import { randomUUID } from 'node:crypto'
import type { Clock } from '../../base/clock.js'
import { messageOf } from '../../base/errors.js'
import { shortened } from '../../base/printable.js'
import type { Logger, Metrics } from '../../base/telemetry.js'
import type { Client } from '../../client/client.js'
import { hasCode, isNotFound } from '../../client/errors.js'
import type { Subject } from '../../client/requests.js'
import { Event } from '../../kinds/built-in.js'
import type { KubeObject } from '../../kinds/object.js'
import { timestamp } from './conditions.js'

export interface Occurrence {
  readonly type: 'Normal' | 'Warning'
  readonly reason: string
  readonly message: string
  /** The controller's id. */
  readonly source: string
  /** See `Subject`. */
  readonly bucket?: number | undefined
}

/** The repeats of one occurrence on one object, from the first that was sent. */
interface Series extends Occurrence {
  readonly name: string
  readonly involvedObject: Subject
  readonly firstAt: number
  lastAt: number
  count: number
  sentAt: number
  /** Set while repeats wait to be counted on the server. */
  cancelTimer: (() => void) | undefined
}

const burst = 100
const perSecond = 2
const repeatAfterMs = 60_000
const keptSeries = 2000
const forgottenAtOnce = 50

/**
 * Writes Kubernetes Events without holding a pass up. Repeats raise a count at most once a minute, and each type has a
 * budget, so a storm cannot load the API server and routine Events cannot crowd warnings out.
 */
export class EventRecorder {
  readonly #client: Client
  readonly #clock: Clock
  readonly #log: Logger
  readonly #metrics: Metrics
  readonly #series = new Map<string, Series>()
  readonly #budgets = { Normal: { left: burst, at: -Infinity }, Warning: { left: burst, at: -Infinity } }
  readonly #sending = new Set<Promise<unknown>>()
  #warned = false
  #closed = false

  constructor(client: Client, { log, metrics, clock }: { log: Logger; metrics: Metrics; clock: Clock }) {
    this.#clock = clock
    this.#client = client
    this.#log = log
    this.#metrics = metrics
  }

  get sending(): boolean {
    return this.#sending.size > 0
  }

  record(object: KubeObject, occurrence: Occurrence): void {
    if (this.#closed) return
    const { source, type, reason } = occurrence
    const message = shortened(occurrence.message, 1024)
    const id = [object.metadata.uid, source, type, reason, message].join('\n')
    const known = this.#series.get(id)
    // What is dropped is not remembered, or a storm would push out the series whose Events exist.
    if (!known && !this.#spend(type)) return
    const series = known ?? this.#begin(object, { ...occurrence, message })
    this.#series.delete(id)
    this.#series.set(id, series)
    if (this.#series.size >= keptSeries + forgottenAtOnce) this.#forgetOldest()
    if (known) this.#noteRepeat(series)
    else this.#publish(series, { mayExist: false })
  }

  /** Sends the counts that were waiting for their minute, and resolves when nothing is on its way. */
  async flush(): Promise<void> {
    await Promise.all(this.#sending)
    for (const series of this.#series.values()) if (series.cancelTimer) this.#publishCount(series)
    await Promise.all(this.#sending)
  }

  /** Drops the counts that are still waiting, so that no timer keeps the process alive. */
  close(): void {
    for (const series of this.#series.values()) series.cancelTimer?.()
    this.#closed = true
  }

  #begin({ apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject, occurrence: Occurrence): Series {
    const now = this.#clock.wallTime()
    return {
      name: `${uid}.${randomUUID().slice(-12)}`,
      ...occurrence,
      involvedObject: { apiVersion, kind, name, namespace, uid },
      firstAt: now,
      lastAt: now,
      count: 1,
      sentAt: 0,
      cancelTimer: undefined,
    }
  }

  #noteRepeat(series: Series): void {
    series.count++
    series.lastAt = this.#clock.wallTime()
    const dueInMs = series.sentAt + repeatAfterMs - this.#clock.now()
    if (dueInMs <= 0) this.#publishCount(series)
    else series.cancelTimer ??= this.#clock.startTimer(dueInMs, () => this.#publishCount(series))
  }

  /** Many go at once, since a map is slow to find its first entry after each deletion. */
  #forgetOldest(): void {
    for (const [id, oldest] of this.#series) {
      if (this.#series.size <= keptSeries) return
      if (oldest.cancelTimer) this.#publishCount(oldest)
      this.#series.delete(id)
    }
  }

  #publishCount(series: Series): void {
    series.cancelTimer?.()
    series.cancelTimer = undefined
    if (this.#spend(series.type)) this.#publish(series, { mayExist: true })
  }

  #publish(series: Series, { mayExist }: { readonly mayExist: boolean }): void {
    series.sentAt = this.#clock.now()
    const sending = this.#send(series, mayExist)
      .catch((error: unknown) => this.#report(error))
      .finally(() => this.#sending.delete(sending))
    this.#sending.add(sending)
  }

  /** A missing right loses every Event, so it is said once. Other failures are an Event's ordinary lot. */
  #report(error: unknown): void {
    const forbidden = hasCode(error, 403) && !error.status.details?.causes?.length
    this.#log[forbidden && !this.#warned ? 'warn' : 'debug'](`An Event was not recorded: ${messageOf(error)}`)
    this.#warned ||= forbidden
  }

  /** False if the Event must be dropped, which is then counted. */
  #spend(type: Occurrence['type']): boolean {
    const budget = this.#budgets[type]
    const now = this.#clock.now()
    budget.left = Math.min(burst, budget.left + ((now - budget.at) / 1000) * perSecond)
    budget.at = now
    const isAllowed = budget.left >= 1
    if (isAllowed) budget.left--
    else this.#countDropped(type)
    return isAllowed
  }

  #countDropped(type: Occurrence['type']): void {
    this.#metrics.counter('trimtab_events_dropped_total', 'Events left out by the rate limit.', ['type']).inc({ type })
  }

  async #send(series: Series, mayExist: boolean): Promise<unknown> {
    const { name, involvedObject, type, reason, message, source, count } = series
    const [firstTimestamp, lastTimestamp] = [timestamp(series.firstAt), timestamp(series.lastAt)]
    const client = this.#client.with({ subject: { ...involvedObject, bucket: series.bucket } })
    const address = { name, namespace: involvedObject.namespace ?? 'default' }
    try {
      if (mayExist) return await client.patch(Event, address, { count, lastTimestamp })
    } catch (error) {
      if (!isNotFound(error)) throw error
    }
    return client.create(Event, {
      metadata: address,
      involvedObject,
      type,
      reason,
      message,
      count,
      firstTimestamp,
      lastTimestamp,
      source: { component: source },
      reportingComponent: source,
    })
  }
}
