import { type ClusterView, type KubeObject, type Outcome, stalled, waiting } from '../../../../index.js'
import { keyOf, Pod } from '../../../../kinds/index.js'
import { restart } from '../restart.js'
import type { Remedy } from './kind.js'

export interface Action {
  /** Such as `delete Pod web/api-0`. */
  readonly title: string
  perform(): Promise<void>
}

/** What to do about a subject, or why nothing can be done. Choosing costs no attempt. */
export async function actionFor(
  { action }: Remedy['spec'],
  subject: KubeObject,
  view: ClusterView,
): Promise<Action | Outcome> {
  const { workload, pods, force } = action
  if (workload) {
    const title = `${workload.kind} ${keyOf(workload)}`
    const annotations = { 'trimtab.dev/restarted-at': new Date().toISOString() }
    return {
      title: `restart ${title}`,
      async perform() {
        if (!(await restart(view, workload, annotations))) throw new Error(`${title} does not exist`)
      },
    }
  }
  const selected = pods ? await view.list(Pod, { namespace: pods.namespace, labels: pods.selector }) : [subject]
  const targets = selected.filter(({ metadata }) => force || !metadata.deletionTimestamp)
  if (targets.length === 0)
    return waiting('NothingToDelete', 'There is no Pod to delete that is not terminating already')
  if (pods && targets.length > pods.max) {
    return stalled('TooManyPods', `${targets.length} Pods match action.pods, whose max is ${pods.max}`)
  }
  return {
    title: `delete Pod ${targets.map(({ metadata }) => keyOf(metadata)).join(', ')}`,
    async perform() {
      // Given the object, the delete carries its uid and spares a successor of the same name.
      for (const pod of targets) await view.delete(Pod, pod, force ? { gracePeriodSeconds: 0 } : {})
    },
  }
}
