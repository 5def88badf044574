import { fieldAt } from '../kinds/object.js'
import type { Verdict } from './verdict.js'

/** Judges one object from its own contents. It never throws. */
export function assess(object: unknown): Verdict {
  if (fieldAt(object, 'metadata', 'deletionTimestamp')) {
    return { state: 'terminating', reason: 'Terminating', message: 'is being deleted' }
  }
  const observed = fieldAt(object, 'status', 'observedGeneration')
  if (observed !== undefined && observed !== fieldAt(object, 'metadata', 'generation')) {
    return { state: 'progressing', reason: 'NotObserved', message: 'its controller has not seen the latest spec' }
  }
  if (fieldAt(object, 'kind') === 'Deployment') return deployment(object)
  const stalled = condition(object, 'Stalled')
  if (fieldAt(stalled, 'status') === 'True') return fromCondition('failed', stalled)
  const ready = condition(object, 'Ready')
  if (ready) return fromCondition(fieldAt(ready, 'status') === 'True' ? 'ready' : 'progressing', ready)
  const custom = /\.(?!k8s\.io\/)[^./]+\//.test(String(fieldAt(object, 'apiVersion')).replace('.k8s.io/', '/'))
  return custom && fieldAt(object, 'status') === undefined
    ? { state: 'progressing', reason: 'NoStatus', message: 'has no status yet' }
    : { state: 'ready', reason: 'Exists', message: '' }
}

function deployment(object: unknown): Verdict {
  const progressing = condition(object, 'Progressing')
  if (fieldAt(progressing, 'reason') === 'ProgressDeadlineExceeded') return fromCondition('failed', progressing)
  const wanted = fieldAt(object, 'spec', 'replicas') ?? 1
  const count = (field: string): unknown => fieldAt(object, 'status', field) ?? 0
  const message = `${count('availableReplicas')} of ${wanted} replicas are available`
  return ['replicas', 'updatedReplicas', 'availableReplicas'].every((field) => count(field) === wanted)
    ? { state: 'ready', reason: 'Available', message }
    : { state: 'progressing', reason: 'RollingOut', message }
}

function condition(object: unknown, type: string): unknown {
  const conditions = fieldAt(object, 'status', 'conditions')
  return Array.isArray(conditions) ? conditions.find((entry) => fieldAt(entry, 'type') === type) : undefined
}

function fromCondition(state: Verdict['state'], entry: unknown): Verdict {
  return { state, reason: String(fieldAt(entry, 'reason') ?? ''), message: String(fieldAt(entry, 'message') ?? '') }
}
