import type { Informer } from '../cache/informer.js'
import { type Kind, kindId } from '../kinds/kind.js'
import type { KubeObject } from '../kinds/object.js'
import { belongsTo, childrenEntry, childWatch, isLeftBehind, marks, namesakesEntry } from './ownership.js'
import type { Pass, Reach } from './pass.js'
import { inOrder, readable } from './reads.js'
import type { Source } from './sources.js'

/** The children that this controller made for this object, from the cache. */
export async function childrenOf(pass: Pass, reach: Reach, kind: Kind): Promise<KubeObject[]> {
  const informers = await childInformers(pass, reach, kind)
  return ownedAmong(
    pass,
    informers.flatMap(({ store }) => store.lookUp(childrenEntry(pass.object))),
  )
}

/**
 * The children of an earlier object of this name that are due for garbage collection. If the collector's watch was away
 * while the name changed hands, it sees an update and never takes them.
 */
export async function leftBehindFor(pass: Pass, reach: Reach, kind: Kind): Promise<KubeObject[]> {
  const informers = reach.kubeconfig ? [] : await childInformers(pass, reach, kind)
  const namesakes = informers.flatMap(({ store }) => store.lookUp(namesakesEntry(pass.object)))
  const ofOthers = namesakes.filter(({ metadata }) => metadata.labels?.[marks.ownerUid] !== pass.object.metadata.uid)
  return ownedAmong(pass, ofOthers).filter((child) => isLeftBehind(child, pass.object))
}

/** The metadata of this object's children from the server, which also knows of a create whose answer was lost, or of a last leader's. */
export async function liveChildrenOf(pass: Pass, reach: Reach, kind: Kind): Promise<KubeObject[]> {
  const labels = { [marks.controller]: pass.term.id, [marks.ownerUid]: pass.object.metadata.uid }
  const lists = (await childInformers(pass, reach, kind))
    .filter(({ state }) => state !== 'absent')
    .map(({ options: { namespace } }) => reach.client.list(kind, { namespace, labels, metadataOnly: true }))
  return ownedAmong(pass, (await Promise.all(lists)).flat())
}

/** The informers in which a child that is about to be written will show. Throws if its kind is not served. */
export async function servingInformers(pass: Pass, reach: Reach, kind: Kind): Promise<readonly Informer[]> {
  const informers = await childInformers(pass, reach, kind)
  const absent = informers.find(({ state }) => state === 'absent')
  // The informer may not have noticed the CRD yet.
  if (absent && !(await reach.client.discovery.kindsIn(kind.apiVersion)).some((each) => each.kind === kind.kind)) {
    throw absent.error
  }
  return informers
}

/** A child that no watch covers could be neither repaired nor pruned, so it is refused before it is made. */
export function assertWatched(pass: Pass, reach: Reach, kind: Kind, namespace: string | undefined): void {
  const watched = namespacesOf(pass, reach, kind)
  if (watched.includes(undefined) || watched.includes(namespace)) return
  throw new TypeError(
    `A ${kind.kind} in ${namespace} is outside the namespaces that are watched: ${watched.join(', ')}`,
  )
}

/** The informers that hold this controller's children of a kind, ready to be read. */
async function childInformers(pass: Pass, reach: Reach, kind: Kind): Promise<readonly Informer[]> {
  const declared = declaredSource(pass, reach, kind)
  if (declared) {
    for (const informer of declared.informers) {
      // The declared watch wakes the owner by itself, but says nothing when it recovers, or when its CRD comes or goes.
      if (declared.kind.watch?.optional || informer.state !== 'live') pass.track(informer)
      if (!informer.synced) await informer.readable(pass.signal)
    }
    return declared.informers
  }
  const informers = namespacesOf(pass, reach, kind).map((namespace) =>
    reach.cache.informer(kind, { ...childWatch(pass.term.id), namespace }),
  )
  await Promise.all(informers.map((informer) => readable(pass, informer, { indexEntry: childrenEntry(pass.object) })))
  return informers
}

/** Where children of a kind are watched. Undefined stands for everywhere. */
function namespacesOf(pass: Pass, reach: Reach, kind: Kind): readonly (string | undefined)[] {
  const declared = declaredSource(pass, reach, kind)?.informers.map(({ options }) => options.namespace)
  return declared ?? ((kind.namespaced && !reach.kubeconfig && pass.term.runtime.watchNamespaces) || [undefined])
}

function declaredSource(pass: Pass, reach: Reach, kind: Kind): Source | undefined {
  return reach === pass.local ? pass.term.sources.owned.get(kindId(kind)) : undefined
}

function ownedAmong(pass: Pass, labelled: KubeObject[]): KubeObject[] {
  return inOrder(labelled.filter((child) => belongsTo(pass.redactor.notice(child), pass.term.id, pass.object)))
}
