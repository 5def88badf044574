import { conditionOf, fieldAt } from '../../kinds/object.js'
import { type Diagnosis, diagnosis, type Outlook } from './diagnosis.js'
import { eventsAbout, lastSeen } from './events.js'
import type { ClusterReader } from './reader.js'
import type { Revision } from './revision.js'

/** Why the API server will not create a revision's Pods. Only a ReplicaSet records that in its status. */
export async function refusalOf({ creator, pods }: Revision, reader: ClusterReader): Promise<Diagnosis | undefined> {
  if (creator.kind === 'Pod') return undefined
  if (creator.kind.startsWith('Replica')) {
    const failure = conditionOf(creator, 'ReplicaFailure')
    return failure?.status === 'True' && failure.reason === 'FailedCreate'
      ? refusal(failure.message, 'likely')
      : undefined
  }
  const wanted =
    fieldAt(creator, 'status', 'desiredNumberScheduled') ??
    fieldAt(creator, 'spec', 'replicas') ??
    fieldAt(creator, 'spec', 'parallelism')
  if (pods.filter(({ status }) => status?.phase !== 'Failed').length >= Number(wanted)) return undefined
  const event = (await eventsAbout(creator, reader)).find(({ reason }) => reason === 'FailedCreate')
  if (!event || pods.some(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') > lastSeen(event))) {
    return undefined
  }
  return refusal(event.message ?? '', 'open')
}

function refusal(detail: string, outlook: Outlook): Diagnosis {
  const [, quota] = /(?:exceeded|failed|status unknown for) quota: ([\w.-]+)/.exec(detail) ?? []
  if (quota) return diagnosis('QuotaExceeded', outlook, `ResourceQuota ${quota} refuses new Pods`, { detail })
  // The server's words follow a Pod's name, which differs at each attempt.
  const [, cause] = /(?:is forbidden|is invalid): (.+)|(admission webhook .+)/s.exec(detail)?.filter(Boolean) ?? []
  const message = `new Pods are refused${cause ? `: ${cause}` : ''}`
  // A webhook that does not answer is most often one that is being installed alongside.
  const unanswered = detail.includes('failed calling webhook')
  return diagnosis('PodsRefused', unanswered ? 'open' : outlook, message, { detail: cause ? undefined : detail })
}
