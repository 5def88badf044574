import type { RuntimeLabels } from './director/director.js'
import { type Kyma, labelOf } from './kyma.js'
import { managerName } from './record.js'

export const markerLabel = 'trimtab_marker'

/** What Compass Manager's runtimes can be found by. */
export function instanceLabels(instanceId: string): RuntimeLabels {
  return { director_connection_managed_by: managerName, broker_instance_id: instanceId }
}

export function runtimeLabelsOf(kyma: Kyma, tenant: string): RuntimeLabels {
  return {
    ...instanceLabels(labelOf(kyma, 'instance')),
    global_account_id: tenant,
    global_subaccount_id: labelOf(kyma, 'subaccount'),
    gardenerClusterName: labelOf(kyma, 'shoot'),
    broker_plan_id: labelOf(kyma, 'planId'),
    broker_plan_name: labelOf(kyma, 'planName'),
  }
}
