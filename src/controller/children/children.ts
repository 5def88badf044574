import type { Informer } from '../../cache/informer.js'
import { type Kind, kindId } from '../../kinds/kind.js'
import type { KubeObject } from '../../kinds/object.js'
import { tracksChildrenOnOwner } from '../api/declaration.js'
import type { ClusterHandle } from '../clusters/cluster-handle.js'
import { inOrder, untilReadable } from '../context/reads.js'
import { recallChildren } from '../sharding/in-pass.js'
import type { Source } from '../watches/sources.js'
import type { ChildWriter } from './child-writer.js'
import {
  belongsTo,
  childrenEntry,
  childWatch,
  isLeftBehind,
  isOfEarlierOwner,
  madeBy,
  marks,
  namesakesEntry,
} from './ownership.js'
import { provenanceOf } from './provenance.js'

/** The children that this controller made for this object or, before a restore, for an earlier one of its name. */
export async function childrenOf(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Promise<KubeObject[]> {
  await noteChildrenRead(pass, cluster, kind)
  const owner = pass.root.object
  const children: KubeObject[] = []
  for (const child of await markedFor(pass, cluster, kind)) {
    // What was deleted with an earlier owner is on its way out, and must not pass for this one's.
    const isGoing = isOfEarlierOwner(child, owner) && (child.metadata.deletionTimestamp || isLeftBehind(child, owner))
    if (!isGoing && (await provenanceOf(pass, cluster, kind, child)) !== 'copy') children.push(child)
  }
  pass.reporter.recorder?.listed(kind, {}, children, 'children')
  return children
}

/** All in the cache whose marks name this object or an earlier one of its name, copies included. */
export async function markedFor(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Promise<KubeObject[]> {
  const informers = await childInformers(pass, cluster, kind)
  if (pass.controller.shard) await recallChildren(pass)
  const found = new Set<KubeObject>()
  for (const entry of [childrenEntry(pass.root.object), namesakesEntry(pass.root.object)]) {
    for (const { store } of informers) for (const child of store.lookUp(entry)) found.add(child)
  }
  return ownedAmong(pass, [...found])
}

/** The metadata of what bears this object's uid, from the server, which also knows of a create whose answer was lost. */
export async function liveMarkedFor(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Promise<KubeObject[]> {
  const labels = { ...madeBy(pass.controller.ids), matchLabels: { [marks.ownerUid]: pass.root.object.metadata.uid } }
  const lists = (await childInformers(pass, cluster, kind))
    .filter(({ state }) => state !== 'absent')
    .map(({ options: { namespace } }) => cluster.client.list(kind, { namespace, labels, metadataOnly: true }))
  return ownedAmong(pass, (await Promise.all(lists)).flat())
}

/** One object with this object's marks, if a watch that is open already holds it. */
export function cachedChild(
  pass: ChildWriter,
  cluster: ClusterHandle,
  kind: Kind,
  key: string,
): KubeObject | undefined {
  const informers = declaredSource(pass, cluster, kind)?.informers ?? onDemand(pass, cluster, kind)
  const found = informers.map(({ store }) => store.get(key)).find(Boolean)
  return found && belongsTo(found, pass.controller.ids, pass.root.object) ? found : undefined
}

/** The pass went by what the cache holds of this object's children. */
export async function noteChildrenRead(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Promise<void> {
  const { uid, namespace } = pass.root.object.metadata
  const isAtHome = kind.namespaced && !cluster.kubeconfig && !tracksChildrenOnOwner(pass.controller)
  const selection = { namespace: isAtHome ? namespace : undefined, labels: { [marks.ownerUid]: uid } }
  for (const informer of await childInformers(pass, cluster, kind)) {
    pass.reads.addChildren(cluster.client, informer, { selection })
  }
}

/** The informers in which a child that is about to be written will show. Throws if its kind is not served. */
export async function servingInformers(
  pass: ChildWriter,
  cluster: ClusterHandle,
  kind: Kind,
): Promise<readonly Informer[]> {
  const informers = await childInformers(pass, cluster, kind)
  const absent = informers.find(({ state }) => state === 'absent')
  // The informer may not have noticed the CRD yet.
  if (absent && !(await cluster.client.discovery.kindsIn(kind.apiVersion)).some((each) => each.kind === kind.kind)) {
    throw absent.error
  }
  return informers
}

/** A child that no watch covers could be neither repaired nor pruned, so it is refused before it is made. */
export function assertWatched(
  pass: ChildWriter,
  cluster: ClusterHandle,
  kind: Kind,
  namespace: string | undefined,
): void {
  const watched = namespacesOf(pass, cluster, kind)
  if (watched.includes(undefined) || watched.includes(namespace)) return
  throw new TypeError(
    `A ${kind.kind} in ${namespace} is outside the namespaces that are watched: ${watched.join(', ')}`,
  )
}

/** The informers that hold this controller's children of a kind, ready to be read. */
async function childInformers(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Promise<readonly Informer[]> {
  const declared = declaredSource(pass, cluster, kind)
  if (declared) {
    for (const informer of declared.informers) {
      // The declared watch wakes the owner by itself, but says nothing when it recovers, or when its CRD comes or goes.
      if (declared.kind.watch?.optional || informer.state !== 'live') pass.reads.subscribe(informer)
      if (!informer.synced) await informer.readable(pass.signal)
    }
    return declared.informers
  }
  const informers = onDemand(pass, cluster, kind)
  for (const informer of informers) pass.reads.subscribe(informer, { indexEntry: childrenEntry(pass.root.object) })
  await Promise.all(informers.map((informer) => untilReadable(pass, cluster, informer)))
  return informers
}

function onDemand(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Informer[] {
  const options = childWatch(pass.controller.ids)
  const partition = pass.controller.shard?.share.partitions.unlabelledChildren
  return namespacesOf(pass, cluster, kind).map((namespace) =>
    cluster.cache.informer(kind, { ...options, namespace }, partition),
  )
}

/** Where children of a kind are watched. Undefined stands for everywhere. */
function namespacesOf(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): readonly (string | undefined)[] {
  const declared = declaredSource(pass, cluster, kind)?.informers.map(({ options }) => options.namespace)
  return (
    declared ?? ((kind.namespaced && !cluster.kubeconfig && pass.controller.runtime.watchNamespaces) || [undefined])
  )
}

function declaredSource(pass: ChildWriter, cluster: ClusterHandle, kind: Kind): Source | undefined {
  return cluster === pass.local ? pass.controller.sources.owned.get(kindId(kind)) : undefined
}

function ownedAmong(pass: ChildWriter, labelled: KubeObject[]): KubeObject[] {
  return inOrder(
    labelled.filter((child) => belongsTo(pass.reporter.redactor.notice(child), pass.controller.ids, pass.root.object)),
  )
}
