import { citing, conditionNamed } from './conditions.js'
import type { Dependency, Verdict } from './verdict.js'

const failure = /Failed$|Invalid$|^DependencyNotFound$|^ManagementConflict$/

export function isConfigConnector(group: string): boolean {
  return group.endsWith('.cnrm.cloud.google.com')
}

/** Undefined without a `Ready` condition. The operator's own kinds have none, and the general rules read them. */
export function configConnector(object: unknown): Verdict | undefined {
  const ready = conditionNamed(object, 'Ready')
  if (!ready) return undefined
  if (ready.holds) return citing('ready', ready)
  if (ready.reason === 'Unmanaged') return citing('suspended', ready)
  const found = citing(failure.test(ready.reason) ? 'failed' : 'progressing', ready)
  const dependency = ready.reason.startsWith('DependencyNot') ? dependencyIn(ready.message) : undefined
  return dependency ? { ...found, dependency } : found
}

/** Only the message names it: `reference KIND NAMESPACE/NAME is not found`, or `Secret NAMESPACE/NAME was not found`. */
function dependencyIn(message: string): Dependency | undefined {
  const [, kind, namespace, name] =
    /\b([A-Z]\w{0,62}) (?:([\w-]{0,63})\/)?([\w.-]{1,253}) (?:is|was) not (?:found|ready)/.exec(message) ?? []
  if (!kind || !name) return undefined
  return namespace ? { kind, namespace, name } : { kind, name }
}
