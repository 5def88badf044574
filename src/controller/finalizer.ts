import type { KubeObject } from '../kinds/object.js'
import { type Pass, type Term, Withdrawn } from './pass.js'
import { editRoot, type Operation } from './root-edit.js'

function finalizerOf({ controller, id }: Term): string {
  return controller.finalizer ?? `trimtab.dev/${id}`
}

export function hasFinalizer(term: Term, object: KubeObject): boolean {
  return object.metadata.finalizers?.includes(finalizerOf(term)) ?? false
}

/** Resolves only once the finalizer is stored. */
export async function addFinalizer(pass: Pass): Promise<KubeObject> {
  const { term } = pass
  const stored = await editRoot(pass, pass.local.client, (current) => {
    if (hasFinalizer(term, current)) return []
    if (current.metadata.deletionTimestamp || pass.holdOn(current)) throw new Withdrawn('The object was withdrawn')
    return finalizersBecome([...(current.metadata.finalizers ?? []), finalizerOf(term)])
  })
  if (!stored) throw new Withdrawn('The object is gone')
  pass.memory.hadFinalizer = true
  return stored
}

export async function removeFinalizer(pass: Pass): Promise<void> {
  const { term } = pass
  await editRoot(pass, pass.local.client, (current) =>
    hasFinalizer(term, current)
      ? finalizersBecome(current.metadata.finalizers?.filter((each) => each !== finalizerOf(term)))
      : [],
  )
}

function finalizersBecome(value: readonly string[] | undefined): Operation[] {
  return [{ op: 'add', path: '/metadata/finalizers', value }]
}
