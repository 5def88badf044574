import { citing, conditionNamed } from './conditions.js'
import type { Verdict } from './verdict.js'

/** Reads a kind that has no rule of its own. Undefined if its status says nothing about readiness. */
export function byConventions(object: unknown): Verdict | undefined {
  for (const [type, state] of [
    ['Paused', 'suspended'],
    ['Stalled', 'failed'],
    ['Reconciling', 'progressing'],
  ] as const) {
    const condition = conditionNamed(object, type)
    if (condition?.holds) return citing(state, condition)
  }
  const ready = conditionNamed(object, 'Ready')
  return ready && citing(ready.holds ? 'ready' : 'progressing', ready)
}
