import { allOf, type Controller, controller, type Outcome, ready, stalled, waiting, watched } from '../../../index.js'
import { ConfigMap, keyOf, Namespace, Secret } from '../../../kinds/index.js'
import { assess } from '../../../readiness/index.js'
import { outcomeOf } from '../blocked.js'
import { defaultClass, Module, unwantedAnnotation } from '../module-kind.js'
import { Platform } from '../platform-kind.js'
import { desiredOf } from './desired.js'
import { Helm } from './helm.js'
import { contentOf, liveHistory, type Revision, releaseLabels, watchedHistory } from './history.js'
import { liveMembers, type Member, titleOf, watchedMembers } from './objects.js'
import type { ModuleOptions } from './options.js'
import { AllModules, installedDependants, rivalOf, unmetDependencies } from './relations.js'
import { claimOf, type ModuleContext, type ModuleStatus, type Target, targetOf } from './target.js'

export function moduleControllers(options: ModuleOptions): Controller[] {
  const helm = new Helm(options)
  return [
    controller(watched(Module, { fields: { 'spec.class': defaultClass } }), {
      name: `module-${defaultClass}`,
      condition: 'Released',
      reads: [AllModules, Secret, ConfigMap],
      anyKind: true,
      // A chart can hold any kind, roles among them.
      permissions: [
        { apiGroups: ['*'], resources: ['*'], verbs: ['*'] },
        { nonResourceURLs: ['*'], verbs: ['*'] },
      ],
      concurrency: 50,
      reconcile: (module, context) => reconcile(module, context, helm, options).catch(outcomeOf),
      cleanup: (module, context) => cleanup(module, context, helm).catch(outcomeOf),
    }),
  ]
}

async function reconcile(
  module: Module,
  context: ModuleContext,
  helm: Helm,
  options: ModuleOptions,
): Promise<Outcome<ModuleStatus>> {
  const target = await targetOf(module, context)
  const { client } = target.cluster
  const { name, namespace } = target
  const history = await watchedHistory(target)
  const rival = await rivalOf(module, history, context)
  if (rival) return stalled('ReleaseClaimed', `Release ${keyOf(target)} belongs to Module ${keyOf(rival.metadata)}`)
  const { chart, values, digest } = await desiredOf(module, context, options)
  const isDesired = (revision?: Revision): boolean => revision?.status === 'deployed' && revision.digest === digest
  const [known] = history
  if (known && isDesired(known)) return judge(module, target, known)
  const unmet = await unmetDependencies(module, target, (needed) => context.get(Module, needed))
  if (unmet) return unmet
  const [newest] = await liveHistory(client, target)
  if (newest && isDesired(newest)) return judge(module, target, newest)

  const labels = [
    `${releaseLabels.claim}=${claimOf(module)}`,
    `${releaseLabels.digest}=${digest}`,
    `${releaseLabels.revision}=${(newest?.number ?? 0) + 1}`,
  ].join()
  const underWay = waiting(newest ? 'Upgrading' : 'Installing', 'Helm is running')
  await context.report(underWay)
  await helm.session({ connection: client.connection, signal: context.signal }, async (session) => {
    const path = await chart.fetch(session)
    if (!(await client.find(Namespace, namespace))) await client.apply(Namespace, namespace, {})
    const flags = { namespace, labels, install: true, values: '-', 'reset-values': true, 'history-max': 5 }
    await session.run('upgrade', flags, [name, path], JSON.stringify(values))
  })
  return underWay
}

async function judge(module: Module, target: Target, revision: Revision): Promise<Outcome<ModuleStatus>> {
  const { chart, objects } = await contentOf(target.cluster.client, revision)
  const verdictOn = (members: readonly Member[]): Outcome =>
    allOf(Object.fromEntries(members.map((member) => [titleOf(member), readinessOfMember(member)])))
  let outcome = verdictOn(await watchedMembers(target, objects))
  if (outcome.outcome === 'ready' && module.status?.readyRevision !== revision.number) {
    outcome = verdictOn(await liveMembers(target, objects))
  }
  const { name, namespace } = target
  const release = { name, namespace, revision: revision.number, chart: chart.name, version: chart.version }
  return { ...outcome, status: { release, ...(outcome.outcome === 'ready' && { readyRevision: revision.number }) } }
}

function readinessOfMember({ live }: Member): Outcome {
  if (!live) return waiting('ObjectMissing', 'does not exist')
  const { state, reason, message } = assess(live)
  return state === 'ready' ? ready() : (state === 'failed' ? stalled : waiting)(reason, message)
}

async function cleanup(module: Module, context: ModuleContext, helm: Helm): Promise<Outcome | undefined> {
  if (!context.latest() || module.spec.deletionPolicy === 'Keep') return undefined
  const owner = module.metadata.ownerReferences?.find(({ kind }) => kind === Platform.kind)
  const platform = owner && (await context.client.find(Platform, owner.name))
  if (platform && !platform.metadata.deletionTimestamp && !module.metadata.annotations?.[unwantedAnnotation]) {
    return undefined
  }
  const dependants = await installedDependants(module, context)
  if (dependants.length > 0) {
    return waiting(
      'DependantsRemain',
      `Waiting for ${dependants.map(({ metadata }) => metadata.name).join(', ')} to go`,
    )
  }
  const { cluster, name, namespace } = await targetOf(module, context)
  const [newest] = await liveHistory(cluster.client, { name, namespace })
  if (newest?.claim !== claimOf(module)) return undefined
  await helm.session({ connection: cluster.client.connection, signal: context.signal }, (session) =>
    session.run('uninstall', { namespace }, [name]),
  )
  return undefined
}
