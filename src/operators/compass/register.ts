import {
  type Controller,
  conditionOf,
  controller,
  type Outcome,
  ready,
  type StatusOf,
  stalled,
  waiting,
  watch,
} from '../../index.js'
import { deregister } from './deregister.js'
import type { DirectorAccess } from './director/director.js'
import { DirectorError, isPermanent } from './director/errors.js'
import { mayCreateMappings } from './keep-mappings.js'
import { hasModule, Kyma, labelOf, problemOf } from './kyma.js'
import { liveKymaOf } from './live-kyma.js'
import { Mapping } from './mapping.js'
import { measureStates } from './metrics.js'
import { awaitsKyma, finalizer, isCommitted, isKymaOf } from './record.js'
import { Registration, type RegistrationContext } from './registration.js'
import { markerLabel, runtimeLabelsOf } from './runtime-labels.js'
import { nextCheckMs, type Settings } from './settings.js'
import { standingBy } from './standing-by.js'

type Verdict = Outcome<StatusOf<typeof Mapping>>

/** Keeps exactly one runtime in the Director for each mapping, until its Kyma is deleted. */
export function register(access: DirectorAccess): Controller {
  return controller(Mapping, {
    name: 'register',
    condition: 'Registered',
    finalizer,
    reads: [Kyma],
    patches: [Mapping],
    deletes: [Mapping],
    permissions: [mayCreateMappings],
    // A refused token is often the first sign that the Director has lost the runtime.
    watches: [
      watch(Mapping, (each) => (conditionOf(each, 'Configured')?.reason === 'RuntimeUnknown' ? [each.metadata] : [])),
    ],
    stepAsideAfter: '2s',
    measure: measureStates,
    async reconcile(mapping, context) {
      const outcome = await reconcile(mapping, context, access)
      return { ...outcome, status: { unverifiedSince: undefined, ...outcome.status } }
    },
    cleanup: (mapping, context) => deregister(mapping, context, access),
  })
}

async function reconcile(mapping: Mapping, context: RegistrationContext, access: DirectorAccess): Promise<Verdict> {
  const { settings } = access
  const registration = new Registration(mapping, context, access)
  if (settings.dryRun || context.dryRun) return standingBy('DryRun', registration.record.runtimeId)
  const kyma = (await context.serves(Kyma)) && (await context.get(Kyma, mapping.metadata.name))
  if (!kyma || !isKymaOf(mapping, kyma)) return retire(mapping, registration, context)

  await registration.follow(kyma)
  if (!hasModule(kyma)) return standingBy('ModuleDisabled', registration.record.runtimeId)
  const problem = problemOf(kyma)
  if (problem) return stalled('InvalidKyma', problem)
  if (!settings.registrationEnabled && !isCommitted(registration.record)) {
    return waiting('RegistrationDisabled', 'APP_ENABLED_REGISTRATION is false')
  }
  try {
    return await keepRegistered(kyma, registration, settings)
  } catch (error) {
    if (isPermanent(error)) return stalled(error.reason, error.message, { recheck: nextCheckMs(settings) })
    const isOnlyACheck = registration.record.runtimeId && registration.record.tenant === labelOf(kyma, 'globalAccount')
    if (error instanceof DirectorError && isOnlyACheck) return unverified(mapping, error, settings)
    throw error
  }
}

/** The cache has no Kyma for the mapping. If the API server agrees, the mapping goes, and its cleanup deregisters. */
async function retire(mapping: Mapping, registration: Registration, context: RegistrationContext): Promise<Verdict> {
  const live = await liveKymaOf(mapping, context.client)
  if (typeof live === 'object') {
    return waiting('KymaPending', 'The watch has not delivered the Kyma yet', { recheck: '5s' })
  }
  if (live === 'unserved') {
    await registration.awaitKyma()
    return standingBy('KymaNotServed', false)
  }
  if (live === 'missing' && awaitsKyma(mapping)) {
    return waiting(
      'AwaitingKyma',
      'The Kyma has not been restored. If it never will be, delete this mapping to deregister',
    )
  }
  await context.delete(Mapping, mapping)
  return waiting('KymaDeleted', 'The Kyma was deleted, so its runtime is being deregistered')
}

async function keepRegistered(kyma: Kyma, registration: Registration, settings: Settings): Promise<Verdict> {
  const account = labelOf(kyma, 'globalAccount')
  if (account !== registration.record.tenant && (await registration.own()).length === 0) {
    // The runtime was moved with its subaccount, or removed. Nothing is ever registered in the old account again.
    const vacated = await registration.removal.remove()
    if (vacated.outcome !== 'ready') return vacated
    await registration.moveTo(account)
  }
  const { thing: runtime, recheck: settleMs = Infinity } = await registration.ensure(kyma)
  const { tenant = account, instanceId } = registration.record
  // Without an instance id, only a marker can lead back to an adopted runtime once its mapping is lost.
  await registration.label(runtime, {
    ...runtimeLabelsOf(kyma, tenant),
    [markerLabel]: instanceId ? '' : registration.marker,
  })
  const recheck = Math.min(settleMs, nextCheckMs(settings))
  if (tenant === account) return ready({ reason: 'Registered', message: `Runtime ${runtime.id}`, recheck })
  const message =
    `Runtime ${runtime.id} is in global account ${tenant}, but the Kyma names ${account}. ` +
    'Restore the label, or move or unregister the runtime in the Director'
  return stalled('GlobalAccountChanged', message, { recheck })
}

/** An outage does not unregister anyone, and must not hide those who are stuck. The pause doubles as it goes on. */
function unverified({ status }: Mapping, { message }: DirectorError, settings: Settings): Verdict {
  const unverifiedSince = status?.unverifiedSince ?? new Date().toISOString()
  const recheck = Math.min(Math.max(Date.now() - Date.parse(unverifiedSince) || 0, 1000), nextCheckMs(settings))
  return ready({ reason: 'Unverified', message, recheck, status: { unverifiedSince } })
}
