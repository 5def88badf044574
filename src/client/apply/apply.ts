import type { Kind } from '../../kinds/kind.js'
import type { Address, KubeObject } from '../../kinds/object.js'
import { type ApiError, hasCode, isConflict } from '../errors.js'
import { type Emptied, predictApply, withEmptyValues } from './apply-model.js'
import { holdsEmpty } from './empty-values.js'
import { asSingleStack, excludedFields, holds, withoutFields } from './excluded-fields.js'
import { type Applier, claiming, memberFor, ownersAt, ownersOf } from './field-sets.js'

/** One call of `apply`, and the requests that it may make on its object. */
export interface ApplyCall<T extends KubeObject> extends Applier {
  readonly force: boolean
  readonly dryRun: boolean
  apply(draft: Manifest): Promise<T>
  patch(operations: readonly object[], dryRun: boolean): Promise<T>
  get(): Promise<T>
}

type Manifest = Pick<Kind, 'apiVersion' | 'kind'> & {
  readonly metadata: Address & { readonly uid?: string | undefined; readonly resourceVersion?: string | undefined }
}

const maxAttempts = 5

/**
 * Server-side apply, without two of its faults. It turns a map or list into `null` when it removes the last entry, and
 * it keeps defaults that the draft rules out. Only an apply that meets one of these costs more than one request.
 */
export async function applyWhole<T extends KubeObject>(call: ApplyCall<T>, given: Manifest): Promise<T> {
  // As the server reads it: a map whose values are all undefined is empty.
  const draft: Manifest = JSON.parse(JSON.stringify(given))
  for (let attempt = 1; ; attempt++) {
    try {
      return await applyKeepingEmpty(call, draft)
    } catch (refusal) {
      if (!hasCode(refusal, 422)) throw refusal
      const cleared = await clearTheWay(call, draft, refusal).catch((error: unknown) => {
        // Our own lock is no reason to fail. The caller's is.
        if (!isConflict(error) || draft.metadata.resourceVersion || attempt === maxAttempts) throw error
      })
      if (!cleared) continue
      return call.dryRun
        ? cleared
        : applyKeepingEmpty(call, following(withoutFields(draft, excludedFields(draft)), cleared))
    }
  }
}

/** Where the server stored the `null`, the next apply has no entry to remove, and so stores the empty value. */
async function applyKeepingEmpty<T extends KubeObject>(call: ApplyCall<T>, draft: Manifest): Promise<T> {
  const answer = await call.apply(draft)
  const whole = holdsEmpty(draft) ? withEmptyValues(answer, draft, call) : answer
  if (whole === answer || call.dryRun) return whole
  return call.apply(following(draft, answer))
}

/**
 * Prepares the object so that the apply can succeed, or throws the refusal if it has another cause. The whole change is
 * tried as a dry run first, so a draft that is also invalid changes nothing. A dry run ends there, with that answer.
 */
async function clearTheWay<T extends KubeObject>(call: ApplyCall<T>, draft: Manifest, refusal: ApiError): Promise<T> {
  const excluded = call.subresource ? [] : excludedFields(draft)
  const causes = refusal.status.details?.causes ?? []
  const metNull = causes.some(({ reason, message }) => reason === 'FieldValueRequired' || message?.includes('"null"'))
  const metFamilies = causes.some(({ field }) => field?.startsWith('spec.ipFamil'))
  if (excluded.length === 0 && !metNull && !metFamilies) throw refusal
  const live = await call.get().catch((error: unknown) => {
    throw hasCode(error, 403, 404) ? refusal : error
  })
  const { uid = live.metadata.uid, resourceVersion = live.metadata.resourceVersion } = draft.metadata
  if (uid !== live.metadata.uid) throw refusal
  const singleStack = metFamilies && asSingleStack(draft, live)
  if (singleStack) return call.apply({ ...singleStack, metadata: { ...draft.metadata, uid, resourceVersion } })

  const blocking = excluded.filter((path) => holds(live, path))
  const foreign = blocking.some((path) => path.map(memberFor).reduce(ownersAt, ownersOf(live, call)).others.length > 0)
  const predicted = predictApply(live, draft, call)
  const emptied = metNull ? predicted.emptied : []
  if ((foreign && !call.force) || blocking.length + emptied.length === 0) throw refusal

  const lock = { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion }
  const rehearsal = await call.patch(
    [{ op: 'replace', path: '', value: withoutFields(predicted.object, blocking) }, lock],
    true,
  )
  if (call.dryRun) return rehearsal
  // Removed by itself, a default would come back. Once it is the applier's own, the apply drops it with the rest.
  const taken = blocking.map((path) => path.map(memberFor))
  // An object that is left with no owner at all has its fields put down to a stranger at the next apply.
  // A draft never owns an empty list, so a claim on one would make the apply drop it.
  const shared = emptied.filter(({ value }) => !Array.isArray(value)).map(({ members }) => members)
  const claim = { op: 'add', path: '/metadata/managedFields', value: claiming(live, call, { taken, shared }) }
  return call.patch([lock, ...emptied.map(emptying), claim], false)
}

function emptying({ path, value }: Emptied): object {
  const pointer = path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('')
  return { op: 'replace', path: pointer, value }
}

/** The draft for a further write to the same object. The caller's lock moves on to the version that we wrote. */
function following(draft: Manifest, { metadata: { uid, resourceVersion } }: KubeObject): Manifest {
  const lock = draft.metadata.resourceVersion ? { resourceVersion } : {}
  return { ...draft, metadata: { ...draft.metadata, uid, ...lock } }
}
