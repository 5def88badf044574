import type { Kind } from '../kinds/kind.js'
import { fieldAt, type KubeObject } from '../kinds/object.js'
import { isResource } from '../kinds/resource.js'
import { isKubernetesGroup } from '../readiness/status-expectation.js'
import type { Pass, Reach } from './pass.js'
import { kindOf } from './reads.js'

/** `readinessOf` is given bare objects, so what their cluster knows of their kind is noted against each. */
const statusless = new WeakSet<KubeObject>()

/** False if a context gave the object out, and nothing will ever write its status. */
export function reportsStatus(object: KubeObject): boolean {
  return !statusless.has(object)
}

/** Passes on what a verb found. Discovery is asked only about a custom kind of someone else's, and remembers. */
export async function notingStatusless<Found extends KubeObject | KubeObject[] | undefined>(
  pass: Pass,
  reach: Reach,
  kind: Kind,
  finding: Promise<Found>,
): Promise<Found> {
  const found = await finding
  if (!found || isKubernetesGroup(kind.group)) return found
  const objects: KubeObject[] = Array.isArray(found) ? found : [found]
  const bare = objects.filter((object) => fieldAt(object, 'status') === undefined)
  if (bare.length > 0 && !(await getsStatus(pass, reach, kind))) for (const object of bare) statusless.add(object)
  return found
}

async function getsStatus(pass: Pass, reach: Reach, kind: Kind): Promise<boolean> {
  if (isResource(kind)) return kind.definition.conditions.length > 0
  return (await kindOf(pass, reach, kind.apiVersion, kind.kind))?.subresources.includes('status') ?? true
}
