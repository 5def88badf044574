import { isNotFound } from '../../../client/index.js'
import type { ClusterView } from '../../../index.js'
import { DaemonSet, Deployment, StatefulSet } from '../../../kinds/index.js'

const kinds = { Deployment, StatefulSet, DaemonSet }
export const workloadKinds = Object.values(kinds)

export interface Workload {
  readonly kind: keyof typeof kinds
  readonly namespace: string
  readonly name: string
}

/** Rolls a workload by annotating its Pod template, so the same annotations twice roll it once. False if it is absent. */
export async function restart(
  { patch }: Pick<ClusterView, 'patch'>,
  { kind, namespace, name }: Workload,
  annotations: Readonly<Record<string, string>>,
): Promise<boolean> {
  try {
    await patch(kinds[kind], { namespace, name }, { spec: { template: { metadata: { annotations } } } })
    return true
  } catch (error) {
    if (isNotFound(error)) return false
    throw error
  }
}
