import { fieldAt } from '../../base/json.js'
import type { Kind } from '../../kinds/kind.js'
import type { KubeObject } from '../../kinds/object.js'
import { ConnectionError } from '../errors.js'
import type { DeleteOptions } from '../requests.js'

export const json = 'application/json'
export const metadataAs = (kind: string): string => `${json};as=${kind};g=meta.k8s.io;v=v1`
export const patchTypes = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
}

/** Lists of built-in kinds and metadata-only answers lack the true type, which every object here has. */
export function typed<T extends object>({ apiVersion, kind }: Kind, object: T): T {
  const present = object as Partial<KubeObject>
  if (present.kind === kind && present.apiVersion === apiVersion) return object
  // On Node 20, a spread that is followed by new fields gives every result a hidden class of its own.
  return Object.assign({ apiVersion, kind, ...object }, { apiVersion, kind })
}

export function deleteBody({ uid, resourceVersion, propagation, gracePeriodSeconds, dryRun }: DeleteOptions): object {
  return {
    propagationPolicy: propagation ?? 'Background',
    gracePeriodSeconds,
    preconditions: { uid, resourceVersion },
    dryRun: dryRun ? ['All'] : [],
  }
}

/** The uid of the object, if the answer to a write shows that it no longer exists. */
export function deletedUid(answer: KubeObject, method: string): string | undefined {
  if (answer.kind === 'Status') return method === 'DELETE' ? String(fieldAt(answer, 'details', 'uid') ?? '') : undefined
  const { uid, deletionTimestamp, deletionGracePeriodSeconds, finalizers = [] } = answer.metadata
  const gone = deletionTimestamp ? deletionGracePeriodSeconds === 0 && finalizers.length === 0 : method === 'DELETE'
  return gone ? uid : undefined
}

export function parse<T>(text: string): T {
  try {
    return JSON.parse(text)
  } catch {
    // The parser's own message quotes the text, which may be part of a Secret.
    throw new ConnectionError('The answer from the API server is not whole JSON', { sent: true })
  }
}

/** The server reads an apply as YAML, which refuses or folds these, and JSON may leave them unescaped. */
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g

export function serialise(body: unknown): string {
  const text = JSON.stringify(body)
  // Few bodies hold any, and a search is much the quicker.
  if (text.search(unsafeInYaml) < 0) return text
  return text.replace(unsafeInYaml, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}
