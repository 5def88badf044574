import { fieldAt } from '../../base/json.js'
import { firstDifference } from '../../base/json-diff.js'
import { conditionOf, type KubeObject } from '../../kinds/object.js'
import { assess } from '../../readiness/assess.js'
import type { WakeReason } from '../watches/wake-reason.js'
import { Priority } from './queue.js'

/** For an object's first pass in this replica. Those that look settled go last. */
export function priorityAtStart(object: KubeObject, condition: string | undefined): Priority {
  const found = condition ? conditionOf(object, condition) : undefined
  const { deletionTimestamp, generation } = object.metadata
  const looksSettled = !deletionTimestamp && found?.status === 'True' && found.observedGeneration === generation
  return looksSettled ? Priority.backlog : Priority.due
}

/**
 * A step of a child's rollout mostly changes only the wording of a condition, so it waits behind other changes. While
 * the workers are busy, several steps then share one pass and one status write. An input is never taken for a step: the
 * cache may hold too little of it to judge.
 */
export function priorityOf(reason: WakeReason): Priority {
  if (reason.type !== 'change' || reason.source !== 'child') return Priority.fresh
  const { previous, current } = reason.change
  const isStep =
    previous && current && differInStatusOnly(previous, current) && isProgressing(current) && isProgressing(previous)
  return isStep ? Priority.due : Priority.fresh
}

function differInStatusOnly(previous: KubeObject, current: KubeObject): boolean {
  const metadata = { ...previous.metadata, resourceVersion: current.metadata.resourceVersion }
  const status = fieldAt(current, 'status')
  return status !== undefined && firstDifference({ ...previous, metadata, status }, current) === undefined
}

function isProgressing(object: KubeObject): boolean {
  return assess(object).state === 'progressing'
}
