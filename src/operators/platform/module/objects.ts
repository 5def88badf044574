import { type Kind, type KubeObject, keyOf, type Manifest } from '../../../kinds/index.js'
import type { Target } from './target.js'

/** An object of a release: what the chart rendered, and what the cluster holds. */
export interface Member {
  readonly desired: Manifest
  readonly address: { readonly name: string; readonly namespace?: string | undefined }
  /** Undefined if the cluster does not serve it. */
  readonly kind: Kind | undefined
  readonly live: KubeObject | undefined
}

export const helmLabels = { 'app.kubernetes.io/managed-by': 'Helm' } as const

export const titleOf = ({ desired, address }: Member): string => `${desired.kind} ${keyOf(address)}`

/** Reads by watch, with one for each kind and namespace, which all releases there share. */
export async function watchedMembers(target: Target, objects: readonly Manifest[]): Promise<Member[]> {
  const { cluster } = target
  const lists = new Map<string, Promise<readonly KubeObject[]>>()
  return membersOf(target, objects, async (kind, address) => {
    const id = `${kind.apiVersion} ${kind.kind} ${address.namespace}`
    const list = lists.get(id) ?? cluster.list(kind, { namespace: address.namespace, labels: helmLabels })
    lists.set(id, list)
    return (await list).find(({ metadata }) => metadata.name === address.name) ?? cluster.get(kind, address)
  })
}

/** Reads from the server, for when a watch that lags could give a wrong answer. */
export function liveMembers(target: Target, objects: readonly Manifest[]): Promise<Member[]> {
  return membersOf(target, objects, (kind, address) => target.cluster.client.find(kind, address))
}

function membersOf(
  { cluster, namespace }: Target,
  objects: readonly Manifest[],
  read: (kind: Kind, address: Member['address']) => Promise<KubeObject | undefined>,
): Promise<Member[]> {
  return Promise.all(
    objects.map(async (desired) => {
      const kind = await cluster.kindOf(desired.apiVersion, desired.kind)
      const { name, namespace: given } = desired.metadata
      const address = kind?.namespaced === false ? { name } : { name, namespace: given || namespace }
      return { desired, address, kind, live: kind && (await read(kind, address)) }
    }),
  )
}
