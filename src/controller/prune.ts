import { ConfigError, isConflict, isNotFound } from '../client/errors.js'
import type { Kind } from '../kinds/kind.js'
import { type KubeObject, keyOf } from '../kinds/object.js'
import { childrenOf, leftBehindFor, liveChildrenOf } from './children.js'
import { hasFinalizer } from './finalizer.js'
import { belongsTo, canReferTo, isRetained, refersTo } from './ownership.js'
import type { Pass, Reach } from './pass.js'
import { annotationOf, forgetPlace, objectionTo, type Place, placesOn } from './places.js'
import { reachRemote } from './remote.js'
import { versionOf } from './stimulus.js'

/** One kind in one cluster. `place` is set if it is noted on the owner, and `kind` is unset if it is no longer served. */
interface Location {
  readonly reach: Reach
  readonly kind: Kind | undefined
  readonly place?: Place
}

interface Found {
  readonly reach: Reach
  readonly kind: Kind
  readonly child: KubeObject
}

/** Deletes the children that this pass neither applied nor kept. */
export async function prune(pass: Pass): Promise<void> {
  const locations = await locationsOf(pass)
  const isUnwanted = ({ reach, kind, child }: Found): boolean =>
    !pass.kept.has(kind, reach.kubeconfig, child) && !isRetained(child) && !child.metadata.deletionTimestamp
  const found = [...(await search(pass, locations, childrenOf)), ...(await search(pass, locations, leftBehindFor))]
  const unwanted = found.filter(isUnwanted)
  if (unwanted.length > 0 && (await specIsCurrent(pass))) {
    for (const each of unwanted) await deleteChild(pass, each)
  }
  for (const location of locations) {
    if (location.place && (await isEmpty(pass, location))) await forgetPlace(pass, location.place)
  }
  for (const id of pass.memory.normalised?.keys() ?? []) if (!pass.kept.hasName(id)) pass.memory.normalised?.delete(id)
}

/**
 * Deletes the children that no owner reference can reach, and resolves with those that are still terminating. The rest
 * are the garbage collector's, even without a reference: it takes references off when it is asked to orphan.
 */
export async function deleteUnreferenced(pass: Pass): Promise<KubeObject[]> {
  const { object: owner, term } = pass
  const mayHoldSome = ({ reach, kind }: Location): boolean =>
    Boolean(reach.kubeconfig) ||
    (Boolean(owner.metadata.namespace) &&
      (!kind?.namespaced || term.controller.anyKind === true || term.controller.childrenElsewhere))
  const locations = (await locationsOf(pass)).filter(mayHoldSome)
  const remaining: KubeObject[] = []
  // Nothing looks for a child once the finalizer has gone, so the cache's word is not enough.
  const read = hasFinalizer(term, owner) || pass.memory.hadFinalizer ? liveChildrenOf : childrenOf
  for (const each of await search(pass, locations, read)) {
    const { reach, child } = each
    if (isRetained(child) || (!reach.kubeconfig && canReferTo(owner, child.metadata.namespace))) continue
    if (child.metadata.deletionTimestamp || !(await deleteChild(pass, each))) remaining.push(child)
  }
  return remaining
}

/** Takes the owner references off the children, so that deleting the owner no longer deletes them. False if none had one. */
export async function disown(pass: Pass): Promise<boolean> {
  const found = await search(pass, await locationsOf(pass, (place) => !place.kubeconfig), childrenOf)
  const referring = found.filter(({ child }) => refersTo(child, pass.object))
  for (const { reach, kind, child } of referring) {
    const position = child.metadata.ownerReferences?.findIndex(({ uid }) => uid === pass.object.metadata.uid)
    const path = `/metadata/ownerReferences/${position}`
    const operations = [
      { op: 'test', path: `${path}/uid`, value: pass.object.metadata.uid },
      { op: 'remove', path },
    ]
    await reach.client.patch(kind, child.metadata, operations).catch((error: unknown) => {
      if (!isNotFound(error)) throw error
    })
  }
  return referring.length > 0
}

async function locationsOf(pass: Pass, admits: (place: Place) => boolean = () => true): Promise<Location[]> {
  const locations: Location[] = [...pass.term.sources.owned.values()].map(({ kind }) => ({ reach: pass.local, kind }))
  for (const place of placesOn(pass, pass.latest() ?? pass.object).filter(admits)) {
    if (objectionTo(pass, place)) continue
    const reach = await reachOf(pass, place)
    const kind = await reach.client.discovery.kindOf(place.apiVersion, place.kind)
    locations.push({ reach, place, kind })
  }
  return locations
}

async function reachOf(pass: Pass, { kind, kubeconfig }: Place): Promise<Reach> {
  try {
    return kubeconfig ? await reachRemote(pass, kubeconfig) : pass.local
  } catch (cause) {
    if (!(cause instanceof ConfigError)) throw cause
    const remedy = `Restore it, or give those children up by taking them out of annotation ${annotationOf(pass)}`
    throw new ConfigError(`${cause.message}, and its cluster may still hold a ${kind}. ${remedy}`, { cause })
  }
}

async function search(pass: Pass, locations: readonly Location[], read: typeof childrenOf): Promise<Found[]> {
  const found: Found[] = []
  for (const { reach, kind } of locations) {
    if (kind) for (const child of await read(pass, reach, kind)) found.push({ reach, kind, child })
  }
  return found
}

async function isEmpty(pass: Pass, location: Location): Promise<boolean> {
  for (const read of [childrenOf, liveChildrenOf]) if ((await search(pass, [location], read)).length > 0) return false
  return true
}

/** A cache that lags could make a pass on an old spec delete what the new one needs, so ask the server first. */
export async function specIsCurrent(pass: Pass): Promise<boolean> {
  const { uid, generation, resourceVersion } = pass.object.metadata
  const live = await pass.reread()
  if (!live || pass.holdOn(live)) return false
  if (generation !== undefined) return live.metadata.generation === generation
  return live.metadata.resourceVersion === resourceVersion || pass.memory.isEcho(versionOf(uid, live))
}

/** Deletes only the version that was judged, since the child may just have been retained or adopted. */
async function deleteChild(pass: Pass, { reach, kind, child }: Found): Promise<boolean> {
  const { uid, resourceVersion } = child.metadata
  try {
    const gone = await reach.client.delete(kind, child.metadata, { uid, resourceVersion })
    pass.log.info(`Pruned ${kind.kind} ${keyOf(child.metadata)}`)
    return gone
  } catch (error) {
    if (!isConflict(error)) throw error
    const live = await reach.client.find(kind, child.metadata)
    if (live?.metadata.uid !== uid || isRetained(live) || !belongsTo(live, pass.term.id, pass.object)) return true
    return reach.client.delete(kind, child.metadata, { uid })
  }
}
