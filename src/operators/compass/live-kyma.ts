import type { Client } from '../../client/index.js'
import { Kyma } from './kyma.js'
import type { Mapping } from './mapping.js'
import { isKymaOf } from './record.js'

interface ResourceList {
  readonly resources: readonly { readonly name: string; readonly verbs: readonly string[] }[]
}

/** The mapping's Kyma from the API server. Undefined is proof that it was deleted: in any doubt, this throws. */
export async function liveKymaOf(mapping: Mapping, client: Client): Promise<Kyma | undefined> {
  const kyma = await client.find(Kyma, mapping.metadata)
  if (kyma) return isKymaOf(mapping, kyma) ? kyma : undefined
  // Deleting a CRD deletes its objects first, while the kind is still served. Discovery shows that state, with no
  // cluster-wide right, by leaving out the verbs that write.
  const { resources } = await client.request<ResourceList>({ path: `/apis/${Kyma.apiVersion}` })
  if (resources.some(({ name, verbs }) => name === Kyma.plural && verbs.includes('create'))) return undefined
  throw new Error('The Kyma CRD is being deleted, so a missing Kyma is no reason to deregister')
}
