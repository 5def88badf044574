import { fieldAt } from '../../base/json.js'
import { Pod, Secret, ServiceAccount } from '../../kinds/built-in.js'
import { type Kind, kindId } from '../../kinds/kind.js'
import { type Address, type KubeObject, keyOf } from '../../kinds/object.js'
import type { Access, ClusterContext, ClusterView, Context } from '../api/context.js'
import type { PodVerbs } from '../api/pod-verbs.js'
import { apply, create } from '../children/apply.js'
import { childrenOf } from '../children/children.js'
import { prune } from '../children/prune.js'
import type { ClusterHandle } from '../clusters/cluster-handle.js'
import { connectRemote } from '../clusters/remote.js'
import type { Pass } from '../pass/pass.js'
import { hasTypedSpec, withDefaults } from '../root/spec-defaults.js'
import { withoutBuckets } from '../sharding/buckets.js'
import { writeOutcome } from '../status/status.js'
import { patch, remove, type Target } from './patch-and-delete.js'
import { evict, podAddress } from './pods.js'
import { get, kindOf, list, serves } from './reads.js'
import { releaseFields, setFields, whoSet } from './shared-fields.js'
import { noteStatusExpectations } from './status-expectations.js'

type PassContext = Context<KubeObject, Access, object> & PodVerbs

const signalOf = Symbol('signalOf')
/** One getter serves all passes. V8 keeps each getter in the old generation, and with it all that it can reach. */
const lazySignal = {
  enumerable: true,
  configurable: true,
  get(this: { [signalOf](): AbortSignal }): AbortSignal {
    return this[signalOf]()
  },
}

/** Binds what an author may do to one pass. */
export function makeContext(pass: Pass): PassContext {
  const { controller } = pass
  const { runtime } = controller
  const shared = (kind: Kind): Kind => declared(pass, pass.local, 'patches', declared(pass, pass.local, 'reads', kind))
  const context: Omit<PassContext, 'signal'> & { [signalOf](): AbortSignal } = {
    [signalOf]: () => pass.signal,
    log: pass.reporter.log,
    ...clusterContext(pass, pass.local),
    ...podVerbs(pass),
    metrics: runtime.metrics,
    operatorNamespace: runtime.namespace,
    dryRun: runtime.dryRun,
    settings: runtime.settings,
    now: () => new Date(runtime.clock.wallTime()),
    report: (outcome) => call(pass, 'report()', () => writeOutcome(pass, outcome)),
    prune: () => call(pass, 'prune()', () => prune(pass)),
    setFields: (kind, target, fields) =>
      call(pass, named('setFields', kind, target), () => setFields(pass, shared(kind), target, fields)),
    releaseFields: (kind, options) =>
      call(pass, named('releaseFields', kind), () => releaseFields(pass, shared(kind), options?.except)),
    whoSet: (object, ...path) => whoSet(pass, object, path),
    latest: () => withDefaults(controller.root, withoutBuckets(pass.root.latest())),
    changed: () => pass.reads.changed(),
    event: (type, reason, message) => pass.reporter.event(type, reason, message),
    conceal: (value) => pass.reporter.redactor.conceal(value),
    redact: (text) => pass.reporter.redactor.text(text),
    remote: (kubeconfig) =>
      call(pass, 'remote()', async () => {
        declared(pass, pass.local, 'reads', Secret)
        return clusterContext(pass, await connectRemote(pass, kubeconfig))
      }),
    as: (serviceAccount) => {
      const { namespace, name } = pass.root.resolve(ServiceAccount, serviceAccount)
      const user = `system:serviceaccount:${namespace}:${name}`
      return clusterView(pass, pass.handleOn(runtime.clusters.impersonating(user, (release) => pass.onEnd(release))))
    },
  }
  return Object.defineProperty(context, 'signal', lazySignal) as typeof context & Pick<PassContext, 'signal'>
}

function clusterView(pass: Pass, cluster: ClusterHandle): ClusterView {
  const may = (access: keyof Access, kind: Kind): Kind => declared(pass, cluster, access, kind)
  const beforeWrite = (): void => {
    const refusal = pass.invocation.calls.refusal('a write of the client')
    if (refusal) throw refusal
  }
  return {
    client: cluster.client.with({ beforeWrite }),
    get: (kind, ref) =>
      call(pass, named('get', kind, ref), () =>
        forAuthor(pass, cluster, kind, get(pass, cluster, may('reads', kind), ref)),
      ),
    list: (kind, options) =>
      call(pass, named('list', kind), () =>
        forAuthor(pass, cluster, kind, list(pass, cluster, may('reads', kind), options)),
      ),
    serves: (kind) => call(pass, named('serves', kind), () => serves(pass, cluster, may('reads', kind))),
    kindOf: (apiVersion, kind) => call(pass, `kindOf(${kind})`, () => kindOf(pass, cluster, apiVersion, kind)),
    patch: (kind, target, changes, options) =>
      call(pass, named('patch', kind, target), () =>
        patch(pass, cluster, may('patches', kind), target, changes, options),
      ),
    delete: (kind, target, options) =>
      call(pass, named('delete', kind, target), () => remove(pass, cluster, may('deletes', kind), target, options)),
  }
}

