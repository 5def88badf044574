import type { Informer } from '../cache/informer.js'
import { type Kind, kindId } from '../kinds/kind.js'
import type { KubeObject } from '../kinds/object.js'
import { belongsTo, childrenEntry, childWatch } from './ownership.js'
import type { Pass, Reach } from './pass.js'
import { inOrder, readable } from './reads.js'

/** The informers that hold this controller's children of a kind, ready to be read. */
export async function childInformers(pass: Pass, reach: Reach, kind: Kind): Promise<readonly Informer[]> {
  const declared = reach === pass.local ? pass.term.sources.owned.get(kindId(kind)) : undefined
  if (declared) {
    for (const informer of declared.informers) {
      // The declared watch wakes the owner by itself, but says nothing when an optional kind's CRD comes or goes.
      if (declared.kind.watch?.optional) pass.track(informer)
      if (!informer.synced) await informer.readable(pass.signal)
    }
    return declared.informers
  }
  const informer = reach.cache.informer(kind, childWatch(pass.term.id))
  await readable(pass, informer, { indexEntry: childrenEntry(pass.object) })
  return [informer]
}

export async function childrenOf(pass: Pass, reach: Reach, kind: Kind): Promise<KubeObject[]> {
  const informers = await childInformers(pass, reach, kind)
  const labelled = informers.flatMap(({ store }) => store.lookUp(childrenEntry(pass.object)))
  return inOrder(labelled.filter((child) => belongsTo(pass.redactor.notice(child), pass.term.id, pass.object)))
}
