import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { Cache } from '../cache/cache.js'
import type { Informer } from '../cache/informer.js'
import type { Client } from '../client/client.js'
import { isConflict, messageOf } from '../client/errors.js'
import { onAbort, pause } from '../client/waiting.js'
import type { Logger } from '../controller/telemetry.js'
import { Lease } from '../kinds/built-in.js'
import type { Address } from '../kinds/object.js'

export interface ElectionTiming {
  /** How long others wait after the last renewal that they saw. */
  readonly leaseMs: number
  /** How long the leader goes on after the start of its last renewal. The gap to `leaseMs` covers requests in flight. */
  readonly renewDeadlineMs: number
  readonly retryMs: number
}

export interface ElectionOptions extends ElectionTiming {
  readonly client: Client
  readonly lease: Address
  readonly log: Logger
  /** `lost` aborts when the term ends by anything but `resign`. */
  onElected(lost: AbortSignal): void
}

const errorsBeforeUnready = 3

/** Leader election on a Lease, by client-go's protocol. No clocks are compared between machines. */
export class Election {
  readonly identity = `${hostname()}_${randomUUID()}`
  readonly #options: ElectionOptions
  readonly #stopping = new AbortController()
  readonly #watch: Informer<Lease>
  readonly #stopWatching: () => void
  readonly #campaign: Promise<void>
  #term: AbortController | undefined
  #deadline = 0
  #deadlineTimer: NodeJS.Timeout | undefined
  #observed = { record: '', at: 0, leaseMs: 0 }
  #nudge = new AbortController()
  #errors: string[] = []

  constructor(options: ElectionOptions) {
    const { client, lease, log } = options
    this.#options = options
    // The watch only makes a hand-over prompt. Without the right to watch, polling elects all the same.
    const cache = new Cache(client, { report: log.debug })
    this.#watch = cache.informer(Lease, { namespace: lease.namespace, fields: { 'metadata.name': lease.name } })
    this.#stopWatching = this.#watch.hold({
      onChange: ({ current }) => {
        const holder = current?.spec?.holderIdentity
        if (!this.#term && current) this.#observe(current)
        if (this.#term ? holder !== this.identity : !holder) this.#nudge.abort()
      },
    })
    this.#campaign = this.#run()
  }

  /** By the monotonic clock, so it is right even in the first instant after this process was frozen. */
  get leading(): boolean {
    return this.#term !== undefined && performance.now() < this.#deadline
  }

  get problem(): string | undefined {
    return this.#errors.length >= errorsBeforeUnready ? this.#errors.at(-1) : undefined
  }

  /** Stops campaigning, and hands the Lease on if it is ours. Call it only once all work has stopped. */
  async resign(): Promise<void> {
    const { client, lease, log, retryMs } = this.#options
    this.#stopping.abort()
    this.#stopWatching()
    await this.#campaign
    const led = this.#term !== undefined
    this.#term = undefined
    clearTimeout(this.#deadlineTimer)
    if (!led) return
    const signal = AbortSignal.timeout(retryMs)
    const release = [
      { op: 'test', path: '/spec/holderIdentity', value: this.identity },
      { op: 'replace', path: '/spec/holderIdentity', value: '' },
      { op: 'replace', path: '/spec/leaseDurationSeconds', value: 1 },
    ]
    await client.patch(Lease, lease, release, { signal }).catch((error: unknown) => {
      log.warn(`The Lease was not released, so it must run out: ${messageOf(error)}`)
    })
  }

  async #run(): Promise<void> {
    const { log, retryMs, renewDeadlineMs } = this.#options
    const stopping = this.#stopping.signal
    while (!stopping.aborted) {
      const nudge = new AbortController()
      const attempt = new AbortController()
      this.#nudge = nudge
      const timer = setTimeout(() => attempt.abort(new Error('the request timed out')), renewDeadlineMs / 2)
      const stopListening = onAbort(stopping, () => {
        nudge.abort()
        attempt.abort()
      })
      try {
        await this.#tryToHold(attempt.signal)
        this.#errors = []
      } catch (error) {
        if (!isConflict(error) && !stopping.aborted) {
          if (this.#errors.at(-1) !== messageOf(error)) log.warn(`Leader election failed: ${messageOf(error)}`)
          this.#errors = [...this.#errors, messageOf(error)].slice(-errorsBeforeUnready)
        }
      }
      clearTimeout(timer)
      const untilExpiry = this.#observed.at + this.#observed.leaseMs - performance.now()
      await pause(this.#term || untilExpiry <= 0 ? retryMs : Math.min(retryMs, untilExpiry + 1), nudge.signal)
      stopListening()
    }
  }

  async #tryToHold(signal: AbortSignal): Promise<void> {
    const { client, lease, leaseMs } = this.#options
    const began = performance.now()
    const found = await client.find(Lease, lease, { signal })
    const holder = found?.spec?.holderIdentity
    if (found && holder && holder !== this.identity) {
      this.#lose(`${holder} holds the Lease`)
      this.#observe(found)
    }
    // A deleted Lease frees nothing: the holder that was last seen may work on until its own deadline.
    const free = holder === this.identity || (found && !holder) || this.#term !== undefined
    if (!free && performance.now() < this.#observed.at + this.#observed.leaseMs) return

    const now = new Date().toISOString().replace('Z', '000Z')
    const leaseTransitions = found ? (found.spec?.leaseTransitions ?? 0) + 1 : 0
    const spec = {
      ...found?.spec,
      ...(holder !== this.identity && { acquireTime: now, leaseTransitions }),
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(leaseMs / 1000),
      renewTime: now,
    }
    if (found) await client.update(Lease, { ...found, spec }, { signal })
    else await client.create(Lease, { metadata: lease, spec }, { signal })
    this.#extend(began)
  }

  #observe({ spec = {} }: Lease): void {
    const record = `${spec.holderIdentity} ${spec.renewTime}`
    const leaseMs = spec.holderIdentity ? (spec.leaseDurationSeconds ?? 0) * 1000 : 0
    if (record !== this.#observed.record) this.#observed = { record, at: performance.now(), leaseMs }
  }

  #extend(began: number): void {
    const { renewDeadlineMs, log, onElected } = this.#options
    // After a freeze this can run before the deadline's timer does. Work from the old term must not carry over.
    if (!this.leading) this.#lose('the Lease was not renewed in time')
    this.#deadline = began + renewDeadlineMs
    clearTimeout(this.#deadlineTimer)
    if (performance.now() >= this.#deadline) return
    this.#deadlineTimer = setTimeout(
      () => this.#lose('the Lease was not renewed in time'),
      this.#deadline - performance.now(),
    )
    if (this.#term) return
    this.#term = new AbortController()
    log.info('Became the leader', { identity: this.identity })
    onElected(this.#term.signal)
  }

  #lose(why: string): void {
    const term = this.#term
    if (!term) return
    this.#term = undefined
    clearTimeout(this.#deadlineTimer)
    this.#options.log.warn(`No longer the leader: ${why}`)
    term.abort(new Error(`This replica is no longer the leader: ${why}`))
  }
}
