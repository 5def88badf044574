import type { Pod } from '../../kinds/built-in.js'
import { advance, type ContainerStatus, ended, notStarted } from './container.js'
import { type PodEvent, timestamp } from './pod-events.js'
import type { Obstacles } from './references.js'
import type { Container } from './script.js'

type PodStatus = NonNullable<Pod['status']>
type PodCondition = NonNullable<PodStatus['conditions']>[number]

export interface PodStep {
  readonly status: PodStatus
  readonly events: readonly PodEvent[]
  readonly afterMs: number | undefined
}

/** The status of a bound Pod after one more look. Init containers go first, in order, and sidecars keep running. */
export function advancePod(pod: Pod, { mounts, configErrors }: Obstacles, now: number): PodStep {
  const { initContainers = [], containers = [], restartPolicy = 'Always' } = pod.spec ?? {}
  const known = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])]
  const events: PodEvent[] = []
  const pauses: number[] = []
  let mayStart = mounts.length === 0
  const look = (container: Container, list: string, policy: string): ContainerStatus => {
    const status =
      known.find(({ name }) => name === container.name) ??
      notStarted(container, initContainers.length > 0 ? 'PodInitializing' : 'ContainerCreating')
    if (!mayStart && !status.containerID) return status
    const step = advance({
      pod,
      container,
      status,
      restartPolicy: policy,
      configError: configErrors.get(container.name),
      now,
    })
    events.push(...(step.events ?? []).map((event) => ({ ...event, fieldPath: `spec.${list}{${container.name}}` })))
    if (step.afterMs !== undefined) pauses.push(step.afterMs)
    return step.status
  }
  const inits = initContainers.map((container) => {
    const policy = container.restartPolicy ?? (restartPolicy === 'Never' ? 'Never' : 'OnFailure')
    const status = look(container, 'initContainers', policy)
    const done = policy === 'Always' ? status.ready : succeeded(status)
    mayStart &&= done
    return { ...status, ready: done }
  })
  const mains = containers.map((container) => look(container, 'containers', restartPolicy))
  const phase = phaseOf(inits, mains, restartPolicy)
  const status = summary(
    pod,
    phase,
    isOver(phase) ? inits.map((each) => stop(each, now)) : inits,
    mains,
    now,
    mounts.length === 0,
  )
  return { status, events, afterMs: pauses.length > 0 && !isOver(phase) ? Math.min(...pauses) : undefined }
}

/** The last status of a Pod that is being deleted. The Job controller waits for it. */
export function finalStatus(pod: Pod, now: number): PodStatus {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {}
  // Work that is cut short has not succeeded, whereas a server shuts down cleanly.
  const how = pod.spec?.restartPolicy === 'Always' ? undefined : { reason: 'Error', exitCode: 143 }
  const mains = containerStatuses.map((each) => stop(each, now, how))
  const phase = mains.length > 0 && mains.every(succeeded) ? 'Succeeded' : 'Failed'
  return summary(
    pod,
    phase,
    initContainerStatuses.map((each) => stop(each, now)),
    mains,
    now,
    false,
  )
}

export const isOver = (phase: string | undefined): boolean => phase === 'Succeeded' || phase === 'Failed'

/** Puts conditions in place of those of the same type. The time of a transition changes only with the status. */
export function withConditions(pod: Pod, changes: readonly PodCondition[], now: number): PodCondition[] {
  const conditions = new Map(pod.status?.conditions?.map((each) => [each.type, each]))
  for (const change of changes) {
    const before = conditions.get(change.type)
    const lastTransitionTime = before?.status === change.status ? before.lastTransitionTime : timestamp(now)
    conditions.set(change.type, { ...change, lastTransitionTime })
  }
  return [...conditions.values()]
}

const succeeded = ({ state }: ContainerStatus): boolean => state?.terminated?.exitCode === 0
const stop: typeof ended = (status, now, how) => (status.state?.running ? ended(status, now, how) : status)
const listed = (statuses: readonly ContainerStatus[]): string => `[${statuses.map(({ name }) => name).join(' ')}]`

function phaseOf(inits: readonly ContainerStatus[], mains: readonly ContainerStatus[], restartPolicy: string): string {
  if (!mains.every(({ containerID }) => containerID)) {
    return restartPolicy === 'Never' && inits.some(({ state }) => state?.terminated?.exitCode) ? 'Failed' : 'Pending'
  }
  if (restartPolicy === 'Always' || !mains.every(({ state }) => state?.terminated)) return 'Running'
  return mains.every(succeeded) ? 'Succeeded' : restartPolicy === 'Never' ? 'Failed' : 'Running'
}

function summary(
  pod: Pod,
  phase: string,
  inits: readonly ContainerStatus[],
  mains: readonly ContainerStatus[],
  now: number,
  hasSandbox: boolean,
): PodStatus {
  const condition = (type: string, problem?: { reason?: string; message?: string }): PodCondition => ({
    type,
    status: problem ? 'False' : 'True',
    ...problem,
  })
  const incomplete = mains.some(({ containerID }) => containerID) ? [] : inits.filter(({ ready }) => !ready)
  const sidecars = inits.filter((_, index) => pod.spec?.initContainers?.[index]?.restartPolicy === 'Always')
  const unready = [...sidecars, ...mains].filter(({ ready }) => !ready)
  const containersProblem = isOver(phase)
    ? { reason: phase === 'Succeeded' ? 'PodCompleted' : 'PodFailed' }
    : unready[0] && { reason: 'ContainersNotReady', message: `containers with unready status: ${listed(unready)}` }
  const initProblem = incomplete[0] && {
    reason: 'ContainersNotInitialized',
    message: `containers with incomplete status: ${listed(incomplete)}`,
  }
  const conditions = [
    condition('PodReadyToStartContainers', hasSandbox && !isOver(phase) ? undefined : {}),
    condition('Initialized', initProblem),
    condition('Ready', containersProblem ?? gatesProblem(pod)),
    condition('ContainersReady', containersProblem),
    condition('PodScheduled'),
  ]
  return {
    ...pod.status,
    phase,
    conditions: withConditions(pod, conditions, now),
    startTime: pod.status?.startTime ?? timestamp(now),
    initContainerStatuses: inits.length > 0 ? inits : undefined,
    containerStatuses: mains,
  }
}

function gatesProblem({ spec, status }: Pod): { reason: string; message: string } | undefined {
  const closed = (spec?.readinessGates ?? []).flatMap(({ conditionType }) => {
    const found = status?.conditions?.find(({ type }) => type === conditionType)
    if (!found) return `corresponding condition of pod readiness gate "${conditionType}" does not exist.`
    return found.status === 'True'
      ? []
      : `the status of pod readiness gate "${conditionType}" is not "True", but ${found.status}`
  })
  return closed.length > 0 ? { reason: 'ReadinessGatesNotReady', message: closed.join(', ') } : undefined
}
