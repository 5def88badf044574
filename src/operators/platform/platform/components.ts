import {
  type Context,
  type Controller,
  controller,
  type Duration,
  type Outcome,
  type StatusOf,
  toMilliseconds,
  waiting,
} from '../../../index.js'
import { outcomeOf } from '../blocked.js'
import { upgradeAvailable } from '../catalog/versions.js'
import { Module, unwantedAnnotation } from '../module-kind.js'
import { Platform } from '../platform-kind.js'
import { availabilityOf, type Entry, entryOf, isEnabled, verdictOn } from './entries.js'
import { measureHealth } from './health-metrics.js'
import { type Leftover, type Resolution, refusalOf, resolvePlatform } from './resolve.js'

type Status = StatusOf<typeof Platform>
type Modules = typeof Module
type Pass = Context<Platform, { reads: Modules; owns: Modules; patches: Modules; deletes: Modules }, Status>

export interface ComponentsOptions {
  readonly catalog?: string | undefined
  /** How often the catalog is read again, and health judged again, when no watch calls for it. 0 is never. Default: 1m. */
  readonly healthCheckPeriod?: Duration | undefined
}

/** Makes a Module of each enabled component. The Modules keep the order among themselves, going up and coming down. */
export function componentsController({ catalog, healthCheckPeriod = '1m' }: ComponentsOptions): Controller {
  const recheck = toMilliseconds(healthCheckPeriod) || undefined
  return controller(Platform, {
    condition: 'Components',
    reads: [Module],
    owns: [Module],
    patches: [Module],
    permissions: [{ apiGroups: [''], resources: ['namespaces'], verbs: ['get'] }],
    measure: measureHealth,
    async reconcile(platform, pass) {
      const modules = await pass.children(Module)
      const find = (name: string): Promise<Module | undefined> => pass.get(Module, name)
      const outcome = await resolvePlatform(platform, { catalog, modules, find, client: pass.client })
        .then((resolution) => converge(platform, resolution, pass))
        .catch((error: unknown) => standStill(platform, modules, outcomeOf(error), pass))
      return { ...outcome, recheck: recheck ?? outcome.recheck }
    },
    cleanup: removeAll,
  })
}

async function converge(
  platform: Platform,
  { version, wanted, leftovers }: Resolution,
  pass: Pass,
): Promise<Outcome<Status>> {
  const entries: Entry[] = []
  for (const { component, name, draft } of wanted) {
    const module = await pass.apply(Module, name, draft).catch(refusalOf(component))
    const entry = entryOf(await mark(module, null, pass))
    // A wanted Module that someone deleted is made again, so its component is still enabled.
    entries.push(entry.state === 'Removing' ? { ...entry, state: 'Progressing' } : entry)
  }
  const complete = entries.every(({ state }) => state === 'Ready')
  for (const leftover of leftovers) entries.push(await retire(leftover, pass))
  const applied = { blocked: undefined, appliedGeneration: platform.metadata.generation, ...(complete && { version }) }
  return { ...verdictOn(entries), status: { ...applied, available: availabilityOf(entries), components: entries } }
}

/** Leaves every Module as it is, and goes on tracking their health. */
function standStill(platform: Platform, modules: readonly Module[], cause: Outcome, pass: Pass): Outcome<Status> {
  const { metadata, status: earlier } = platform
  const entries = modules.map((module): Entry => {
    pass.keep(Module, module.metadata)
    const entry = entryOf(module)
    const known = earlier?.components?.find(({ name }) => name === entry.name)
    return known?.state === 'Orphaned' && isEnabled(entry) ? known : entry
  })
  const status = { blocked: cause.reason, available: availabilityOf(entries), components: entries }
  const verdict = verdictOn(entries)
  // A newer catalog is no fault in a Platform that already is what its spec says.
  const isAsDeclared = cause.reason === upgradeAvailable && earlier?.appliedGeneration === metadata.generation
  const message = [cause.message, verdict.message].filter(Boolean).join('; ')
  if (!isAsDeclared) return { ...cause, message, status }
  return { ...verdict, reason: verdict.outcome === 'ready' ? cause.reason : verdict.reason, message, status }
}

async function retire({ module, orphaned }: Leftover, pass: Pass): Promise<Entry> {
  pass.keep(Module, module.metadata)
  const marked = await mark(module, 'true', pass)
  const entry = entryOf(marked)
  if (marked.metadata.deletionTimestamp) return entry
  if (orphaned) return { ...entry, state: 'Orphaned', reason: 'Orphaned', message: orphaned }
  await pass.delete(Module, marked)
  return { ...entry, state: 'Removing', reason: 'Removing', message: 'is being removed' }
}

async function mark(module: Module, unwanted: 'true' | null, pass: Pass): Promise<Module> {
  if ((module.metadata.annotations?.[unwantedAnnotation] ?? null) === unwanted) return module
  return pass.patch(Module, module, { metadata: { annotations: { [unwantedAnnotation]: unwanted } } })
}

async function removeAll({ metadata }: Platform, pass: Pass): Promise<Outcome<Status> | undefined> {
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
  const components = modules.map((module): Entry => ({ ...entryOf(module), state: 'Removing' }))
  const status = { components, available: availabilityOf(components), blocked: undefined }
  return remaining.length > 0 ? waiting('Removing', remaining.join('; '), { status }) : undefined
}
