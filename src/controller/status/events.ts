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

/** The repeats of one occurrence on one object. */
interface Series extends Occurrence {
  /** Chosen when it is first sent. In a storm, most never are. */
  name: string | undefined
  readonly involvedObject: Subject
  readonly firstAt: number
  lastAt: number
  count: number
  /** Whether an Event may exist for it. */
  sent: boolean
  sentAt: number
  /** Set while repeats wait to be counted on the server. */
  cancelTimer?: (() => void) | undefined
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
    const series = this.#seriesOf(object, { ...occurrence, message: shortened(occurrence.message, 1024) })
    series.count++
    series.lastAt = this.#clock.wallTime()
    const dueInMs = series.sent ? series.sentAt + repeatAfterMs - this.#clock.now() : 0
    if (dueInMs <= 0) this.#publish(series)
    else series.cancelTimer ??= this.#clock.startTimer(dueInMs, () => this.#publish(series))
  }

  /** Sends the counts that were waiting for their minute, and resolves when nothing is on its way. */
  async flush(): Promise<void> {
    await Promise.all(this.#sending)
    for (const series of this.#series.values()) if (series.cancelTimer) this.#publish(series)
    await Promise.all(this.#sending)
  }

  /** Drops the counts that are still waiting, so that no timer keeps the process alive. */
  close(): void {
    for (const series of this.#series.values()) series.cancelTimer?.()
    this.#closed = true
  }

  #seriesOf({ apiVersion, kind, metadata }: KubeObject, occurrence: Occurrence): Series {
    const { name, namespace, uid } = metadata
    const id = [uid, occurrence.source, occurrence.type, occurrence.reason, occurrence.message].join('\n')
    const series = this.#series.get(id) ?? {
      name: undefined,
      ...occurrence,
      involvedObject: { apiVersion, kind, name, namespace, uid },
      firstAt: this.#clock.wallTime(),
      lastAt: 0,
      count: 0,
      sent: false,
      sentAt: 0,
    }
    this.#series.delete(id)
    this.#series.set(id, series)
    if (this.#series.size >= keptSeries + forgottenAtOnce) this.#forgetOldest()
    return series
  }

  /** Many go at once, since a map is slow to find its first entry after each deletion. */
  #forgetOldest(): void {
    for (const [id, oldest] of this.#series) {
      if (this.#series.size <= keptSeries) return
      if (oldest.cancelTimer) this.#publish(oldest)
      this.#series.delete(id)
    }
  }

  #publish(series: Series): void {
    const { type, sent } = series
    series.cancelTimer?.()
    series.cancelTimer = undefined
    if (!this.#spend(type)) {
      this.#metrics
        .counter('trimtab_events_dropped_total', 'Events left out by the rate limit.', ['type'])
        .inc({ type })
      return
    }
    series.sent = true
    series.sentAt = this.#clock.now()
    const sending = this.#send(series, sent)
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

  #spend(type: Occurrence['type']): boolean {
    const budget = this.#budgets[type]
    const now = this.#clock.now()
    budget.left = Math.min(burst, budget.left + ((now - budget.at) / 1000) * perSecond)
    budget.at = now
    if (budget.left < 1) return false
    budget.left--
    return true
  }

  async #send(series: Series, mayExist: boolean): Promise<unknown> {
    series.name ??= `${series.involvedObject.uid}.${randomUUID().slice(-12)}`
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
