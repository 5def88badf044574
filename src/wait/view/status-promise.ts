import type { Client } from '../../client/client.js'
import type { DiscoveredKind } from '../../client/discovery.js'
import { hasCode } from '../../client/errors.js'
import { CustomResourceDefinition } from '../../kinds/built-in.js'
import { resourceName } from '../../kinds/kind.js'
import { promisesStatus } from '../../readiness/index.js'

/** Whether objects of this kind get a status. Its CRD knows best; without the right to read it, discovery does. */
export function getsStatus(client: Client, kind: DiscoveredKind): Promise<boolean> {
  return client.get(CustomResourceDefinition, resourceName(kind)).then(
    (crd) => promisesStatus(crd, kind.version),
    (error: unknown) => (hasCode(error, 403, 404) ? kind.subresources.includes('status') : Promise.reject(error)),
  )
}
