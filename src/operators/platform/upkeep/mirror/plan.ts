import { type ClusterView, type Outcome, stalled, waiting } from '../../../../index.js'
import { keyOf, Namespace } from '../../../../kinds/index.js'
import { Mirror } from './kind.js'

/** One object that a Mirror writes. */
export interface Copy extends Pick<Mirror['spec']['targets'][number], 'keys' | 'mode' | 'restart'> {
  /** `namespace/name` */
  readonly id: string
  readonly namespace: string
  readonly name: string
  readonly mirror: Mirror
}

type View = Pick<ClusterView, 'get' | 'list'>

/** A Mirror's copies, and for each what forbids writing it. The specs alone decide, so all Mirrors come to agree. */
export async function plan(mirror: Mirror, view: View): Promise<(Copy & { obstacle: Outcome | undefined })[]> {
  const others = (await view.list(Mirror)).filter(
    ({ metadata, spec }) =>
      metadata.name !== mirror.metadata.name &&
      spec.source.kind === mirror.spec.source.kind &&
      !metadata.deletionTimestamp,
  )
  // A Mirror with a malformed selector writes nothing, and must stop no other.
  const claimsOf = (each: Mirror): Promise<Copy[]> =>
    copiesOf(each, view).catch((error: unknown) =>
      each !== mirror && error instanceof TypeError ? [] : Promise.reject(error),
    )
  const all = (await Promise.all([mirror, ...others].sort(byAge).map(claimsOf))).flat()
  const writers = new Map<string, Copy[]>()
  for (const copy of all) writers.set(copy.id, [...(writers.get(copy.id) ?? []), copy])

  // A Map's iteration takes in what is added on the way, so this finds every object that feeds the source.
  const upstream = new Map([[keyOf(mirror.spec.source), [mirror.metadata.name]]])
  for (const [id, chain] of upstream) {
    for (const { spec, metadata } of writers.get(id)?.map((copy) => copy.mirror) ?? []) {
      if (!upstream.has(keyOf(spec.source))) upstream.set(keyOf(spec.source), [metadata.name, ...chain])
    }
  }

  const obstacleTo = async (copy: Copy): Promise<Outcome | undefined> => {
    const chain = upstream.get(copy.id)
    if (chain) return stalled('Loop', `it feeds the source, by way of Mirror ${chain.join(', then ')}`)
    const rival = writers.get(copy.id)?.find((other) => other === copy || collide(other, copy))
    if (rival && rival !== copy) return stalled('Conflict', `Mirror ${rival.mirror.metadata.name} claims it first`)
    const names = Object.values(copy.keys ?? {})
    if (new Set(names).size < names.length) return stalled('Conflict', 'two keys have the same name in the copy')
    const namespace = await view.get(Namespace, copy.namespace)
    const usable = namespace && !namespace.metadata.deletionTimestamp
    return usable ? undefined : waiting('NamespaceMissing', 'the namespace does not exist')
  }
  const own = all.filter((copy) => copy.mirror === mirror)
  return Promise.all(own.map(async (copy) => ({ ...copy, obstacle: await obstacleTo(copy) })))
}

async function copiesOf(mirror: Mirror, { list }: View): Promise<Copy[]> {
  const { source, targets } = mirror.spec
  const copies: Copy[] = []
  for (const { namespace, namespaceSelector, name = source.name, ...settings } of targets) {
    const selected = (namespaceSelector ? await list(Namespace, { labels: namespaceSelector }) : [])
      .filter(
        ({ metadata }) => !metadata.deletionTimestamp && !(metadata.name === source.namespace && name === source.name),
      )
      .map(({ metadata }) => metadata.name)
    for (const each of namespace ? [namespace] : selected) {
      copies.push({ ...settings, id: keyOf({ namespace: each, name }), namespace: each, name, mirror })
    }
  }
  return copies
}

/** A whole copy claims every key, since the source may gain any. */
function collide(a: Copy, b: Copy): boolean {
  if (a.mirror === b.mirror || (a.mode === 'Create' && b.mode === 'Create') || !a.keys || !b.keys) return true
  const claimed = Object.values(a.keys)
  return Object.values(b.keys).some((key) => claimed.includes(key))
}

function byAge(a: Mirror, b: Mirror): number {
  const rank = ({ metadata }: Mirror): string => `${metadata.creationTimestamp} ${metadata.name}`
  return rank(a) < rank(b) ? -1 : 1
}
