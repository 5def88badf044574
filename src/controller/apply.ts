import { hasCode, isConflict } from '../client/errors.js'
import type { Ref } from '../client/requests.js'
import { Secret } from '../kinds/built-in.js'
import { type Kind, kindId } from '../kinds/kind.js'
import { type Address, type Draft, deepFreeze, type KubeObject, keyOf } from '../kinds/object.js'
import { assertWatched, servingInformers } from './children.js'
import type { ChildOptions } from './context.js'
import { tracksChildrenOnOwner } from './declaration.js'
import { firstUnmet, pathsDigest, valuesDigest } from './differences.js'
import { addFinalizer } from './finalizer.js'
import { childId } from './kept.js'
import * as ownership from './ownership.js'
import { type Pass, type Reach, Withdrawn } from './pass.js'
import { notePlace, placeOf } from './places.js'
import { get } from './reads.js'

type Child = Draft<KubeObject>

const { marks } = ownership
/** No stored object has this version, and a create ignores it: an apply that carries it can only create. */
const createOnly = { resourceVersion: '1' }
const maxAttempts = 3

export async function apply(
  pass: Pass,
  reach: Reach,
  kind: Kind,
  ref: Ref,
  draft: Child,
  options: ChildOptions = {},
): Promise<KubeObject> {
  const address = pass.address(kind, ref, draft.metadata?.namespace)
  const key = keyOf(address)
  const id = childId(kind, key)
  const keep = (child: KubeObject): KubeObject => {
    pass.kept.add(id, reach.kubeconfig, child.metadata.uid)
    return pass.redactor.notice(deepFreeze(child))
  }
  pass.kept.add(id, reach.kubeconfig)
  const desired = await prepare(pass, reach, kind, address.namespace, draft, options)
  let live = (await servingInformers(pass, reach, kind)).map(({ store }) => store.get(key)).find(Boolean)

  for (let attempt = 1; ; attempt++) {
    if (live) await claim(pass, reach, kind, live, options)
    const unmet = live ? firstUnmet(desired, live) : 'metadata.name'
    const normalised = pass.memory.normalised?.get(id)
    if (live && (unmet === undefined || (normalised && normalised === valuesDigest(desired, live)))) return keep(live)
    if (live) await assertMayRefer(pass, desired, live)
    try {
      // Without the uid, an apply would bring a deleted child back unchecked, or land on a stranger that took its name.
      const metadata = { ...desired.metadata, ...(live ? { uid: live.metadata.uid } : createOnly) }
      const applied = await reach.client.apply(kind, address, { ...desired, metadata })
      if (applied.metadata.resourceVersion !== live?.metadata.resourceVersion)
        pass.noteChange(kind, address, unmet ?? '')
      rememberNormalised(pass, id, desired, applied)
      return keep(applied)
    } catch (error) {
      live = await afterRefusal(reach, kind, address, live, attempt < maxAttempts, error)
    }
  }
}

export async function create(
  pass: Pass,
  reach: Reach,
  kind: Kind,
  draft: Child,
  options: ChildOptions = {},
): Promise<KubeObject> {
  const namespace = kind.namespaced ? (draft.metadata?.namespace ?? pass.local.client.namespace) : undefined
  const desired = await prepare(pass, reach, kind, namespace, draft, options)
  await servingInformers(pass, reach, kind)
  const created = await reach.client.create(kind, { ...desired, metadata: { ...desired.metadata, namespace } })
  pass.kept.add(childId(kind, keyOf(created.metadata)), reach.kubeconfig, created.metadata.uid)
  pass.noteChange(kind, created.metadata, 'metadata.name')
  return deepFreeze(created)
}

