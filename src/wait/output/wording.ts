import { keyOf } from '../../kinds/object.js'
import type { Diagnosis } from '../diagnosis/diagnosis.js'
import type { ObjectStatus, Reference, Report } from '../report.js'

export function titleOf(reference: Reference): string {
  return `${reference.kind} ${keyOf(reference)}`
}

export function stateOf({ state, reason }: ObjectStatus): string {
  return state === 'ready' && reason === 'Deleted' ? 'deleted' : state
}

/** The reason and the message. A ready object's reason adds nothing. */
export function explanationOf({ state, reason, message }: ObjectStatus): string {
  return [state === 'ready' || state === 'terminating' ? '' : reason, message].filter(Boolean).join(': ')
}

export function podsOf({ pods: [first, ...more], restarts }: Diagnosis): string {
  const pods = first && `Pod ${first}${more.length > 0 ? ` and ${more.length} more` : ''}`
  return [pods, restarts ? `${restarts} restart${restarts > 1 ? 's' : ''}` : ''].filter(Boolean).join(', ')
}

/** Such as `3 ready, 1 failed, 2 pending`. */
export function tally({ objects }: Pick<Report, 'objects'>): string {
  const counts = new Map(['ready', 'deleted', 'failed', 'pending'].map((word) => [word, 0]))
  for (const each of objects) {
    const word = counts.has(stateOf(each)) ? stateOf(each) : 'pending'
    counts.set(word, (counts.get(word) ?? 0) + 1)
  }
  return [...counts].flatMap(([word, count]) => (count > 0 ? `${count} ${word}` : [])).join(', ') || 'nothing is left'
}

export function summaryOf(report: Report): string {
  const lead = { ready: 'Done in', failed: 'Failed after', pending: 'Timed out after' }[report.outcome]
  return `${lead} ${formatElapsed(report.elapsedMs, 1)}: ${tally(report)}`
}

export function formatElapsed(ms: number, decimals = 0): string {
  const seconds = Math.floor(ms / 1000)
  if (seconds >= 60) return `${Math.floor(seconds / 60)}m${seconds % 60}s`
  return `${decimals ? (ms / 1000).toFixed(decimals) : seconds}s`
}
