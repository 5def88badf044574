import { createHash } from 'node:crypto'
import type { ContainerStatus as PublishedStatus } from 'kubernetes-types/core/v1.js'
import type { Pod } from '../../kinds/built-in.js'
import type { Frozen } from '../../kinds/object.js'
import { normal, type PodEvent, timestamp, warning } from './pod-events.js'
import { type Container, type Script, scriptOf } from './script.js'

export type ContainerStatus = Frozen<PublishedStatus>

/** One container, at one look of the kubelet. All that it remembers is in `status`. */
export interface Moment {
  readonly pod: Pod
  readonly container: Container
  readonly status: ContainerStatus
  readonly restartPolicy: string
  /** Why its environment cannot be made. */
  readonly configError: string | undefined
  readonly now: number
}

export interface Step {
  readonly status: ContainerStatus
  readonly events?: readonly PodEvent[]
  /** When to look again. */
  readonly afterMs?: number
}

/** The pause between two states that follow each other at once. */
const beatMs = 250
const probeEventsForMs = 300_000
const failures: Partial<Record<Script['name'], { reason: string; exitCode: number }>> = {
  'crash-loop': { reason: 'Error', exitCode: 1 },
  'failed-job': { reason: 'Error', exitCode: 1 },
  'out-of-memory': { reason: 'OOMKilled', exitCode: 137 },
  'failing-liveness-probe': { reason: 'Error', exitCode: 137 },
}

const digest = (text: string): string => createHash('sha256').update(text).digest('hex')

export function notStarted({ name, image = '' }: Container, reason: string): ContainerStatus {
  const state = { waiting: { reason } }
  return { name, image, imageID: '', ready: false, started: false, restartCount: 0, state, lastState: {} }
}

/** The container's next state, with the reasons and messages of a kubelet. */
export function advance(moment: Moment): Step {
  const { pod, container, status, restartPolicy } = moment
  const script = scriptOf(pod, container)
  const { running, terminated } = status.state ?? {}
  if (running && status.image !== container.image) {
    const events = [normal('Killing', `Container ${container.name} definition changed, will be restarted`)]
    return { status: ended(status, moment.now), events, afterMs: beatMs }
  }
  if (running) return keepRunning(moment, script)
  if (!terminated) return start(moment, script)
  const isFinal = restartPolicy === 'Never' || (restartPolicy === 'OnFailure' && terminated.exitCode === 0)
  return isFinal ? { status } : start({ ...moment, status: { ...status, lastState: { terminated } } }, script)
}

/** A running container, once it has exited. */
export function ended(
  status: ContainerStatus,
  now: number,
  how = { reason: 'Completed', exitCode: 0 },
): ContainerStatus {
  const { containerID, state } = status
  const terminated = { ...how, containerID, startedAt: state?.running?.startedAt, finishedAt: timestamp(now) }
  return { ...status, ready: false, started: false, state: { terminated } }
}

function start(moment: Moment, script: Script): Step {
  const { pod, container, status, now } = moment
  const { name, image = '' } = container
  const held = obstacle(moment, script)
  if (held) return held
  const restartCount = status.restartCount + (status.lastState?.terminated ? 1 : 0)
  const started: ContainerStatus = {
    ...status,
    image,
    restartCount,
    imageID: `${image.replace(/@.*|:[^/]*$/, '')}@sha256:${digest(image)}`,
    containerID: `simulated://${digest(`${pod.metadata.uid}/${name}/${restartCount}`)}`,
    state: { running: { startedAt: timestamp(now) } },
  }
  const step = keepRunning({ ...moment, status: started }, script)
  const events = [
    normal('Pulled', `Container image "${image}" already present on machine`),
    normal('Created', `Created container: ${name}`),
    normal('Started', `Started container ${name}`),
  ]
  return { ...step, events: [...events, ...(step.events ?? [])] }
}

