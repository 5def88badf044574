import type { Node, Pod } from '../../kinds/built-in.js'
import { type LabelRequirement, matcher } from '../../kinds/selector.js'

const suffixes: Readonly<Record<string, number>> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  ...Object.fromEntries([...'kMGTPE'].map((letter, index) => [letter, 1000 ** (index + 1)])),
  ...Object.fromEntries([...'KMGTPE'].map((letter, index) => [`${letter}i`, 1024 ** (index + 1)])),
}

/** Why the Pod does not fit the node, in the scheduler's words. Each Pod is measured alone, so the node never fills up. */
export function misfit(pod: Pod, node: Node): string | undefined {
  if (node.spec?.unschedulable && !tolerates(pod, { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' })) {
    return '1 node(s) were unschedulable'
  }
  const taint = node.spec?.taints?.find((each) => each.effect !== 'PreferNoSchedule' && !tolerates(pod, each))
  if (taint) return `1 node(s) had untolerated taint {${taint.key}: ${taint.value ?? ''}}`
  if (!selects(pod, node)) return "1 node(s) didn't match Pod's node affinity/selector"
  const lacking = [...requestsOf(pod)].filter(([name, amount]) => amount > quantity(node.status?.allocatable?.[name]))
  return (
    lacking
      .map(([name]) => `1 Insufficient ${name}`)
      .sort()
      .join(', ') || undefined
  )
}

function tolerates({ spec }: Pod, taint: { key: string; effect: string; value?: string | undefined }): boolean {
  return (spec?.tolerations ?? []).some(
    ({ key, effect, operator, value = '' }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  )
}

function selects({ spec }: Pod, node: Node): boolean {
  const holds = (
    labels: Node['metadata']['labels'],
    each: { key: string; operator: string; values?: readonly string[] },
  ): boolean => {
    const excess = Number(labels?.[each.key]) - Number(each.values?.[0])
    if (each.operator === 'Gt' || each.operator === 'Lt') return each.operator === 'Gt' ? excess > 0 : excess < 0
    return matcher({ labels: { matchExpressions: [each as LabelRequirement] } })({
      ...node,
      metadata: { ...node.metadata, labels },
    })
  }
  const { labels, name } = node.metadata
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms
  return (
    Object.entries(spec?.nodeSelector ?? {}).every(([key, value]) => labels?.[key] === value) &&
    (terms ?? [{}]).some(
      ({ matchExpressions = [], matchFields = [] }) =>
        matchExpressions.every((each) => holds(labels, each)) &&
        matchFields.every((each) => holds({ 'metadata.name': name }, each)),
    )
  )
}

/** Containers and sidecars run together. Init containers run before them, one at a time. */
function requestsOf({ spec }: Pod): Map<string, number> {
  const { containers = [], initContainers = [] } = spec ?? {}
  const totals = new Map<string, number>()
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always')
  for (const [group, combine] of [
    [[...containers, ...sidecars], (a: number, b: number): number => a + b],
    [initContainers, Math.max],
  ] as const) {
    for (const [name, amount] of group.flatMap(({ resources }) => Object.entries(resources?.requests ?? {}))) {
      totals.set(name, combine(totals.get(name) ?? 0, quantity(amount)))
    }
  }
  return totals
}

function quantity(text = '0'): number {
  const [, amount, suffix = ''] = /^(.*\d)(\D*)$/.exec(text) ?? []
  return Number(amount) * (suffixes[suffix] ?? 1)
}
