import { indexEntry } from '../../cache/indexes.js'
import type { Informer } from '../../cache/informer.js'
import type { DiscoveredKind } from '../../client/discovery/discovery.js'
import type { Ref } from '../../client/requests.js'
import { type Kind, kindId, type WatchOptions } from '../../kinds/kind.js'
import { type KubeObject, keyOf } from '../../kinds/object.js'
import { matcher, type Selection } from '../../kinds/selector.js'
import type { ListOptions } from '../api/context.js'
import { ownerKeyOf } from '../children/ownership.js'
import type { ClusterHandle } from '../clusters/cluster-handle.js'
import { untilHandedOver } from '../sharding/in-pass.js'
import type { Interest } from '../watches/dependencies.js'
import type { Source } from '../watches/sources.js'
import type { Reader } from './pass-views.js'

const undiscoveredRecheckMs = 3000

export async function get(pass: Reader, cluster: ClusterHandle, kind: Kind, ref: Ref): Promise<KubeObject | undefined> {
  const address = pass.root.resolve(kind, ref)
  const key = keyOf(address)
  const { read, owned } = declaredSources(pass, cluster, kind)
  const holdingChild = owned?.covering(address.namespace)
  const child = holdingChild?.store.get(key)
  // Another object's child may leave this replica at any moment.
  const isHeld = child && (!pass.controller.shard || ownerKeyOf(child) === pass.root.key)
  const informer =
    read?.covering(address.namespace) ??
    (isHeld ? holdingChild : undefined) ??
    onDemand(pass, cluster, kind, { namespace: address.namespace, fields: { 'metadata.name': address.name } })
  await readable(pass, cluster, informer, { key })
  const object = informer.store.get(key)
  pass.reporter.recorder?.got(kind, address, object)
  return pass.reporter.redactor.notice(object)
}

export async function list(
  pass: Reader,
  cluster: ClusterHandle,
  kind: Kind,
  options: ListOptions = {},
): Promise<KubeObject[]> {
  const { labels, fields, index, allNamespaces } = options
  const namespace =
    kind.namespaced && !allNamespaces ? options.namespace || pass.root.object.metadata.namespace : undefined
  const selection = { namespace, labels, fields }
  const { read } = declaredSources(pass, cluster, kind)
  if (index && !read?.kind.watch?.indexes?.[index[0]]) {
    throw new TypeError(`${kind.kind} has no index ${index[0]}: declare it in reads with watched()`)
  }
  const entry = index && indexEntry(...index)
  const confined =
    kind.namespaced && !namespace && !cluster.kubeconfig ? pass.controller.runtime.watchNamespaces : undefined
  const judge = read && canJudge(read.kind.watch, selection) ? read : undefined
  const declared = namespace ? judge?.covering(namespace) : judge?.informers
  const indexes = index && read?.kind.watch?.indexes
  const informers = [
    declared ??
      (confined ?? [namespace]).map((each) =>
        onDemand(pass, cluster, kind, { ...selection, namespace: each, indexes }),
      ),
  ].flat()
  // A watch on demand has been narrowed by the server.
  const narrowing = declared ? selection : {}
  await Promise.all(
    informers.map((informer) =>
      readable(pass, cluster, informer, entry ? { indexEntry: entry } : { selection: narrowing }),
    ),
  )
  const found = informers
    .flatMap(({ store }) => (entry ? store.lookUp(entry) : store.list()))
    .filter(matcher(narrowing))
  pass.reporter.recorder?.listed(kind, selection, found, index?.join(':'))
  return inOrder(found.map((object) => pass.reporter.redactor.notice(object)))
}

export async function serves(pass: Reader, cluster: ClusterHandle, kind: Kind): Promise<boolean> {
  const { read, owned } = declaredSources(pass, cluster, kind)
  const informer = (read ?? owned)?.informers[0]
  if (!informer) return (await kindOf(pass, cluster, kind.apiVersion, kind.kind)) !== undefined
  pass.reads.subscribe(informer)
  if (!informer.synced) await informer.readable(pass.signal)
  return informer.state !== 'absent'
}

export async function kindOf(
  pass: Reader,
  cluster: ClusterHandle,
  apiVersion: string,
  name: string,
): Promise<DiscoveredKind | undefined> {
  const kind = await cluster.client.discovery.kindOf(apiVersion, name)
  if (!kind) pass.reads.recheckWithin(undiscoveredRecheckMs)
  return kind
}

/** Tracks the interest, then waits for the first list. */
function readable(pass: Reader, cluster: ClusterHandle, informer: Informer, interest: Interest): Promise<void> {
  pass.reads.add(cluster.client, informer, interest)
  return untilReadable(pass, cluster, informer)
}

/** Waits for the first list. An absent kind is an error unless it may be absent. */
export async function untilReadable(pass: Reader, cluster: ClusterHandle, informer: Informer): Promise<void> {
  if (!informer.synced) await informer.readable(pass.signal)
  if (pass.controller.shard) await untilHandedOver(pass, cluster, informer)
  if (informer.state !== 'absent') return
  const declaration = declarationOf(pass, informer.kind)
  if (declaration && !declaration.watch?.optional) throw informer.error
}

export function inOrder(objects: KubeObject[]): KubeObject[] {
  if (objects.length < 2) return objects
  const keyed = objects.map((object) => ({ object, key: keyOf(object.metadata) }))
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ object }) => object)
}

/** Whether objects stored under these options hold the fields that a selection asks about. */
function canJudge({ metadataOnly }: WatchOptions = {}, { fields = {} }: Selection): boolean {
  return !metadataOnly || Object.keys(fields).every((path) => path.startsWith('metadata.'))
}

function declarationOf({ controller }: Reader, kind: Kind): Kind | undefined {
  const same = (each: Kind): boolean => kindId(each) === kindId(kind)
  return controller.reads.find(same) ?? controller.owns.find(same)
}

/** Declared watches run with the operator's own rights on its own cluster, so no other cluster handle may use them. */
function declaredSources(
  { controller, local }: Reader,
  cluster: ClusterHandle,
  kind: Kind,
): { read?: Source; owned?: Source } {
  return cluster === local
    ? { read: controller.sources.read.get(kindId(kind)), owned: controller.sources.owned.get(kindId(kind)) }
    : {}
}

/** A watch on just what is being read. It lives for as long as some object's last pass read from it. */
function onDemand(pass: Reader, cluster: ClusterHandle, kind: Kind, selection: WatchOptions): Informer {
  const { transform, metadataOnly, keepManagedFields }: WatchOptions =
    kind.watch ?? declarationOf(pass, kind)?.watch ?? {}
  return cluster.cache.informer(kind, { ...selection, transform, metadataOnly, keepManagedFields })
}
