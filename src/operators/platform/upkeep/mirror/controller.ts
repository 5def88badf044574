import {
  type Access,
  type Context,
  controller,
  type Kind,
  type Outcome,
  ready,
  waiting,
  watched,
} from '../../../../index.js'
import { ConfigMap, fieldAt, keyOf, Namespace, Secret } from '../../../../kinds/index.js'
import { forEach, isReady, type Result, summarise } from '../each.js'
import { restart, workloadKinds } from '../restart.js'
import { annotationsOf, changes, contentOf, type Holder, keysOf, missingKey, typeOf } from './content.js'
import { Mirror } from './kind.js'
import { type Copy, plan } from './plan.js'

type Pass = Context<Mirror, Access, { copies: number }>

/** A copy that has changed, and whose workloads have yet to roll. */
interface Owed extends Copy {
  readonly since: string
  settle(): Promise<unknown>
}

export const mirrorController = controller(Mirror, {
  name: 'mirror',
  condition: 'Copied',
  reads: [Mirror, watched(Namespace, { metadataOnly: true }), Secret, ConfigMap],
  owns: [Secret, ConfigMap],
  patches: [Secret, ConfigMap, ...workloadKinds],
  reconcile: (mirror, context) => reconcile(mirror, context as Pass),
  async cleanup(_, { releaseFields }) {
    for (const kind of [Secret, ConfigMap]) await releaseFields(kind)
  },
})

async function reconcile(mirror: Mirror, context: Pass): Promise<Outcome<{ copies: number }>> {
  const kind: Kind<Holder> = mirror.spec.source.kind === 'Secret' ? Secret : ConfigMap
  const copies = await plan(mirror, context)
  const source = await context.get(kind, mirror.spec.source)
  const made = new Map((await context.children(kind)).map((child) => [keyOf(child.metadata), child]))

  const owed: Owed[] = []
  const results = await forEach(copies, context.signal, async (copy) => {
    if (copy.mode === 'Create') context.keep(kind, copy)
    if (copy.obstacle || !source) return copy.obstacle ?? ready()
    // One watch on the name serves every namespace.
    const namesakes = copy.mode === 'Merge' && (await context.list(kind, { fields: { 'metadata.name': copy.name } }))
    const live = namesakes ? namesakes.find(({ metadata }) => metadata.namespace === copy.namespace) : made.get(copy.id)
    return write(context, kind, source, copy, live, owed)
  })
  const rolls = await roll(context, owed)

  await context.prune()
  const merged = copies.filter(({ mode }) => mode === 'Merge')
  for (const each of [Secret, ConfigMap]) await context.releaseFields(each, { except: each === kind ? merged : [] })

  const absent = waiting('SourceMissing', `the ${kind.kind} does not exist, so the copies stay as they are`)
  const sought: Result[] = source ? [] : [[keyOf(mirror.spec.source), absent]]
  const status = { copies: source ? results.filter(isReady).length : 0 }
  return { ...summarise([...sought, ...results, ...rolls]), status }
}

/** The debt of a restart is stored in the same write as the data, so a crash can neither lose nor repeat it. */
async function write(
  context: Pass,
  kind: Kind<Holder>,
  source: Holder,
  copy: Copy,
  live: Holder | undefined,
  owed: Owed[],
): Promise<Outcome> {
  const missing = missingKey(source, copy)
  if (missing !== undefined) return waiting('KeyMissing', `the source has no key ${missing}`)
  const content = contentOf(source, copy)
  const names = annotationsOf(copy)
  const type = typeOf(source, copy)
  const store = (target: Holder | undefined, debt?: string): Promise<Holder | undefined> | undefined => {
    const annotations = { [names.keys]: keysOf(content).join(), ...(debt && { [names.restart]: debt }) }
    const fields = { ...content, metadata: { annotations } }
    if (copy.mode === 'Merge') return target && context.setFields(kind, target, fields)
    return context.apply(kind, copy, { ...fields, ...(type && { type }) })
  }

  const changed = live && changes(content, live, copy)
  const since = copy.restart?.length
    ? changed
      ? new Date().toISOString()
      : live?.metadata.annotations?.[names.restart]
    : undefined
  // A Secret's type cannot be changed in place.
  if (copy.mode === 'Create' && live && fieldAt(live, 'type') !== type) await context.delete(kind, live)
  const stored = await store(live, since)
  if (!stored) return waiting('TargetMissing', `there is no ${kind.kind} to merge into`)
  if (since) owed.push({ ...copy, since, settle: async () => store(stored) })
  return ready()
}

/** All copies are written by now, so a workload that uses several of them rolls once. */
async function roll(context: Pass, owed: readonly Owed[]): Promise<Result[]> {
  const namespaces = [...new Set(owed.map(({ namespace }) => namespace))].map((id) => ({ id }))
  return forEach(namespaces, context.signal, async ({ id: namespace }) => {
    const debts = owed.filter((each) => each.namespace === namespace).sort((a, b) => (a.since < b.since ? -1 : 1))
    const latest = debts.flatMap((debt) =>
      (debt.restart ?? []).map((each) => [`${each.kind} ${namespace}/${each.name}`, { ...each, debt }] as const),
    )
    for (const [title, { kind, name, debt }] of new Map(latest)) {
      const found = await restart(context, { kind, namespace, name }, { [annotationsOf(debt).restart]: debt.since })
      if (found) context.event('Normal', 'Restarted', `Restarted ${title}, since ${debt.id} changed`)
      else context.event('Warning', 'WorkloadMissing', `${title} does not exist, so it was not restarted`)
    }
    for (const debt of debts) await debt.settle()
    return ready()
  })
}
