import { ConfigMap, type Pod, Secret } from '../../kinds/built-in.js'
import type { Container } from './script.js'

/** What keeps a Pod from starting, in a kubelet's words. */
export interface Obstacles {
  readonly mounts: readonly string[]
  /** By container name. */
  readonly configErrors: ReadonlyMap<string, string>
}

type Source = typeof ConfigMap | typeof Secret
type Lookup = (kind: Source, name: string) => Promise<ConfigMap | Secret | undefined>

interface Reference {
  readonly name?: string | undefined
  readonly optional?: boolean | undefined
  readonly key?: string
  readonly items?: readonly { readonly key: string }[] | undefined
}

type Use = readonly [Source, Reference | undefined]

/** Looks only at what has yet to start: a running container outlives the ConfigMap that it was started with. */
export async function obstaclesOf({ metadata, spec, status }: Pod, lookUp: Lookup): Promise<Obstacles> {
  const firstMissing = async (
    uses: readonly Use[],
    lacks: (kind: Source, name: string, key: string) => string,
  ): Promise<string | undefined> => {
    for (const [kind, reference] of uses) {
      // Every Pod mounts the cluster's CA, which reaches a new namespace a moment after its first Pod may.
      if (!reference?.name || reference.optional || reference.name === 'kube-root-ca.crt') continue
      const found = await lookUp(kind, reference.name)
      if (!found) return `${kind.kind.toLowerCase()} "${reference.name}" not found`
      const data = { ...found.data, ...(found.kind === 'ConfigMap' && found.binaryData) }
      const absent = [reference, ...(reference.items ?? [])].find(({ key }) => key && !Object.hasOwn(data, key))
      if (absent?.key) return lacks(kind, reference.name, absent.key)
    }
    return undefined
  }

  const mounts: string[] = []
  for (const { name, configMap, secret, projected } of status?.podIP ? [] : (spec?.volumes ?? [])) {
    const sources = [
      { configMap, secret: secret && { ...secret, name: secret.secretName } },
      ...(projected?.sources ?? []),
    ]
    const problem = await firstMissing(
      sources.flatMap((each): Use[] => [
        [ConfigMap, each.configMap],
        [Secret, each.secret],
      ]),
      (kind, _, key) =>
        kind === Secret
          ? `references non-existent secret key: ${key}`
          : `configmap references non-existent config key: ${key}`,
    )
    if (problem) mounts.push(`MountVolume.SetUp failed for volume "${name}" : ${problem}`)
  }

  const configErrors = new Map<string, string>()
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
  for (const container of [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]) {
    if (statuses.some(({ name, state }) => name === container.name && state?.running)) continue
    const problem = await firstMissing(
      environmentOf(container),
      (kind, name, key) => `couldn't find key ${key} in ${kind.kind} ${metadata.namespace}/${name}`,
    )
    if (problem) configErrors.set(container.name, problem)
  }
  return { mounts, configErrors }
}

function environmentOf({ envFrom = [], env = [] }: Container): Use[] {
  return [
    ...envFrom.flatMap((each): Use[] => [
      [ConfigMap, each.configMapRef],
      [Secret, each.secretRef],
    ]),
    ...env.flatMap(({ valueFrom }): Use[] => [
      [ConfigMap, valueFrom?.configMapKeyRef],
      [Secret, valueFrom?.secretKeyRef],
    ]),
  ]
}
