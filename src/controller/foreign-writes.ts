import { isConflict } from '../client/errors.js'
import type { DeleteOptions, PatchOptions, Ref } from '../client/requests.js'
import { type Kind, kindId } from '../kinds/kind.js'
import type { Draft, KubeObject } from '../kinds/object.js'
import { firstPatched } from './differences.js'
import type { Pass, Reach } from './pass.js'
import { get } from './reads.js'

type Target = Ref | KubeObject

function isObject(target: Target): target is KubeObject {
  return typeof target === 'object' && 'metadata' in target
}

export async function patch(
  pass: Pass,
  reach: Reach,
  kind: Kind,
  target: Target,
  changes: object,
  options: PatchOptions = {},
): Promise<KubeObject> {
  const address = pass.address(kind, isObject(target) ? target.metadata : target)
  const uid = isObject(target) ? target.metadata.uid : undefined
  pass.redactor.notice({ ...changes, apiVersion: kind.apiVersion, kind: kind.kind })
  if (Array.isArray(changes)) {
    const guard = uid ? [{ op: 'test', path: '/metadata/uid', value: uid }] : []
    return reach.client.patch(kind, address, [...guard, ...changes], options)
  }
  const declared = reach === pass.local && pass.term.controller.reads.some((each) => kindId(each) === kindId(kind))
  const known = isObject(target) ? target : declared ? await get(pass, reach, kind, address) : undefined
  const changed = firstPatched(changes, known)
  if (known && changed === undefined) return known
  pass.noteChange(kind, address, changed ?? '')
  const { metadata } = changes as Draft<KubeObject>
  return reach.client.patch(kind, address, uid ? { ...changes, metadata: { uid, ...metadata } } : changes, options)
}

export async function remove(
  pass: Pass,
  reach: Reach,
  kind: Kind,
  target: Target,
  options: DeleteOptions = {},
): Promise<boolean> {
  if (!isObject(target)) return reach.client.delete(kind, pass.address(kind, target), options)
  if (target.metadata.deletionTimestamp && options.gracePeriodSeconds === undefined) return false
  try {
    return await reach.client.delete(kind, target.metadata, { uid: target.metadata.uid, ...options })
  } catch (error) {
    // Another object has taken the name, so this one is gone.
    if (isConflict(error) && !options.resourceVersion) return true
    throw error
  }
}
