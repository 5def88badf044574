import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { Cache } from '../cache/cache.js'
import type { Client } from '../client/client.js'
import { hasCode, isConflict, messageOf } from '../client/errors.js'
import { onAbort, pause } from '../client/waiting.js'
import type { Logger } from '../controller/telemetry.js'
import { Lease } from '../kinds/built-in.js'
import { type Address, keyOf } from '../kinds/object.js'
import { type Instant, now, Tenure } from './tenure.js'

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

const failuresBeforeUnready = 3
/** Fits, with the default grace period, into the 30 s that a Pod has to stop. */
const releaseTimeoutMs = 5000

/** Leader election on a Lease, by client-go's protocol. No clocks are compared between machines. */
export class Election {
  readonly identity = `${hostname()}_${randomUUID()}`
  readonly #options: ElectionOptions
  readonly #title: string
  readonly #stopping = new AbortController()
  readonly #tenure: Tenure
  #stopWatching: (() => void) | undefined
  #campaign: Promise<void> | undefined
  #observed = { holder: '', renewed: '', at: 0, leaseMs: 0 }
  /** The Lease may bear our name, even if no answer said so or the term has ended since. */
  #claimed = false
  #nudge = new AbortController()
  #failures = 0
  #lastFailure = ''
  #problem: string | undefined

  constructor(options: ElectionOptions) {
    this.#options = options
    this.#title = `Lease ${keyOf(options.lease)}`
    this.#problem = `${this.#title} has not been read yet`
    this.#tenure = new Tenure(options.renewDeadlineMs, options.log)
  }

  get leading(): boolean {
    return this.#tenure.holds()
  }

  /** Why this replica cannot be counted on to lead or to take over. */
  get problem(): string | undefined {
    return this.#problem
  }

  get standing(): string {
    const { holder } = this.#observed
    if (this.leading) return 'leading'
    return holder && holder !== this.identity ? `standing by for ${holder}` : 'standing by'
  }

  start(): void {
    const { client, lease, log } = this.#options
    // The watch only makes a hand-over prompt. Without the right to watch, polling elects all the same.
    const cache = new Cache(client, { report: (problem) => log.debug(problem) })
    const watch = cache.informer(Lease, { namespace: lease.namespace, fields: { 'metadata.name': lease.name } })
    this.#stopWatching = watch.hold({
      onChange: ({ current }) => {
        const holder = current?.spec?.holderIdentity
        if (current) this.#observe(current)
        if (this.leading ? holder !== this.identity : !holder) this.#nudge.abort()
      },
    })
    this.#campaign = this.#run()
  }

  /** Stops campaigning. Without `handOn` the Lease must run out, which is what work that has not ended needs. */
  async resign({ handOn }: { readonly handOn: boolean }): Promise<void> {
    const { client, lease, log } = this.#options
    this.#stopping.abort()
    this.#stopWatching?.()
    await this.#campaign
    this.#tenure.close()
    if (!this.#claimed) return
    if (!handOn) return log.warn(`${this.#title} is left to run out, since some work has not ended`)
    // A renewal that is still on its way cannot undo this: it either lands first, or conflicts.
    const release = [
      { op: 'test', path: '/spec/holderIdentity', value: this.identity },
      { op: 'replace', path: '/spec/holderIdentity', value: '' },
      { op: 'replace', path: '/spec/leaseDurationSeconds', value: 1 },
    ]
    try {
      await client.patch(Lease, lease, release, { signal: AbortSignal.timeout(releaseTimeoutMs) })
      log.info(`Released ${this.#title}`)
    } catch (error) {
      const notOurs = hasCode(error, 404, 422)
      if (!notOurs) log.warn(`${this.#title} was not released, so it must run out: ${messageOf(error)}`)
    }
  }

  async #run(): Promise<void> {
    const { retryMs, renewDeadlineMs } = this.#options
    const stopping = this.#stopping.signal
    while (!stopping.aborted) {
      const [nudge, attempt, began] = [new AbortController(), new AbortController(), now()]
      this.#nudge = nudge
      const timeoutMs = renewDeadlineMs / 2
      const timer = setTimeout(() => attempt.abort(new Error(`no answer for ${timeoutMs / 1000} s`)), timeoutMs)
      const stopListening = onAbort(stopping, () => {
        nudge.abort()
        attempt.abort()
      })
      await this.#tryToHold(began, attempt.signal).then(
        () => this.#succeeded(),
        (error: unknown) => (isConflict(error) || stopping.aborted ? this.#succeeded() : this.#failed(error)),
      )
      clearTimeout(timer)
      // Counted from the start of the attempt, so that a slow answer does not eat into the time left for the next.
      const untilRetry = began.monotonic + retryMs - performance.now()
      const untilExpiry = this.#msUntilExpiry()
      await pause(Math.max(0, untilExpiry > 0 ? Math.min(untilRetry, untilExpiry + 1) : untilRetry), nudge.signal)
      stopListening()
    }
  }

  async #tryToHold(began: Instant, signal: AbortSignal): Promise<void> {
    const { client, lease, leaseMs, log, onElected } = this.#options
    const found = await client.find(Lease, lease, { signal })
    const holder = found?.spec?.holderIdentity
    if (found) this.#observe(found)
    if (holder && holder !== this.identity) {
      this.#claimed = false
      this.#tenure.end(`${holder} holds the Lease`)
    }
    // A deleted Lease frees nothing: the holder that was last seen may work on until its own deadline.
    if (!this.leading && this.#msUntilExpiry() > 0) return

    const time = new Date().toISOString().replace('Z', '000Z')
    const leaseTransitions = found ? (found.spec?.leaseTransitions ?? 0) + 1 : 0
    const spec = {
      ...found?.spec,
      ...(holder !== this.identity && { acquireTime: time, leaseTransitions }),
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(leaseMs / 1000),
      renewTime: time,
    }
    this.#claimed = true
    if (found) await client.update(Lease, { ...found, spec }, { signal })
    else await client.create(Lease, { metadata: lease, spec }, { signal })
    const newTerm = this.#tenure.extend(began)
    if (!newTerm) return
    log.info('Became the leader', { lease: keyOf(lease), identity: this.identity })
    onElected(newTerm)
  }

  #observe({ spec = {} }: Lease): void {
    const { holderIdentity: holder = '', renewTime: renewed = '', leaseDurationSeconds = 0 } = spec
    if (holder === this.#observed.holder && renewed === this.#observed.renewed) return
    const foreign = holder !== '' && holder !== this.identity
    if (foreign && holder !== this.#observed.holder) this.#options.log.info(`${holder} holds ${this.#title}`)
    this.#observed = { holder, renewed, at: performance.now(), leaseMs: foreign ? leaseDurationSeconds * 1000 : 0 }
  }

  /** How long another holder may still be at work. */
  #msUntilExpiry(): number {
    return this.#observed.at + this.#observed.leaseMs - performance.now()
  }

  #succeeded(): void {
    this.#failures = 0
    this.#lastFailure = ''
    this.#problem = undefined
  }

  /** A refusal shows at once, since it will not mend itself. Anything else may be a hiccup. */
  #failed(error: unknown): void {
    const failure = `${this.#title}: ${messageOf(error)}`
    if (failure !== this.#lastFailure) this.#options.log.warn(`Leader election failed on ${failure}`)
    this.#lastFailure = failure
    const lasting = ++this.#failures >= failuresBeforeUnready || hasCode(error, 403, 404, 422)
    if (lasting || this.#problem) this.#problem = failure
  }
}
