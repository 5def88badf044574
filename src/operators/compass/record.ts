import type { KubeObject } from '../../index.js'
import type { Metadata } from '../../kinds/index.js'
import { type Kyma, kymaLabels, kymaNameIn, labelOf, markerOf } from './kyma.js'

export const finalizer = 'kyma-project.io/cm-protection'
export const managerName = 'compass-manager'

export const mappingLabels = {
  runtimeId: 'kyma-project.io/compass-runtime-id',
  managedBy: 'operator.kyma-project.io/managed-by',
  dryRun: 'kyma-project.io/cm-dry-run',
} as const

/** Annotations, unlike status, outlast a restore from backup and a spell under Compass Manager. */
export const mappingAnnotations = {
  kymaUid: 'compass.trimtab.dev/kyma-uid',
  mappingUid: 'compass.trimtab.dev/mapping-uid',
  instanceId: 'compass.trimtab.dev/instance-id',
  marker: 'compass.trimtab.dev/marker',
  unsettled: 'compass.trimtab.dev/unsettled',
} as const

const longestLabelValue = 63

/** What a mapping's metadata says about its Kyma and its runtime. Compass Manager stores only the first two. */
export interface MappingRecord extends Readonly<Record<keyof typeof mappingAnnotations, string | undefined>> {
  readonly runtimeId: string | undefined
  /** The global account that the runtime was registered in. */
  readonly tenant: string | undefined
}

export function recordOf({ name, labels = {}, annotations = {} }: Partial<Metadata>): MappingRecord {
  const marker = annotations[mappingAnnotations.marker]
  return {
    // Compass Manager's dry run stores an ID that it made up.
    runtimeId: (!labels[mappingLabels.dryRun] && labels[mappingLabels.runtimeId]) || undefined,
    tenant: labels[kymaLabels.globalAccount] || undefined,
    kymaUid: annotations[mappingAnnotations.kymaUid] || undefined,
    mappingUid: annotations[mappingAnnotations.mappingUid] || undefined,
    instanceId: annotations[mappingAnnotations.instanceId] || undefined,
    // A copy of a mapping under another name has no claim on the original's runtimes.
    marker: marker && kymaNameIn(marker) === name ? marker : undefined,
    unsettled: annotations[mappingAnnotations.unsettled] || undefined,
  }
}

/** Whether the Director may hold something that only this record leads to. */
export function isCommitted({ runtimeId, unsettled }: MappingRecord): boolean {
  return runtimeId !== undefined || unsettled !== undefined
}

/** A new uid is a new Kyma, unless the instance id shows that it is the old one, restored. */
export function isKymaOf(mapping: KubeObject, kyma: Kyma): boolean {
  const { kymaUid, instanceId } = recordOf(mapping.metadata)
  return !kymaUid || kymaUid === kyma.metadata.uid || instanceId === labelOf(kyma, 'instance')
}

/** A mapping that was restored, or that outlived the Kyma CRD, cannot tell a deleted Kyma from one that is yet to come. */
export function awaitsKyma({ metadata }: KubeObject): boolean {
  const { mappingUid = metadata.uid } = recordOf(metadata)
  return mappingUid !== metadata.uid
}

/** The labels and annotations that a mapping with this record takes from its Kyma. */
export function metadataFrom(
  kyma: Kyma,
  record: MappingRecord,
): Readonly<Record<'labels' | 'annotations', Readonly<Record<string, string>>>> {
  const { name, uid } = kyma.metadata
  const tenant = (isCommitted(record) && record.tenant) || labelOf(kyma, 'globalAccount')
  return {
    labels: {
      [mappingLabels.managedBy]: managerName,
      [mappingLabels.runtimeId]: record.runtimeId ?? '',
      [kymaLabels.globalAccount]: tenant,
      [kymaLabels.subaccount]: labelOf(kyma, 'subaccount'),
      ...(name.length <= longestLabelValue && { [kymaLabels.name]: name }),
    },
    annotations: {
      [mappingAnnotations.kymaUid]: uid,
      [mappingAnnotations.instanceId]: labelOf(kyma, 'instance') || (record.instanceId ?? ''),
      [mappingAnnotations.marker]: (isCommitted(record) && record.marker) || markerOf(kyma),
    },
  }
}
