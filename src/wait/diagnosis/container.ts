import type { ContainerStatus } from 'kubernetes-types/core/v1.js'
import type { Pod } from '../../kinds/built-in.js'
import type { Frozen } from '../../kinds/object.js'
import { type Diagnosis, diagnosis } from './diagnosis.js'

/** What the status of a Pod's containers shows to be wrong. Init containers come first. */
export function containerFaults(pod: Pod): Diagnosis[] {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {}
  return [...initContainerStatuses, ...containerStatuses].flatMap((status) => {
    const found = status.ready ? undefined : (cannotStart(pod, status) ?? crashed(pod, status))
    return found ? { ...found, container: status.name } : []
  })
}

function cannotStart(pod: Pod, { name, state, image }: Frozen<ContainerStatus>): Diagnosis | undefined {
  const { reason = '', message: detail } = state?.waiting ?? {}
  const wanted = specOf(pod, name)?.image ?? image
  if (reason === 'InvalidImageName' || reason === 'ErrImageNeverPull') {
    return diagnosis('InvalidImage', 'certain', `container ${name} cannot use image ${wanted}`, { detail })
  }
  if (/ImagePull|^ImageInspectError$|^RegistryUnavailable$|^SignatureValidationFailed$/.test(reason)) {
    return diagnosis('ImagePullFailed', 'likely', `container ${name} cannot pull image ${wanted}`, { detail })
  }
  if (!reason.endsWith('Error')) return undefined
  return (
    missingObject(pod, `container ${name}`, detail) ??
    diagnosis('ContainerCannotStart', 'likely', `container ${name} cannot start`, { detail })
  )
}

/** Reads the kubelet's words for a ConfigMap, a Secret or a key that is not there. */
export function missingObject(pod: Pod, user: string, words = ''): Diagnosis | undefined {
  const [, key, keyKind, keyName] = /couldn't find key (\S+) in (ConfigMap|Secret) [^/\s]+\/(\S+)/.exec(words) ?? []
  const [, lowerKind = keyKind, name = keyName] = /\b(configmap|secret)s? "([^"]+)" not found/.exec(words) ?? []
  if (!lowerKind || !name) return undefined
  const kind = lowerKind.toLowerCase() === 'secret' ? 'Secret' : 'ConfigMap'
  if (key) return diagnosis(`Missing${kind}`, 'likely', `${user} needs key ${key}, which ${kind} ${name} does not have`)
  const dependency = { kind, namespace: pod.metadata.namespace, name }
  return diagnosis(`Missing${kind}`, 'likely', `${user} needs ${kind} ${name}, which does not exist`, { dependency })
}

/** Gives one answer all the way round the loop: ended, backing off, and running again but not ready. */
function crashed(pod: Pod, { name, state, lastState, restartCount }: Frozen<ContainerStatus>): Diagnosis | undefined {
  const end = state?.terminated ?? lastState?.terminated
  const backingOff = state?.waiting?.reason === 'CrashLoopBackOff'
  const policy = pod.spec?.restartPolicy ?? 'Always'
  const isInit = pod.spec?.initContainers?.some((each) => each.name === name)
  const mayEnd = (isInit || policy !== 'Always') && specOf(pod, name)?.restartPolicy !== 'Always'
  if (!backingOff && (!end || (end.exitCode === 0 && mayEnd))) return undefined

  // A Job's backoffLimit, or the Pod's phase, says when a container that is meant to end has had its chances.
  const outlook =
    policy === 'Never' || pod.metadata.ownerReferences?.some(({ kind }) => kind === 'Job') ? 'open' : 'likely'
  const more = { detail: end?.message, restarts: restartCount, retrying: state?.running !== undefined }
  if (end?.reason === 'OOMKilled') {
    const limit = specOf(pod, name)?.resources?.limits?.memory
    const message = `container ${name} ran out of memory${limit ? ` at its limit of ${limit}` : ''}`
    return diagnosis('OutOfMemory', outlook, message, more)
  }
  if (end?.reason === 'StartError' || end?.reason === 'ContainerCannotRun') {
    return diagnosis('ContainerCannotStart', outlook, `container ${name} cannot start`, more)
  }
  const code = end ? ` with code ${end.exitCode}` : ''
  return policy === 'Never'
    ? diagnosis('ContainerFailed', outlook, `container ${name} exited${code}`, more)
    : diagnosis('CrashLoop', outlook, `container ${name} exits${code} and is restarted`, more)
}

function specOf({ spec }: Pod, name: string): NonNullable<Pod['spec']>['containers'][number] | undefined {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].find((each) => each.name === name)
}
