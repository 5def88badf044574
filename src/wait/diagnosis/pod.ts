import { ConfigMap, type Event, type Pod, Secret } from '../../kinds/built-in.js'
import { conditionOf } from '../../kinds/object.js'
import { containerFaults, missingObject } from './container.js'
import { type Diagnosis, diagnosis } from './diagnosis.js'
import { eventsAbout, lastSeen, probeFailure } from './events.js'
import type { ClusterReader } from './reader.js'

export function isHealthy(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || conditionOf(pod, 'Ready')?.status === 'True'
}

/** What a Pod's status alone shows to be wrong. */
export function podFaults(pod: Pod): Diagnosis[] {
  const { phase, reason, message, nominatedNodeName } = pod.status ?? {}
  if (phase === 'Failed' && reason) {
    return [diagnosis('PodFailed', 'open', `a Pod was ended: ${reason}`, { detail: message })]
  }
  const scheduled = conditionOf(pod, 'PodScheduled')
  if (scheduled?.status !== 'False' || scheduled.reason !== 'Unschedulable') return containerFaults(pod)
  const detail = scheduled.message
  // A preemption or a volume is under way.
  const outlook = nominatedNodeName || /unbound immediate/.test(detail ?? '') ? 'open' : 'likely'
  return [diagnosis('Unschedulable', outlook, 'no node can run a Pod', { detail })]
}

/** Adds what Events, logs and other objects say about a fault. */
export async function explained(fault: Diagnosis, pod: Pod, reader: ClusterReader): Promise<Diagnosis> {
  if (fault.dependency) {
    // The kubelet takes some seconds to notice that the object has come.
    return (await exists(fault, reader)) ? { ...fault, outlook: 'open', detail: 'It has come since.' } : fault
  }
  if (fault.code === 'Unschedulable') {
    const events = await eventsAbout(pod, reader)
    const growing = events.some(({ reason }) => reason === 'TriggeredScaleUp' || reason === 'Nominated')
    return growing ? { ...fault, outlook: 'open', hint: 'An autoscaler is adding a node.' } : fault
  }
  if (fault.code === 'ImagePullFailed' && /^Back-off pulling image "[^"]*"$/.test(fault.detail ?? '')) {
    const cause = (await eventsAbout(pod, reader)).find(({ message }) => message?.startsWith('Failed to pull image'))
    return { ...fault, detail: cause?.message ?? fault.detail }
  }
  const { container, restarts } = fault
  if (!container || restarts === undefined) return fault
  const [logs, events] = await Promise.all([
    logsOf(pod, container, reader),
    fault.code === 'CrashLoop' ? eventsAbout(pod, reader) : [],
  ])
  const killer = probeFailure(events, container, ['Liveness', 'Startup'])
  // The kubelet ends a container with SIGTERM or SIGKILL. Any other exit code is the program's own doing.
  if (killer && / code (0|137|143) /.test(fault.message)) {
    const { code, message, hint } = failingProbe(container, killer.probe)
    return { ...fault, code, message, hint, detail: killer.event.message, logs }
  }
  const foreign = [fault.detail, ...(logs ?? [])].some((line) => line?.includes('exec format error'))
  return { ...fault, logs, hint: foreign ? "Build the image for the node's CPU architecture." : fault.hint }
}

/** Why a Pod whose status shows no fault is not ready yet, if its Events say. */
export async function delayOf(pod: Pod, reader: ClusterReader): Promise<Diagnosis | undefined> {
  if (!pod.spec?.nodeName) return undefined
  const events = await eventsAbout(pod, reader)
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])]
  for (const { name } of containers.filter(({ ready, state }) => !ready && state?.running)) {
    const failure = probeFailure(events, name, ['Readiness', 'Startup', 'Liveness'])
    if (failure) return { ...failingProbe(name, failure.probe), detail: failure.event.message }
  }
  if (containers.some(({ state }) => state?.running ?? state?.terminated)) return undefined
  const warning = currentWarning(events)
  if (!warning) return undefined
  const { reason = '', message: detail } = warning
  if (!/Mount|Volume/.test(reason)) return diagnosis('PodWarning', 'open', `a Pod is held up: ${reason}`, { detail })
  const missing = missingObject(pod, 'a volume', detail)
  if (!missing) return diagnosis('VolumeNotMounted', 'open', 'a volume cannot be mounted', { detail })
  // The Event only points at the object. What makes this a failure is that the object is seen to be absent.
  const found = await exists(missing, reader)
  return found ? undefined : { ...missing, outlook: found === false ? 'likely' : 'open' }
}

/** The newest warning from the node, unless the node has reported progress since. */
function currentWarning(events: readonly Event[]): Event | undefined {
  const warnings = events.filter(({ type, reason }) => type === 'Warning' && reason !== 'FailedScheduling')
  const warning = warnings.find(({ message }) => message?.includes(' not found')) ?? warnings[0]
  const progress = events.find(({ reason }) => reason === 'Pulling' || reason === 'Pulled')
  return warning && !(progress && lastSeen(progress) >= lastSeen(warning)) ? warning : undefined
}

function failingProbe(container: string, probe: string): Diagnosis {
  return diagnosis('ProbeFailing', 'open', `container ${container} fails its ${probe} probe`, { container })
}

/** Undefined if that cannot be read. */
async function exists({ dependency }: Diagnosis, reader: ClusterReader): Promise<boolean | undefined> {
  if (!dependency) return undefined
  return reader.get(dependency.kind === 'Secret' ? Secret : ConfigMap, dependency).then(Boolean, () => undefined)
}

async function logsOf(pod: Pod, container: string, reader: ClusterReader): Promise<string[] | undefined> {
  const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])]
  const previous = !statuses.find(({ name }) => name === container)?.state?.terminated
  const text = await reader.logs?.({ pod, container, previous }).catch(() => undefined)
  const lines = text?.split(/\r?\n/).filter((line) => line.trim())
  return lines?.slice(-10).map((line) => (line.length > 500 ? `${line.slice(0, 500)}…` : line))
}
