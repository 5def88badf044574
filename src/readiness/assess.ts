import { groupOf } from '../kinds/kind.js'
import { fieldAt, isRecord } from '../kinds/object.js'
import { builtInRules, exists } from './built-in.js'
import { citing, conditionNamed } from './conditions.js'
import { configConnector, isConfigConnector } from './config-connector.js'
import { numberAt, textAt } from './fields.js'
import { byConventions } from './general.js'
import { byUserRules, type Rule } from './rules.js'
import { isKnownSilent, isKubernetesGroup } from './status-expectation.js'
import { type Verdict, verdict } from './verdict.js'
import { notObserved } from './workloads.js'

export interface AssessOptions {
  /** Asked before Trimtab's own rules. */
  readonly rules?: readonly Rule[] | undefined
  /**
   * Whether objects of this kind get a status: `promisesStatus` of its CRD, or else whether discovery lists a `status`
   * subresource. If false, a custom object is ready without one.
   */
  readonly reportsStatus?: boolean | undefined
  /** Milliseconds since the epoch. The default is the present. */
  readonly now?: number | undefined
}

/** Judges one object from its own contents. It never throws, whatever the JSON. */
export function assess(object: unknown, options: AssessOptions = {}): Verdict {
  const kind = textAt(object, 'kind')
  const apiVersion = textAt(object, 'apiVersion')
  if (!kind || !apiVersion) return verdict('progressing', 'NotAnObject', 'has no apiVersion or no kind')
  if (fieldAt(object, 'metadata', 'deletionTimestamp')) return verdict('terminating', 'Terminating', 'is being deleted')
  const group = groupOf(apiVersion)
  return (
    outOfDate(object) ??
    byUserRules(object, group, kind, options.rules ?? []) ??
    builtInRules.get(`${group}/${kind}`)?.(object, options.now ?? Date.now()) ??
    (isKubernetesGroup(group) ? exists() : undefined) ??
    (isConfigConnector(group) ? configConnector(object) : undefined) ??
    byConventions(object) ??
    withoutSignals(object, options.reportsStatus !== false && !isKnownSilent(group, kind))
  )
}

function outOfDate(object: unknown): Verdict | undefined {
  const generation = numberAt(object, 'metadata', 'generation')
  const observed = numberAt(object, 'status', 'observedGeneration')
  if (generation === undefined || observed === undefined || observed >= generation) return undefined
  // A paused controller does not catch up. The condition's own generation shows that it saw this spec.
  const paused = conditionNamed(object, 'Paused')
  return paused?.holds && paused.generation === generation ? citing('suspended', paused) : notObserved
}

function withoutSignals(object: unknown, expectsStatus: boolean): Verdict {
  const status = fieldAt(object, 'status')
  const blank = !isRecord(status) || Object.keys(status).length === 0
  return blank && expectsStatus ? verdict('progressing', 'NoStatus', 'has no status yet') : exists()
}
