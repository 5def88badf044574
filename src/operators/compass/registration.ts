import { randomInt } from 'node:crypto'
import { messageOf } from '../../client/index.js'
import { type Claim, type Context, type ExactlyOnce, exactlyOnce, type StatusOf } from '../../index.js'
import { Director, type DirectorAccess, type Runtime, type RuntimeLabels } from './director/director.js'
import { DirectorError, hasReason } from './director/errors.js'
import { type Kyma, kymaLabels, labelOf, markerPrefix } from './kyma.js'
import { Mapping } from './mapping.js'
import { countAction } from './metrics.js'
import { type MappingRecord, mappingAnnotations, mappingLabels, metadataFrom, recordOf } from './record.js'
import { instanceLabels, markerLabel, runtimeLabelsOf } from './runtime-labels.js'

export type RegistrationContext = Context<
  Mapping,
  { reads: typeof Kyma; owns: never; patches: typeof Mapping; deletes: typeof Mapping },
  StatusOf<typeof Mapping>
>

type MetadataPatch = Partial<Record<'labels' | 'annotations', Readonly<Record<string, string | null>>>>

const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'

/** For one pass, joins a mapping's record to the Director. It alone decides which runtimes are the mapping's. */
export class Registration {
  readonly #context: RegistrationContext
  readonly #access: DirectorAccess
  #mapping: Mapping

  constructor(mapping: Mapping, context: RegistrationContext, access: DirectorAccess) {
    this.#mapping = mapping
    this.#context = context
    this.#access = access
  }

