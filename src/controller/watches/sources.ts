import { messageOf } from '../../base/errors.js'
import type { Informer, InformerListener } from '../../cache/informer.js'
import type { Partition } from '../../cache/partition.js'
import { hasCode } from '../../client/errors.js'
import { ConfigMap, Secret } from '../../kinds/built-in.js'
import { type Kind, kindId, type WatchOptions } from '../../kinds/kind.js'
import type { KubeObject } from '../../kinds/object.js'
import { requirementsOf } from '../../kinds/selector.js'
import { watched } from '../../kinds/watched.js'
import type { Controller, Watch } from '../api/declaration.js'
import { childWatch } from '../children/ownership.js'
import { watchFilterLabel } from '../root/hands-off.js'
import type { Runtime } from '../runtime.js'

/** The informers on one declared kind: one for the cluster, or one for each namespace that the operator watches. */
export class Source {
  readonly kind: Kind
  readonly informers: readonly Informer[]

  constructor(kind: Kind, informers: readonly Informer[]) {
    this.kind = kind
    this.informers = informers
  }

  covering(namespace: string | undefined): Informer | undefined {
    return this.informers.find(({ options }) => !options.namespace || options.namespace === namespace)
  }

  get(key: string): KubeObject | undefined {
    for (const { store } of this.informers) {
      const object = store.get(key)
      if (object) return object
    }
    return undefined
  }

  list(): KubeObject[] {
    return this.informers.flatMap(({ store }) => store.list())
  }

  /** Calls the listener until the result is called. */
  listen(listener: InformerListener<KubeObject>): () => void {
    const releases = this.informers.map((informer) => informer.hold(listener))
    return () => {
      for (const release of releases) release()
    }
  }
}

const readByName = new Set([Secret, ConfigMap].map(kindId))

/** The watches that a controller's declaration fixes. They run on a standby too, so that it can take over at once. */
export class Sources {
  readonly root: Source
  readonly parent: Source | undefined
  readonly owned: ReadonlyMap<string, Source>
  readonly read: ReadonlyMap<string, Source>
  readonly watches: readonly { readonly watch: Watch; readonly source: Source }[]
  readonly #runtime: Runtime
  readonly #all: Source[] = []
  readonly #releases: (() => void)[] = []
  readonly #onState: (informer: Informer, optional: boolean) => void

  constructor(
    controller: Controller,
    ids: readonly string[],
    runtime: Runtime,
    onState: (informer: Informer, optional: boolean) => void,
  ) {
    this.#runtime = runtime
    this.#onState = onState
    const byKind = (sources: Source[]): Map<string, Source> => new Map(sources.map((each) => [kindId(each.kind), each]))
    const retired = controller.retires.map((kind) => watched(kind, { optional: true }))
    const partitions = controller.sharded ? runtime.share?.partitions : undefined
    const ofRoots = filtered(keepingMetadata(controller.root.watch), runtime.watchFilter)
    this.root = this.#open(controller.root, ofRoots, partitions?.roots)
    this.parent = controller.parent && this.#open(controller.parent.kind)
    // An apply is judged against the whole child, so of an owned kind's options only the namespace narrows the watch.
    const children = (kind: Kind): Source =>
      this.#open(kind, { ...childWatch(ids), namespace: kind.watch?.namespace }, partitions?.children)
    this.owned = byKind([...retired, ...controller.owns].map(children))
    this.read = byKind(controller.reads.filter(isWatchedWhole).map((kind) => this.#open(kind)))
    this.watches = controller.watches.map((watch) => ({ watch, source: this.#open(watch.kind) }))
  }

  get informers(): Informer[] {
    return [...new Set(this.#all.flatMap(({ informers }) => informers))]
  }

  /**
   * Whether passes can start. A kind in `reads` that is refused or absent does not hold them back: reading it fails at
   * once, which puts the cause on the objects that need it.
   */
  get startable(): boolean {
    const reads = [...this.read.values()]
    return this.#all.every((source) =>
      source.informers.every(({ synced, state, error }) => {
        if (reads.includes(source)) return synced || state === 'absent' || hasCode(error, 403)
        return synced || (state === 'absent' && source.kind.watch?.optional)
      }),
    )
  }

  /** What keeps a declared watch from being live. */
  problems(): string[] {
    return this.#all.flatMap(({ kind, informers }) =>
      informers
        .filter(({ state }) => state !== 'live' && !(state === 'absent' && kind.watch?.optional))
        .map(({ title, error }) => `${title}: ${error ? messageOf(error) : 'the first list is not complete'}`),
    )
  }

  close(): void {
    for (const release of this.#releases.splice(0)) release()
  }

  #open(kind: Kind, options: WatchOptions = kind.watch ?? {}, partition?: Partition): Source {
    const { clusters, watchNamespaces } = this.#runtime
    const namespaces = (kind.namespaced && !options.namespace && watchNamespaces) || [options.namespace]
    const informers = namespaces.map((namespace) => {
      const informer = clusters.local.informer(kind, { ...options, namespace }, partition)
      this.#releases.push(informer.hold({ onState: () => this.#onState(informer, kind.watch?.optional ?? false) }))
      return informer
    })
    const source = new Source(kind, informers)
    this.#all.push(source)
    return source
  }
}

/** Secrets and ConfigMaps are watched by name as passes read them, unless the declaration itself narrows the watch. */
function isWatchedWhole(kind: Kind): boolean {
  const { labels, fields, namespace, metadataOnly, indexes } = kind.watch ?? {}
  return !readByName.has(kindId(kind)) || Boolean(labels || fields || namespace || metadataOnly || indexes)
}

/** The hands-off gate and the note of places live in the root's metadata, so a transform must not touch it. */
function keepingMetadata(options: WatchOptions = {}): WatchOptions {
  const { transform } = options
  if (!transform) return options
  return {
    ...options,
    transform: (object) => {
      const metadata = structuredClone(object.metadata)
      return { ...transform(object), metadata }
    },
  }
}

function filtered(options: WatchOptions, watchFilter: string | undefined): WatchOptions {
  if (!watchFilter) return options
  const matchExpressions = requirementsOf(options.labels)
  return { ...options, labels: { matchExpressions, matchLabels: { [watchFilterLabel]: watchFilter } } }
}
