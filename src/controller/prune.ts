import { isConflict, isNotFound } from '../client/errors.js'
import type { Kind } from '../kinds/kind.js'
import { type KubeObject, keyOf } from '../kinds/object.js'
import { childrenOf } from './children.js'
import { belongsTo, isRetained, refersTo } from './ownership.js'
import type { Pass, Reach } from './pass.js'
import { forgetPlace, keptId, type Place, placesOn } from './places.js'
import { reachRemote } from './remote.js'

interface Found {
  readonly reach: Reach
  readonly kind: Kind
  readonly child: KubeObject
}

/** Deletes the children that this pass neither applied nor kept. */
export async function prune(pass: Pass): Promise<void> {
  const { found, emptyPlaces } = await findChildren(pass)
  const isKept = ({ kind, child }: Found): boolean => pass.kept.has(keptId(kind, keyOf(child.metadata)))
  const unwanted = found.filter(
    (each) => !isKept(each) && !isRetained(each.child) && !each.child.metadata.deletionTimestamp,
  )
  if (unwanted.length > 0 && (await specIsCurrent(pass))) {
    for (const each of unwanted) await deleteChild(pass, each)
  }
  for (const place of emptyPlaces) await forgetPlace(pass, place)
  for (const id of pass.memory.normalised?.keys() ?? []) if (!pass.kept.has(id)) pass.memory.normalised?.delete(id)
}

/** Deletes the children that the garbage collector cannot reach. Resolves with those that are still terminating. */
export async function deleteUnreferenced(pass: Pass): Promise<KubeObject[]> {
  const remaining: KubeObject[] = []
  for (const each of (await findChildren(pass)).found) {
    if (isRetained(each.child) || refersTo(each.child, pass.object)) continue
    if (each.child.metadata.deletionTimestamp || !(await deleteChild(pass, each))) remaining.push(each.child)
  }
  return remaining
}

/** Takes the owner references off the children, so that deleting the owner no longer deletes them. */
export async function disown(pass: Pass): Promise<void> {
  const { found } = await findChildren(pass, (place) => !place.kubeconfig)
  for (const { reach, kind, child } of found.filter((each) => refersTo(each.child, pass.object))) {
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
}

async function findChildren(
  pass: Pass,
  admits: (place: Place) => boolean = () => true,
): Promise<{ found: Found[]; emptyPlaces: Place[] }> {
  const found: Found[] = []
  const emptyPlaces: Place[] = []
  const search = async (reach: Reach, kind: Kind): Promise<number> => {
    const children = await childrenOf(pass, reach, kind)
    found.push(...children.map((child) => ({ reach, kind, child })))
    return children.length
  }
  for (const { kind } of pass.term.sources.owned.values()) await search(pass.local, kind)
  for (const place of placesOn(pass, pass.latest() ?? pass.object).filter(admits)) {
    const reach = place.kubeconfig ? await reachRemote(pass, place.kubeconfig) : pass.local
    const kind = await reach.client.discovery.kindOf(place.apiVersion, place.kind)
    if (!kind || (await search(reach, kind)) === 0) emptyPlaces.push(place)
  }
  return { found, emptyPlaces }
}

/** A cache that lags could make a pass on an old spec delete what the new one needs, so ask the server first. */
async function specIsCurrent(pass: Pass): Promise<boolean> {
  const { metadata } = pass.object
  const live = await pass.local.client.find(pass.term.controller.root, metadata)
  if (live?.metadata.uid !== metadata.uid || pass.holdOn(live)) return false
  return live.metadata.generation === metadata.generation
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