function obstacle({ pod, container, status, configError, now }: Moment, script: Script): Step | undefined {
  const { name, image = '' } = container
  const current = status.state?.waiting
  const hold = (reason: string, message: string, events: PodEvent[], afterMs?: number): Step => ({
    status: { ...status, image, state: { waiting: { reason, message } } },
    events: current?.message === message ? [] : events,
    afterMs,
  })
  if (!/^([\w.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@\w+:[0-9a-f]{32,})?$/.test(image)) {
    const message = `Failed to apply default image tag "${image}": couldn't parse image name "${image}": invalid reference format`
    return hold('InvalidImageName', message, [
      warning('InspectFailed', message),
      warning('Failed', 'Error: InvalidImageName'),
    ])
  }
  if (script.name === 'image-pull-error') {
    const error = `rpc error: code = NotFound desc = failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${image}: not found`
    const backOff = `Back-off pulling image "${image}"`
    if (current?.message?.includes(error)) {
      const events = [normal('BackOff', backOff), warning('Failed', 'Error: ImagePullBackOff')]
      return hold('ImagePullBackOff', `${backOff}: ErrImagePull: ${error}`, events)
    }
    const failed = [
      warning('Failed', `Failed to pull image "${image}": ${error}`),
      warning('Failed', 'Error: ErrImagePull'),
    ]
    return hold('ErrImagePull', error, [normal('Pulling', `Pulling image "${image}"`), ...failed], 1000)
  }
  const problem = script.problem ?? configError
  if (problem) return hold('CreateContainerConfigError', problem, [warning('Failed', `Error: ${problem}`)])

  // The first restart is immediate. Each later one waits twice as long as the last, from 10 s up to 5 min.
  const finishedAt = status.lastState?.terminated?.finishedAt
  if (!finishedAt || status.restartCount === 0 || !failures[script.name]) return undefined
  const seconds = Math.min(300, 10 * 2 ** (status.restartCount - 1))
  const leftMs = Date.parse(finishedAt) + seconds * 1000 - now
  if (leftMs <= 0 && current) return undefined
  const pause = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`
  const podName = `${pod.metadata.name}_${pod.metadata.namespace}(${pod.metadata.uid})`
  return hold(
    'CrashLoopBackOff',
    `back-off ${pause} restarting failed container=${name} pod=${podName}`,
    [warning('BackOff', `Back-off restarting failed container ${name} in pod ${podName}`)],
    Math.max(leftMs, beatMs),
  )
}

function keepRunning({ container, status, restartPolicy, now }: Moment, script: Script): Step {
  const ageMs = now - Date.parse(status.state?.running?.startedAt ?? '')
  const unready = { ...status, started: true, ready: false }
  if (ageMs < script.delayMs) return { status: unready, afterMs: script.delayMs - ageMs }
  if (script.name === 'failing-probe') {
    const probe = container.readinessProbe
    const afterMs = ageMs < probeEventsForMs ? (probe?.periodSeconds ?? 10) * 1000 : undefined
    return { status: unready, events: [probeFailure('Readiness', probe)], afterMs }
  }
  const failure = failures[script.name]
  if (!failure) return { status: restartPolicy === 'Always' ? { ...unready, ready: true } : ended(status, now) }
  const killing = normal('Killing', `Container ${container.name} failed liveness probe, will be restarted`)
  const events =
    script.name === 'failing-liveness-probe' ? [probeFailure('Liveness', container.livenessProbe), killing] : []
  return { status: ended(status, now, failure), events, afterMs: beatMs }
}

function probeFailure(kind: string, probe: Container['readinessProbe']): PodEvent {
  const refused = probe?.tcpSocket && `dial tcp :${probe.tcpSocket.port}: connect: connection refused`
  const detail = refused ?? (probe?.exec ? 'not ready' : 'HTTP probe failed with statuscode: 503')
  return warning('Unhealthy', `${kind} probe failed: ${detail}`)
}
