import { type Outcome, ready, stalled } from '../../index.js'
import type { DirectorAccess } from './director/director.js'
import { hasReason, isPermanent } from './director/errors.js'
import { handOn } from './hand-on.js'
import { Kyma, kymaLabels } from './kyma.js'
import { liveKymaOf } from './live-kyma.js'
import type { Mapping } from './mapping.js'
import { countAction, retireCounts } from './metrics.js'
import { isCommitted, mappingLabels } from './record.js'
import { Registration, type RegistrationContext } from './registration.js'
import { nextCheckMs, type Settings } from './settings.js'
import { standingBy } from './standing-by.js'

/** The cleanup of a mapping. That the mapping is going proves nothing: only a Kyma that is gone loses its runtime. */
export async function deregister(
  mapping: Mapping,
  context: RegistrationContext,
  access: DirectorAccess,
): Promise<Outcome> {
  const { settings } = access
  if (mapping.metadata.labels?.[mappingLabels.dryRun]) return ready()
  if (settings.dryRun || context.dryRun) return standingBy('DryRun', false)
  // The answer is not used, but reading it makes a change to the Kyma wake this cleanup.
  await context.get(Kyma, mapping.metadata.name)
  const kyma = await liveKymaOf(mapping, context.client)
  if (kyma === 'unserved') return { ...standingBy('KymaNotServed', false), recheck: nextCheckMs(settings) }
  const registration = new Registration(mapping, context, access)
  try {
    if (typeof kyma === 'object') return await handOn(kyma, registration, context, settings)
    const outcome = await removeRuntimes(registration, settings)
    if (outcome.outcome !== 'ready') return outcome
    if (registration.record.runtimeId) countAction(context.metrics, mapping, 'unregister')
    retireCounts(context.metrics, mapping)
    return outcome
  } catch (error) {
    if (!isPermanent(error)) throw error
    if (hasReason(error, 'TenantNotFound') && !isCommitted(registration.record)) return ready()
    return stalled(error.reason, error.message, { recheck: nextCheckMs(settings) })
  }
}

async function removeRuntimes(registration: Registration, settings: Settings): Promise<Outcome> {
  const { record } = registration
  if (!isCommitted(record)) {
    if (!record.tenant || !settings.registrationEnabled) return ready()
    // The mapping may be a successor that had no time to adopt. The ID is stored first, so a retry takes no second one.
    const inherited = (await registration.own()).length === 0 && (await registration.inherited())
    if (inherited) await registration.recordId(inherited.id)
  }
  if (record.tenant) return registration.removal.remove()
  return stalled(
    'TenantRequired',
    `The runtime cannot be found without the mapping's label ${kymaLabels.globalAccount}`,
  )
}
