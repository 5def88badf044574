import type { APIGroup } from 'kubernetes-types/meta/v1.js'
import type { Client } from '../../client/client.js'
import type { DiscoveredKind } from '../../client/discovery.js'
import { groupOf } from '../../kinds/kind.js'

/** Every kind that the server serves, in its order of preference. */
export class Catalog {
  readonly kinds: readonly DiscoveredKind[]
  /** Groups whose API does not answer. Nothing is known of their kinds. */
  readonly unavailable: ReadonlySet<string>

  constructor(versions: readonly GroupVersion[]) {
    this.kinds = versions.flatMap(({ kinds }) => kinds ?? [])
    this.unavailable = new Set(versions.filter(({ kinds }) => !kinds).map(({ apiVersion }) => groupOf(apiVersion)))
  }

  /** A version that is no longer served gives way to one that is, since both name the same objects. */
  typed(apiVersion: string, name: string): DiscoveredKind | undefined {
    const versions = this.kinds.filter(({ group, kind }) => kind === name && group === groupOf(apiVersion))
    return versions.find((each) => each.apiVersion === apiVersion) ?? versions[0]
  }

  /** As kubectl names a kind: `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`. */
  named(text: string): DiscoveredKind | undefined {
    const [name = '', ...rest] = text.toLowerCase().split('.')
    const qualifier = rest.join('.')
    const candidates = this.kinds.filter(({ group, version }) => ['', group, `${version}.${group}`].includes(qualifier))
    return (
      candidates.find(({ plural, singular, kind }) => [plural, singular, kind.toLowerCase()].includes(name)) ??
      candidates.find(({ shortNames }) => shortNames.includes(name))
    )
  }

  /** One version of each kind that can be listed and watched. */
  watchable(): DiscoveredKind[] {
    const kinds = new Map<string, DiscoveredKind>()
    for (const kind of this.kinds.filter(({ verbs }) => verbs.includes('list') && verbs.includes('watch'))) {
      if (!kinds.has(`${kind.group}/${kind.kind}`)) kinds.set(`${kind.group}/${kind.kind}`, kind)
    }
    return [...kinds.values()]
  }
}

interface GroupVersion {
  readonly apiVersion: string
  readonly kinds: readonly DiscoveredKind[] | undefined
}

interface AggregatedResource {
  readonly resource: string
  readonly singularResource?: string
  readonly responseKind?: { readonly kind: string }
  readonly scope: string
  readonly shortNames?: readonly string[]
  readonly verbs?: readonly string[]
  readonly subresources?: readonly { readonly subresource: string }[]
}

interface Answer {
  readonly items?: readonly {
    readonly metadata: { readonly name?: string }
    readonly versions?: readonly {
      readonly version: string
      readonly freshness?: string
      readonly resources?: readonly AggregatedResource[]
    }[]
  }[]
  /** From servers without aggregated discovery: `/apis` gives groups, and `/api` versions. */
  readonly groups?: readonly APIGroup[]
  readonly versions?: readonly string[]
}

const aggregated = (version: string): string =>
  `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`
const accept = [aggregated('v2'), aggregated('v2beta1'), 'application/json'].join()

/** Two requests, or on a server before 1.27 one more for each group and version. */
export async function loadCatalog(client: Pick<Client, 'request' | 'discovery'>): Promise<Catalog> {
  const versionsAt = async (path: string): Promise<GroupVersion[]> => {
    const { items, groups = [], versions = [] } = await client.request<Answer>({ path, accept })
    if (items) return items.flatMap(versionsOf)
    const apiVersions = [...versions, ...groups.flatMap((group) => group.versions.map((each) => each.groupVersion))]
    return Promise.all(
      apiVersions.map(async (apiVersion) => ({
        apiVersion,
        kinds: await client.discovery.kindsIn(apiVersion).catch(() => undefined),
      })),
    )
  }
  return new Catalog((await Promise.all(['/api', '/apis'].map(versionsAt))).flat())
}

function versionsOf({ metadata, versions = [] }: NonNullable<Answer['items']>[number]): GroupVersion[] {
  const group = metadata.name ?? ''
  return versions.map(({ version, freshness, resources = [] }) => {
    const apiVersion = group ? `${group}/${version}` : version
    const kinds = resources.flatMap(({ responseKind, ...resource }): DiscoveredKind[] => {
      const { resource: plural, singularResource, scope, shortNames = [], verbs = [], subresources = [] } = resource
      if (!responseKind?.kind) return []
      const names = { kind: responseKind.kind, plural, singular: singularResource ?? '', shortNames }
      const parts = subresources.map(({ subresource }) => subresource)
      return [{ apiVersion, group, version, ...names, namespaced: scope === 'Namespaced', verbs, subresources: parts }]
    })
    return { apiVersion, kinds: freshness === 'Stale' ? undefined : kinds }
  })
}