/** Marks the draft as a child. If no owner reference can reach it, first makes sure that the owner will clean it up. */
async function prepare(
  pass: Pass,
  reach: Reach,
  kind: Kind,
  namespace: string | undefined,
  draft: Child,
  { retain = ownership.retainedByDefault(kind) }: ChildOptions,
): Promise<Child> {
  const { object: owner, term } = pass
  const referable = !reach.kubeconfig && ownership.canReferTo(owner, namespace)
  if (!retain) assertWatched(pass, reach, kind, namespace)
  if (!retain && !referable) {
    if (!tracksChildrenOnOwner(term.controller)) {
      throw new TypeError(`A ${kind.kind} outside its owner's namespace or cluster needs childrenElsewhere: true`)
    }
    await addFinalizer(pass)
  }
  if (!retain && (reach.kubeconfig || !term.sources.owned.has(kindId(kind))))
    await notePlace(pass, placeOf(reach, kind))

  const { status: _status, metadata: given = {}, ...content } = plainJson(pass, kind, draft)
  const references = [...(given.ownerReferences ?? []), ...(referable && !retain ? [ownership.referenceTo(owner)] : [])]
  const annotations: Record<string, string> = {
    ...given.annotations,
    [marks.owner]: ownership.ownerMark(term.id, owner),
    ...(retain && { [marks.retain]: 'true' }),
  }
  const metadata = {
    generateName: given.generateName,
    finalizers: given.finalizers,
    labels: { ...given.labels, [marks.controller]: term.id, [marks.ownerUid]: owner.metadata.uid },
    annotations,
    ownerReferences: references.length > 0 ? references : undefined,
    ...(given.name && !given.generateName && { name: given.name }),
  }
  const desired = { ...content, metadata }
  annotations[marks.fields] = pathsDigest(desired)
  return desired
}

/** The draft as the server will read it. `stringData` becomes `data`, or keys dropped from it would never go. */
function plainJson(pass: Pass, kind: Kind, draft: Child): Child & { readonly status?: unknown } {
  const json: Child & Partial<Pick<Secret, 'data' | 'stringData'>> = JSON.parse(JSON.stringify(draft))
  if (kindId(kind) !== kindId(Secret)) return json
  const { stringData = {}, ...rest } = json
  const encoded = Object.entries(stringData).map(([key, value]) => [key, Buffer.from(value).toString('base64')])
  const secret = { ...rest, data: { ...json.data, ...Object.fromEntries(encoded) } }
  pass.redactor.notice({ ...secret, apiVersion: kind.apiVersion, kind: kind.kind })
  return secret
}

async function claim(pass: Pass, reach: Reach, kind: Kind, live: KubeObject, { adopt }: ChildOptions): Promise<void> {
  if (ownership.belongsTo(live, pass.term.id, pass.object)) return
  if (!adopt) {
    // Reading it makes the pass run again as soon as the other object goes.
    await get(pass, reach, kind, live.metadata)
    throw new ownership.NotOwnedError(live)
  }
  const rival = ownership.controllerOf(live)
  if (!rival || rival.uid === pass.object.metadata.uid) return
  const { resourceVersion, ownerReferences } = live.metadata
  const metadata = { resourceVersion, ownerReferences: ownerReferences?.filter((each) => each !== rival) }
  await reach.client.patch(kind, live.metadata, { metadata })
}

/**
 * The garbage collector may just have freed the child of an owner that is being deleted with its children orphaned.
 * Putting the reference back on the word of a cache that lags would get that child deleted.
 */
async function assertMayRefer(pass: Pass, desired: Child, live: KubeObject): Promise<void> {
  const { uid, deletionTimestamp } = pass.object.metadata
  const wanted = desired.metadata?.ownerReferences?.some((reference) => reference.uid === uid)
  if (!wanted || deletionTimestamp || ownership.refersTo(live, pass.object)) return
  const owner = await pass.reread()
  if (!owner || owner.metadata.deletionTimestamp || pass.holdOn(owner)) throw new Withdrawn('The object was withdrawn')
}

/** If the refusal means only that the cache was behind, gives the object as it really is. Otherwise throws it. */
async function afterRefusal(
  { client, cache }: Reach,
  kind: Kind,
  address: Address,
  assumed: KubeObject | undefined,
  mayRetry: boolean,
  error: unknown,
): Promise<KubeObject | undefined> {
  if (!mayRetry || !hasCode(error, 404, 409, 422)) throw error
  const live = await client.find(kind, address)
  if (!isConflict(error) && live?.metadata.uid === assumed?.metadata.uid) throw error
  if (live) cache.learn(kind, live)
  return live
}

function rememberNormalised({ memory }: Pass, id: string, desired: Child, applied: KubeObject): void {
  if (firstUnmet(desired, applied) === undefined) memory.normalised?.delete(id)
  else memory.normalised = (memory.normalised ?? new Map()).set(id, valuesDigest(desired, applied))
}