function clusterContext(pass: Pass, cluster: ClusterHandle): ClusterContext {
  const owned = (kind: Kind): Kind => declared(pass, cluster, 'owns', kind)
  return {
    apply: (kind, ref, draft, options) =>
      call(pass, named('apply', kind, ref), () =>
        forAuthor(pass, cluster, kind, apply(pass, cluster, owned(kind), ref, draft, options)),
      ),
    ...clusterView(pass, cluster),
    create: (kind, draft, options) =>
      call(pass, named('create', kind), () =>
        forAuthor(pass, cluster, kind, create(pass, cluster, owned(kind), draft, options)),
      ),
    children: (kind) =>
      call(pass, named('children', kind), () => forAuthor(pass, cluster, kind, childrenOf(pass, cluster, owned(kind)))),
    keep: (kind, ref) => {
      // Thrown from a timer, the refusal would end the process. Asking for it fails the object all the same.
      pass.invocation.calls.refusal(named('keep', kind, ref))
      pass.kept.keep(cluster, owned(kind), keyOf(pass.root.resolve(kind, ref)))
    },
  }
}

function podVerbs(pass: Pass): PodVerbs {
  const { controller, local } = pass
  const onPod = <T>(verb: keyof PodVerbs, pod: Target, work: (address: Address) => Promise<T>): Promise<T> =>
    call(pass, named(verb, Pod, pod), () => {
      if (controller.pods?.includes(verb)) return work(podAddress(pass, pod))
      throw new TypeError(`Controller ${controller.name} uses ${verb} without listing it in pods`)
    })
  return {
    exec: (pod, command, options) => onPod('exec', pod, (address) => local.client.exec(address, command, options)),
    logs: (pod, options) => onPod('logs', pod, (address) => local.client.logs(address, options)),
    portForward: (pod, port, use, options) =>
      onPod('portForward', pod, (address) => local.client.portForward(address, port, use, options)),
    evict: (pod, options) => onPod('evict', pod, () => evict(pass, pod, options)),
  }
}

/** Every verb that returns a promise goes through here, so that the pass waits for it and notices if it comes too late. */
function call<T>(pass: Pass, name: string, verb: () => Promise<T>): Promise<T> {
  return pass.aborter.aborted ? Promise.reject(pass.aborter.reason) : pass.invocation.calls.make(name, verb)
}

function named(verb: string, kind: Kind | undefined, target?: Target): string {
  const name = typeof target === 'string' ? target : (fieldAt(target, 'metadata', 'name') ?? fieldAt(target, 'name'))
  return `${verb}(${kind?.kind}${name ? `, ${name}` : ''})`
}

/** What a verb found, as the author gets it. */
async function forAuthor<Found extends KubeObject | KubeObject[] | undefined>(
  pass: Pass,
  cluster: ClusterHandle,
  kind: Kind,
  finding: Promise<Found>,
): Promise<Found> {
  const found = await noteStatusExpectations(pass, cluster, kind, finding)
  // A declaration may have the cache trim the kind, and a trimmed spec gets no defaults.
  const cached = pass.controller.reads.find((each) => kindId(each) === kindId(kind)) ?? kind
  if (!hasTypedSpec(kind) || cached.watch?.metadataOnly || cached.watch?.transform) return found
  return (Array.isArray(found) ? found.map((each) => withDefaults(kind, each)) : withDefaults(kind, found)) as Found
}

/** The types say the same, but a widened list or plain JavaScript gets past them. Declarations cover this cluster only. */
function declared({ controller }: Pass, cluster: ClusterHandle, access: keyof Access, kind: Kind): Kind {
  if (!kind?.plural) throw new TypeError('The first argument must be a Kind, such as ConfigMap from trimtab/kinds')
  const same = (each: Kind): boolean => kindId(each) === kindId(kind)
  const allowed = controller[access].some(same) || (access !== 'patches' && controller.owns.some(same))
  const anyKind = access === 'owns' ? controller.anyKind === true : controller.anyKind
  if (allowed || anyKind || cluster.kubeconfig) return kind
  throw new TypeError(
    `Controller ${controller.name} uses ${kind.kind} (${kind.apiVersion}) without listing it in ${access}`,
  )
}
