import { watched } from '../../../index.js'
import { keyOf } from '../../../kinds/index.js'
import { namesIn } from '../depends-on.js'
import { Module } from '../module-kind.js'
import type { Revision } from './history.js'
import { claimOf, type ModuleContext, releaseOf } from './target.js'

/** Modules of every class, indexed so that a change wakes only those that it concerns. */
export const AllModules = watched(Module, {
  indexes: {
    needs: ({ spec }) => namesIn(spec.dependsOn),
    release: (module) => [keyOf(releaseOf(module))],
  },
})

/** What the Module needs, directly or through others. A name maps to undefined if there is no such Module. */
export async function neededModules(module: Module, { get }: ModuleContext): Promise<Map<string, Module | undefined>> {
  const found = new Map<string, Module | undefined>()
  const names = new Set(namesIn(module.spec.dependsOn))
  for (const name of names) {
    const needed = await get(Module, name)
    found.set(name, needed)
    for (const next of namesIn(needed?.spec.dependsOn)) names.add(next)
  }
  return found
}

/** The Modules whose releases must go before this one's. Those in a cycle with it do not count, or none could go. */
export async function installedDependants(module: Module, context: ModuleContext): Promise<Module[]> {
  const needed = await neededModules(module, context)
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
