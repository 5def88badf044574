import {
  allOf,
  type Context,
  conditionOf,
  controller,
  type Outcome,
  ready,
  type StatusOf,
  stalled,
  waiting,
} from '../../../index.js'
import { assess } from '../../../readiness/index.js'
import { outcomeOf } from '../blocked.js'
import { Module, unwantedAnnotation } from '../module-kind.js'
import { Platform } from '../platform-kind.js'
import { wantedModules } from './wanted-modules.js'

type Status = StatusOf<typeof Platform>
type Entry = NonNullable<Status['components']>[number]
type Modules = typeof Module
type Pass = Context<Platform, { reads: Modules; owns: Modules; patches: Modules; deletes: Modules }, Status>

/** Makes a Module of each enabled component. The Modules keep the order among themselves, going up and coming down. */
export const componentsController = controller(Platform, {
  condition: 'Components',
  reads: [Module],
  owns: [Module],
  patches: [Module],
  reconcile: (platform, pass) => reconcile(platform, pass).catch(outcomeOf),
  cleanup,
})

async function reconcile(platform: Platform, pass: Pass): Promise<Outcome<Status>> {
  const wanted = wantedModules(platform)
  for (const { component, name } of wanted) {
    const existing = await pass.get(Module, name)
    const owner = existing?.metadata.ownerReferences?.find(({ controller }) => controller)
    if (owner && (owner.kind !== Platform.kind || owner.name !== platform.metadata.name)) {
      const rival = `component ${existing?.spec.releaseName} of ${owner.kind} ${owner.name}`
      return stalled('NameCollision', `Component ${component} and ${rival} would both be Module ${name}: rename one`)
    }
  }
  const entries: Entry[] = []
  for (const { name, draft } of wanted) {
    entries.push(entryOf(await mark(await pass.apply(Module, name, draft), null, pass)))
  }
  const available = `${entries.filter(({ state }) => state === 'Ready').length}/${wanted.length}`
  for (const module of await pass.children(Module)) {
    if (!wanted.some(({ name }) => name === module.metadata.name)) entries.push(await retire(platform, module, pass))
  }
  const orphans = entries.filter(({ state }) => state === 'Orphaned').map(({ name }) => name)
  const outcome = allOf(Object.fromEntries(entries.map((entry) => [entry.name, outcomeOfEntry(entry)])))
  const note = orphans.length > 0 ? `Orphaned, and still installed: ${orphans.join(', ')}` : ''
  const message = [outcome.message, note].filter(Boolean).join('; ')
  return { ...outcome, message, status: { available, components: entries } }
}

/** A component that merely vanished may be a typo, so its release stays unless the Platform prunes. */
async function retire({ spec }: Platform, module: Module, pass: Pass): Promise<Entry> {
  pass.keep(Module, module.metadata)
  const marked = await mark(module, 'true', pass)
  const entry = entryOf(marked)
  if (marked.metadata.deletionTimestamp) return entry
  if (spec.prune || spec.components?.[entry.name]?.enabled === false) {
    await pass.delete(Module, marked)
    return { ...entry, state: 'Removing', reason: 'Removing', message: 'is being removed' }
  }
  const message = 'is no longer in the spec: set enabled: false, or prune: true, to uninstall it'
  return { ...entry, state: 'Orphaned', reason: 'Orphaned', message }
}

async function mark(module: Module, unwanted: 'true' | null, pass: Pass): Promise<Module> {
  if ((module.metadata.annotations?.[unwantedAnnotation] ?? null) === unwanted) return module
  return pass.patch(Module, module, { metadata: { annotations: { [unwantedAnnotation]: unwanted } } })
}

async function cleanup({ metadata }: Platform, pass: Pass): Promise<Outcome<Status> | undefined> {
  // `kubectl delete --cascade=orphan` adds this finalizer, and drops it once the owner references are off.
  if (metadata.finalizers?.includes('orphan')) return undefined
  const modules = (await pass.children(Module)).filter((module) =>
    module.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid),
  )
  const remaining: string[] = []
  for (const module of modules) {
    const { name, message } = entryOf(module)
    if (!(await pass.delete(Module, module)))
      remaining.push(module.metadata.deletionTimestamp ? `${name}: ${message}` : name)
  }
  return remaining.length > 0 ? waiting('Removing', remaining.join('; ')) : undefined
}

const states = {
  ready: 'Ready',
  progressing: 'Progressing',
  failed: 'Failed',
  suspended: 'Suspended',
  terminating: 'Removing',
} as const

function entryOf(module: Module): Entry {
  const verdict = assess(module)
  const own = conditionOf(module, 'Released')
  const { reason, message } = own && own.observedGeneration === module.metadata.generation ? own : verdict
  const name = module.spec.releaseName ?? module.metadata.name
  return { name, state: states[verdict.state], version: module.status?.release?.version, reason, message }
}

function outcomeOfEntry({ state, reason = state, message = '' }: Entry): Outcome {
  if (state === 'Failed') return stalled(reason, message)
  return state === 'Progressing' || state === 'Removing' ? waiting(reason, message) : ready()
}
