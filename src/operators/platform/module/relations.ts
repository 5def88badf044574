import { isExternallyManaged, type Outcome, stalled, waiting, watched } from '../../../index.js'
import { keyOf } from '../../../kinds/index.js'
import { assess } from '../../../readiness/index.js'
import { inDependencyOrder, namesIn, objectsIn } from '../depends-on.js'
import { Module } from '../module-kind.js'
import type { Revision } from './history.js'
import { claimOf, type ModuleContext, releaseOf, type Target } from './target.js'

/** Modules of every class, indexed so that a change wakes only those that it concerns. */
export const AllModules = watched(Module, {
  indexes: {
    needs: ({ spec }) => namesIn(spec.dependsOn),
    release: (module) => [keyOf(releaseOf(module))],
  },
})

type Find = (name: string) => Promise<Module | undefined>

/** What the Module needs, directly or through others. A name maps to undefined if there is no such Module. */
export async function neededModules(module: Module, find: Find): Promise<Map<string, Module | undefined>> {
  const found = new Map<string, Module | undefined>()
  const names = new Set(namesIn(module.spec.dependsOn))
  for (const name of names) {
    const needed = await find(name)
    found.set(name, needed)
    for (const next of namesIn(needed?.spec.dependsOn)) names.add(next)
  }
  return found
}

/** Why the Module may not be installed or upgraded yet. */
export async function unmetDependencies(module: Module, target: Target, find: Find): Promise<Outcome | undefined> {
  const needed = await neededModules(module, find)
  const { cycle } = inDependencyOrder(new Map([...needed].map(([name, each]) => [name, namesIn(each?.spec.dependsOn)])))
  if (cycle) return stalled('DependencyCycle', `Modules depend on each other: ${cycle.join(' -> ')}`)
  const unmet = [...needed].flatMap(([name, each]) => {
    if (!each) return `Module ${name}, which does not exist`
    return isSettled(each, module) ? [] : `Module ${name}`
  })
  for (const { apiVersion, kind: kindName, name, namespace = target.namespace } of objectsIn(module.spec.dependsOn)) {
    const kind = await target.cluster.kindOf(apiVersion, kindName)
    const object = kind && (await target.cluster.get(kind, { namespace, name }))
    const title = `${kindName} ${keyOf(kind?.namespaced ? { namespace, name } : { name })}`
    const verdict = object && assess(object)
    if (!kind) unmet.push(`${title}, whose kind the cluster does not serve in ${apiVersion}`)
    else if (!verdict) unmet.push(`${title}, which does not exist`)
    else if (verdict.state !== 'ready') unmet.push(`${title} (${verdict.message || verdict.reason})`)
  }
  return unmet.length > 0 ? waiting('DependencyNotReady', `Waiting for ${unmet.join(' and ')}`) : undefined
}

function isSettled(needed: Module, { spec: { catalogVersion } }: Module): boolean {
  const theirs = needed.spec.catalogVersion
  const behind = catalogVersion && theirs && theirs !== catalogVersion && !isExternallyManaged(needed)
  return !behind && assess(needed).state === 'ready'
}

/** The Modules whose releases must go before this one's. Those in a cycle with it do not count, or none could go. */
export async function installedDependants(module: Module, context: ModuleContext): Promise<Module[]> {
  const needed = await neededModules(module, (name) => context.get(Module, name))
  const dependants = await context.list(Module, { index: ['needs', module.metadata.name] })
  return dependants.filter(
    ({ metadata, status }) => !needed.has(metadata.name) && (status?.lastAttempt || status?.release),
  )
}

/** The Module that has a better claim to the release: the one that made it, or else an older neighbour. */
export async function rivalOf(
  module: Module,
  history: readonly Revision[],
  context: ModuleContext,
): Promise<Module | undefined> {
  const claim = history.find((revision) => revision.claim)?.claim
  if (claim === claimOf(module)) return undefined
  const claimants = await context.list(Module, { allNamespaces: true, index: ['release', keyOf(releaseOf(module))] })
  const age = ({ metadata }: Module): string => `${metadata.creationTimestamp} ${metadata.name}`
  // Only a neighbour can claim a release before making it, so a tenant cannot block what it has no rights to.
  const isOlderNeighbour = (other: Module): boolean =>
    other.metadata.namespace === module.metadata.namespace &&
    other.spec.kubeConfig?.secretRef.name === module.spec.kubeConfig?.secretRef.name &&
    age(other) < age(module)
  return claimants.find((other) => claimOf(other) === claim) ?? claimants.find(isOlderNeighbour)
}
