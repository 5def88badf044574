import { backoffMs } from '../../base/backoff.js'
import { sleep } from '../../base/clock.js'
import { messageOf } from '../../base/errors.js'
import { fieldAt } from '../../base/json.js'
import { firstDifference } from '../../base/json-diff.js'
import { Redactor } from '../../base/redactor.js'
import type { ChangeCause } from '../../cache/informer.js'
import type { Ref } from '../../client/requests.js'
import { type Address, conditionOf, type KubeObject, keyOf } from '../../kinds/object.js'
import type { ActiveController } from '../active-controller.js'
import type { Watch } from '../api/declaration.js'
import { ownerKeyOf } from '../children/ownership.js'
import { hasFinalizer } from '../root/finalizer.js'
import { bucketLabels, labelledBucket, withoutBuckets } from '../sharding/buckets.js'
import type { Source } from './sources.js'
import { type ChangeReason, changeReason, type WakeReason } from './wake-reason.js'

export interface Waker {
  wake(key: string, reason: WakeReason): void
  gone(lastKnown: KubeObject, reason: ChangeReason): void
  /** Only the object's status changed, which causes no pass. */
  filtered?(reason: ChangeReason): void
  /** The root's watch was broken, and works again. */
  reconnected(): void
}

/** Turns the changes that a controller's declaration cares about into wake-ups. Returns the way to stop. */
export function listenForWakeUps(controller: ActiveController, waker: Waker): () => void {
  const { root, owned, watches } = controller.sources
  const listen = (
    source: Source,
    role: 'child' | 'watch',
    keysOf: (object: KubeObject) => (string | undefined)[],
  ): (() => void) =>
    source.listen({
      onChange: (change, cause, managedFields) => {
        const keys = new Set(change.previous && keysOf(change.previous))
        if (change.current) for (const key of keysOf(change.current)) keys.add(key)
        const reason = changeReason(role, change, cause, managedFields)
        for (const key of keys) if (key) waker.wake(key, reason)
      },
    })
  const stops = [
    root.listen({
      onChange: (change, cause, managedFields) =>
        onRootChange(controller, waker, changeReason('object', change, cause, managedFields), cause),
      onReconnect: () => waker.reconnected(),
    }),
    ...[...owned.values()].map((source) => listen(source, 'child', (child) => [ownerKeyOf(child)])),
    ...watches.map(({ watch, source }) => listen(source, 'watch', (object) => mapped(controller, watch, object))),
  ]
  void keepTriggering(controller, waker)
  return () => {
    for (const stop of stops) stop()
  }
}

function onRootChange(controller: ActiveController, waker: Waker, reason: ChangeReason, cause: ChangeCause): void {
  const { key, previous, current } = reason.change
  if (!current) {
    if (previous) waker.gone(previous, reason)
  } else if (!previous) waker.wake(key, reason)
  else if (differ(previous, current, 'deletionTimestamp')) waker.wake(key, { ...reason, event: 'deleting' })
  else if (differ(previous, current, 'generation') || specsDiffer(previous, current, cause))
    waker.wake(key, { ...reason, event: 'spec' })
  else if (matters(controller, previous, current)) waker.wake(key, reason)
  else if (!differ(previous, current, 'labels')) waker.filtered?.(reason)
}

/** After a restore of etcd, the same generation can stand for another spec. */
function specsDiffer(previous: KubeObject, current: KubeObject, cause: ChangeCause): boolean {
  return cause === 'relist' && firstDifference(fieldAt(previous, 'spec'), fieldAt(current, 'spec')) !== undefined
}

function matters(controller: ActiveController, previous: KubeObject, current: KubeObject): boolean {
  const { condition, wakeOnStatus } = controller
  if (wakeOnStatus || current.metadata.generation === undefined) return true
  // The condition may be a write that the last pass could not see: one whose answer was lost, or the last leader's.
  const verdict = (object: KubeObject): unknown => condition && conditionOf(object, condition)
  const undone =
    firstDifference(verdict(previous), verdict(current)) !== undefined ||
    hasFinalizer(controller, previous) !== hasFinalizer(controller, current) ||
    (controller.shard !== undefined && isLabelled(previous) && !isLabelled(current))
  return undone || differ(withoutBuckets(previous), withoutBuckets(current), 'labels', 'annotations')
}

function isLabelled(object: KubeObject): boolean {
  return labelledBucket(object, bucketLabels.root) !== undefined
}

function differ(a: KubeObject, b: KubeObject, ...fields: (keyof KubeObject['metadata'])[]): boolean {
  return fields.some((field) => firstDifference(a.metadata[field], b.metadata[field]) !== undefined)
}

function mapped(controller: ActiveController, watch: Watch, object: KubeObject): string[] {
  try {
    return watch.map(object).map((ref) => rootKey(controller, ref, object.metadata.namespace))
  } catch (error) {
    const redactor = new Redactor()
    redactor.notice(object)
    controller.log.error(`Mapping ${object.kind} ${keyOf(object.metadata)} failed: ${redactor.text(messageOf(error))}`)
    return []
  }
}

function rootKey({ root, runtime }: ActiveController, ref: Ref, fallback: string = runtime.namespace): string {
  const { name, namespace = fallback }: Address = typeof ref === 'string' ? { name: ref } : ref
  return keyOf(root.namespaced ? { name, namespace } : { name })
}

async function keepTriggering(controller: ActiveController, waker: Waker): Promise<void> {
  const { sources, signal, log, runtime } = controller
  const wake = (ref?: Ref): void => {
    const keys = ref ? [rootKey(controller, ref)] : sources.root.list().map(({ metadata }) => keyOf(metadata))
    for (const key of keys) waker.wake(key, { type: 'trigger' })
  }
  for (let failures = 1; controller.trigger && !signal.aborted; failures++) {
    try {
      await controller.trigger({ wake, signal, log })
      return
    } catch (error) {
      if (!signal.aborted) log.error(`The trigger failed: ${messageOf(error)}`)
      await sleep(backoffMs(failures, { firstMs: 250, maxMs: 30_000 }), signal, runtime.clock)
    }
  }
}