  get record(): MappingRecord {
    return recordOf(this.#mapping.metadata)
  }

  get marker(): string {
    return this.record.marker ?? markerPrefix(this.#mapping)
  }

  /** Brings the mapping's own labels and annotations in line with its Kyma. All others stay. */
  follow(kyma: Kyma): Promise<void> {
    const { labels, annotations } = metadataFrom(kyma, this.record)
    return this.#patch({
      labels: { ...labels, [mappingLabels.dryRun]: null },
      annotations: { ...annotations, [mappingAnnotations.mappingUid]: this.#mapping.metadata.uid },
    })
  }

  /** Until the next `follow`, a missing Kyma no longer counts as deleted. */
  awaitKyma(): Promise<void> {
    return this.#patch({ annotations: { [mappingAnnotations.mappingUid]: 'none' } })
  }

  /** Only for when the tenant on record is known to hold nothing, now or later. */
  moveTo(tenant: string): Promise<void> {
    const annotations = { [mappingAnnotations.unsettled]: null }
    return this.#patch({ labels: { [kymaLabels.globalAccount]: tenant }, annotations })
  }

  recordId(id: string | undefined): Promise<void> {
    return this.#store({ ...this.#claim, id })
  }

  /** The runtimes that are provably this Kyma's, by their marker or by the ID on record. */
  async own(): Promise<Runtime[]> {
    const { runtimeId } = this.record
    const marked = await this.#director.runtimes({ [markerLabel]: this.marker })
    if (!runtimeId || marked.some(({ id }) => id === runtimeId)) return bestFirst(marked)
    const recorded = await this.#director.runtime(runtimeId)
    return recorded && !this.#isMarkedForAnother(recorded) ? [recorded, ...marked] : bestFirst(marked)
  }

  /** The one runtime to adopt from Compass Manager, which sets no marker. Any others of the instance are left alone. */
  async inherited(): Promise<Runtime | undefined> {
    const { instanceId } = this.record
    const candidates = instanceId ? await this.#director.runtimes(instanceLabels(instanceId)) : []
    for (const runtime of bestFirst(candidates)) {
      if (!this.#isMarkedForAnother(runtime) && (await this.#otherHolders(runtime)).length === 0) return runtime
    }
    return undefined
  }

  ensure(kyma: Kyma): ReturnType<ExactlyOnce<Runtime>['ensure']> {
    const find = async (): Promise<Runtime[]> => {
      const own = await this.own()
      return own.length > 0 ? own : [await this.inherited()].filter((runtime) => runtime !== undefined)
    }
    return this.#once(find, () => this.#register(kyma)).ensure()
  }

  get removal(): Omit<ExactlyOnce<Runtime>, 'ensure'> {
    const find = async (): Promise<Runtime[]> => {
      const own = await this.own()
      // An ID that a live mapping records too proves nothing: this one may be a copy.
      const unmarked = own.find(({ labels }) => !(markerLabel in labels))
      const shared =
        unmarked && (await this.#otherHolders(unmarked)).some(({ metadata }) => !metadata.deletionTimestamp)
      return shared ? own.filter((runtime) => runtime !== unmarked) : own
    }
    return this.#once(find, () => Promise.reject(new TypeError('A removal registers nothing')))
  }

  /** Sets the labels that differ. An empty value is left out, since the Director refuses to set one. */
  async label(runtime: Runtime, labels: RuntimeLabels): Promise<void> {
    for (const [key, value] of Object.entries(labels)) {
      if (value && runtime.labels[key] !== value) await this.#director.setLabel(runtime.id, key, value)
    }
  }

  get #director(): Director {
    return new Director(this.#access, this.record.tenant ?? '', this.#context.signal)
  }

  get #claim(): Claim {
    return { marker: this.marker, id: this.record.runtimeId, unsettled: this.record.unsettled }
  }

  #once(find: () => Promise<Runtime[]>, create: () => Promise<Runtime>): ExactlyOnce<Runtime> {
    return exactlyOnce({
      claim: this.#claim,
      settleWindow: this.#access.settings.settleWindowMs,
      store: (claim) => this.#store(claim),
      find,
      create,
      refused: (error) => error instanceof DirectorError && error.failure !== 'unknown',
      remove: async ({ id }) => {
        await this.#director.unregister(id)
        const duplicate = id !== this.record.runtimeId
        this.#context.log.info(duplicate ? 'Removed a surplus runtime' : 'Deregistered the runtime', { runtime: id })
      },
    })
  }

  async #register(kyma: Kyma): Promise<Runtime> {
    if (!this.#access.settings.registrationEnabled) {
      const message = 'The Director has lost the runtime, and APP_ENABLED_REGISTRATION is false'
      throw new DirectorError(message, 'permanent', 'RegistrationDisabled')
    }
    const suffix = Array.from({ length: 4 }, () => letters[randomInt(letters.length)]).join('')
    const labels = { ...runtimeLabelsOf(kyma, this.record.tenant ?? ''), [markerLabel]: this.marker }
    return this.#director.register(`${labelOf(kyma, 'shoot')}-${suffix}`, labels).catch((error: unknown) => {
      // The Director reports an empty subaccount as a fault of its own.
      if (!hasReason(error, 'InternalError') || labelOf(kyma, 'subaccount')) throw error
      throw new DirectorError(
        `The Kyma needs the label ${kymaLabels.subaccount}. ${messageOf(error)}`,
        'permanent',
        'InvalidKyma',
      )
    })
  }

  async #store({ marker, id, unsettled }: Claim): Promise<void> {
    const isNew = id !== undefined && id !== this.record.runtimeId
    await this.#patch({
      labels: { [mappingLabels.runtimeId]: id ?? '' },
      annotations: { [mappingAnnotations.marker]: marker, [mappingAnnotations.unsettled]: unsettled ?? null },
    })
    if (isNew) countAction(this.#context.metrics, this.#mapping, 'register')
  }

  async #patch(metadata: MetadataPatch): Promise<void> {
    this.#mapping = await this.#context.patch(Mapping, this.#mapping, { metadata })
  }

  #isMarkedForAnother({ labels }: Runtime): boolean {
    return markerLabel in labels && !String(labels[markerLabel]).startsWith(markerPrefix(this.#mapping))
  }

  async #otherHolders({ id }: Runtime): Promise<Mapping[]> {
    const { namespace, name } = this.#mapping.metadata
    const holders = await this.#context.client.list(Mapping, { namespace, labels: { [mappingLabels.runtimeId]: id } })
    return holders.filter(({ metadata }) => metadata.name !== name)
  }
}

/** One that an agent is using, or else the oldest. */
function bestFirst(runtimes: readonly Runtime[]): Runtime[] {
  return runtimes.toSorted(
    (a, b) => Number(b.connected) - Number(a.connected) || a.createdAt - b.createdAt || a.id.localeCompare(b.id),
  )
}
