import type { Status } from 'kubernetes-types/meta/v1.js'
import { merged } from '../base/json.js'
import { Pod } from '../kinds/built-in.js'
import type { Kind } from '../kinds/kind.js'
import { type Address, type Draft, type KubeObject, keyOf } from '../kinds/object.js'
import type { Selection } from '../kinds/selector.js'
import { type ApplyCall, applyWhole } from './apply/apply.js'
import { lineSplitter } from './codec/line-splitter.js'
import { resourcePath, selectionQuery, withQuery } from './codec/paths.js'
import { deleteBody, deletedUid, json, metadataAs, parse, patchTypes, serialise, typed } from './codec/wire-format.js'
import { type Connection, impersonationHeaders } from './config/connection.js'
import { type KubeconfigOptions, loadConnection } from './config/kubeconfig.js'
import { Discovery } from './discovery/discovery.js'
import { ApiError, isNotFound } from './errors.js'
import { type Convert, type PageRequest, pagesOf } from './pages.js'
import type * as requests from './requests.js'
import { type NestedScope, nested, within } from './scope.js'
import type { OpenStream } from './streams/channels.js'
import { evict } from './streams/evict.js'
import { exec } from './streams/exec.js'
import type * as pods from './streams/options.js'
import { portForward } from './streams/port-forward.js'
import { type Request, Requester, type RequesterOptions } from './transport/requester.js'
import { applyType, attemptOf, type Ending, effectOf, type Manner, type WriteRequest } from './writes.js'

/** Which cluster `connect` talks to, and how. */
export interface ConnectOptions extends KubeconfigOptions, RequesterOptions {
  /** Used in place of a kubeconfig. */
  readonly connection?: Connection | undefined
}

/**
 * Makes a client from a kubeconfig, found as kubectl finds it, or else from a Pod's service account. It sends no
 * request yet, and rejects with a `ConfigError` if the configuration cannot be used.
 *
 * @example
 * ```ts
 * import { connect } from 'trimtab/client'
 * import { ConfigMap } from 'trimtab/kinds'
 *
 * const client = await connect({ context: 'staging' })
 * await client.apply(ConfigMap, { namespace: 'shop', name: 'settings' }, { data: { colour: 'blue' } })
 * ```
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const connection = options.connection ?? (await loadConnection(options))
  return new Client(connection, new Requester(connection, options))
}

/** Talks to one API server, without a cache. Objects are plain JSON as the server sent them. */
export class Client {
  /** The server's address, and the credentials in use. */
  readonly connection: Connection
  /** Tells which kinds the server serves. */
  readonly discovery: Discovery
  readonly #requester: Requester
  readonly #scope: NestedScope

  /** @internal */
  constructor(connection: Connection, requester: Requester, scope: NestedScope = { signals: [] }, parent?: Client) {
    this.connection = connection
    this.discovery = new Discovery(parent?.discovery ?? ((path) => this.request({ path })), scope)
    this.#requester = requester
    this.#scope = scope
  }

  /** The namespace of a name that is given without one. */
  get namespace(): string {
    return this.#scope.namespace ?? this.connection.namespace ?? 'default'
  }

  /** @internal How long a request may stay silent, and whether pings notice a silent connection apart from that. */
  get liveness(): { readonly silenceMs: number; readonly pings: boolean } {
    return { silenceMs: this.#requester.silenceMs, pings: this.#requester.transport.multiplexed }
  }

  /** A view of this client with more settings. It shares the connections. */
  with(scope: requests.ClientScope): Client {
    const connection = scope.impersonate ? { ...this.connection, impersonate: scope.impersonate } : this.connection
    return new Client(connection, this.#requester, nested(this.#scope, scope), this)
  }

  /** Throws if the object is not there. */
  get<T extends KubeObject>(kind: Kind<T>, ref: requests.Ref, options: requests.ReadOptions = {}): Promise<T> {
    const path = resourcePath(kind, { ...this.#address(ref), subresource: options.subresource })
    return this.request({ path, signal: options.signal })
  }

  /** Undefined only if the kind is served and the object is not there. */
  async find<T extends KubeObject>(
    kind: Kind<T>,
    ref: requests.Ref,
    options?: requests.ReadOptions,
  ): Promise<T | undefined> {
    try {
      return await this.get(kind, ref, options)
    } catch (error) {
      if (isNotFound(error)) return undefined
      throw error
    }
  }

  /** Without a namespace, lists in all of them. */
  async list<T extends KubeObject>(kind: Kind<T>, options: requests.ListOptions = {}): Promise<T[]> {
    const objects: T[] = []
    for await (const { items } of this.pages(kind, options)) objects.push(...items)
    return objects
  }

  /** The pages of one consistent snapshot. */
  pages<T extends KubeObject>(kind: Kind<T>, options: requests.ListOptions = {}): AsyncGenerator<requests.Page<T>> {
    return this.convertedPages(kind, options, (item) => item)
  }

  /** @internal */
  convertedPages<T extends KubeObject>(
    kind: Kind<T>,
    options: requests.ListOptions,
    convert: Convert<T>,
  ): AsyncGenerator<requests.Page<T>> {
    const { namespace, metadataOnly, pageSize = 500, skipManagedFields, maxAttempts } = options
    const request: PageRequest = (token, cancelled, open) => {
      const query = { ...selectionQuery(options), limit: pageSize, continue: token }
      const path = withQuery(resourcePath(kind, { namespace }), query)
      const headers = this.#headers(metadataOnly ? metadataAs('PartialObjectMetadataList') : json)
      return within(nested(this.#scope, { signal: cancelled }), options.signal, (signal) =>
        this.#send({ method: 'GET', path, headers, signal, maxAttempts }, (sent) => this.#requester.read(sent, open)),
      )
    }
    return pagesOf<T>(request, { skipManagedFields, convert: (item, previous) => convert(typed(kind, item), previous) })
  }

  /** One watch request. It resolves when the server ends it, and rejects on a fault or an ERROR event. */
  watch<T extends KubeObject>(
    kind: Kind<T>,
    request: requests.WatchRequest,
    onEvent: (event: requests.WatchEvent<T>) => void,
  ): Promise<void> {
    const { namespace, resourceVersion, metadataOnly, silenceMs, longLived } = request
    const query = {
      ...selectionQuery(request),
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
    }
    const path = withQuery(resourcePath(kind, { namespace }), query)
    const headers = this.#headers(metadataOnly ? metadataAs('PartialObjectMetadata') : json)
    const open = (): ((chunk: Buffer) => void) => {
      request.onOpen?.()
      return lineSplitter((line) => {
        const event = parse<requests.WatchEvent<T> | { type: 'ERROR'; object: Status }>(line)
        if (event.type === 'ERROR') throw new ApiError(event.object)
        onEvent({ type: event.type, object: typed(kind, event.object) })
      })
    }
    return within(this.#scope, request.signal, (signal) =>
      this.#requester.stream({ method: 'GET', path, headers, signal, watch: { silenceMs, longLived } }, open),
    )
  }

  /** Creates an object, and resolves with it as stored. If the name is taken, `isConflict` holds for the error. */
  create<T extends KubeObject>(kind: Kind<T>, draft: Draft<T>, options: requests.WriteOptions = {}): Promise<T> {
    const target = { namespace: draft.metadata?.namespace ?? this.namespace }
    return this.#write(kind, { method: 'POST', target, body: typed(kind, draft) }, options)
  }

  /** Replaces the whole object, provided that it still has this resourceVersion. */
  update<T extends KubeObject>(kind: Kind<T>, object: T, options: requests.WriteOptions = {}): Promise<T> {
    return this.#write(kind, { method: 'PUT', target: this.#address(object.metadata), body: object }, options)
  }

  /** Server-side apply. A map that is emptied stays a map, and defaults that the draft rules out are removed. */
  apply<T extends KubeObject>(
    kind: Kind<T>,
    ref: requests.Ref,
    draft: Draft<T> | Partial<Omit<T, keyof KubeObject>>,
    options: requests.ApplyOptions = {},
  ): Promise<T> {
    const { metadata } = draft as Draft<KubeObject>
    const target = this.#address(ref, metadata?.namespace)
    const namespace = kind.namespaced ? target.namespace : undefined
    const { force = true, subresource, signal } = options
    // The server refuses an apply's unknown fields in any case. Validation would only parse the body a second time.
    const query = { force, fieldValidation: options.fieldValidation ?? 'Ignore' }
    const call: ApplyCall<T> = {
      fieldManager: this.#fieldManager(options),
      subresource,
      force,
      dryRun: Boolean(options.dryRun || this.#scope.dryRun),
      apply: (body) => this.#write(kind, { method: 'PATCH', target, query, contentType: applyType, body }, options),
      patch: (operations, dryRun) => this.patch(kind, target, operations, { ...options, dryRun }),
      get: () => this.get(kind, target, { signal }),
    }
    const identity = {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata: merged(metadata, { name: target.name, namespace }),
    }
    return applyWhole(call, merged(draft, identity))
  }

  /**
   * Changes part of an existing object. An array is a JSON patch and an object a merge patch, unless `type` is given.
   */
  patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: requests.Ref,
    patch: object,
    options: requests.PatchOptions = {},
  ): Promise<T> {
    const contentType = patchTypes[options.type ?? (Array.isArray(patch) ? 'json' : 'merge')]
    return this.#write(kind, { method: 'PATCH', target: this.#address(ref), body: patch, contentType }, options)
  }

  /** Resolves to true if the object is gone or never was, and to false if it is still terminating. */
  async delete(kind: Kind, ref: requests.Ref, options: requests.DeleteOptions = {}): Promise<boolean> {
    const request = { method: 'DELETE', target: this.#address(ref), body: deleteBody(options) }
    try {
      return deletedUid(await this.#write(kind, request, options), 'DELETE') !== undefined
    } catch (error) {
      if (isNotFound(error)) return true
      throw error
    }
  }

  /** Deletes all that match, in one namespace. Caches learn of it by watch only. */
  async deleteAll(kind: Kind, selection: Selection, options: requests.DeleteOptions = {}): Promise<void> {
    const target = { namespace: selection.namespace ?? this.namespace }
    const request = { method: 'DELETE', target, query: selectionQuery(selection), body: deleteBody(options) }
    await this.#write(kind, request, options)
  }

  /** Runs a program in a container, without a shell, and waits for its end. It throws in a dry run unless `readOnly`. */
  async exec(pod: requests.Ref, command: readonly string[], options: pods.ExecOptions = {}): Promise<pods.ExecResult> {
    const address = this.#address(pod)
    const open = this.#streams(address, 'exec', options)
    return within(this.#scope, options.signal, (signal) => exec(open, keyOf(address), command, { ...options, signal }))
  }

  /** A container's log as it is now. */
  async logs(pod: requests.Ref, options: pods.PodLogOptions = {}): Promise<string> {
    const { container, previous, tailLines, sinceSeconds, limitBytes, timestamps, signal } = options
    const path = resourcePath(Pod, { ...this.#address(pod), subresource: 'log' })
    return this.text({ path, query: { container, previous, tailLines, sinceSeconds, limitBytes, timestamps }, signal })
  }

  /** Makes a Pod's port reachable on loopback while `use` runs. It throws in a dry run unless `readOnly`. */
  async portForward<T>(
    pod: requests.Ref,
    port: number,
    use: (local: pods.ForwardedPort) => T | Promise<T>,
    options: pods.StreamOptions = {},
  ): Promise<T> {
    const address = this.#address(pod)
    const open = this.#streams(address, 'portforward', options)
    return within(this.#scope, options.signal, (signal) =>
      portForward({ open, pod: keyOf(address), port, signal }, use),
    )
  }

  /** Deletes a Pod unless a disruption budget refuses, which is a result and no error. */
  async evict(pod: requests.Ref, options: pods.EvictOptions = {}): Promise<pods.EvictResult> {
    const target = { ...this.#address(pod), subresource: 'eviction' }
    return evict((body) => this.#write(Pod, { method: 'POST', target, body }, options), target.name, options)
  }

  /** Any other JSON request. Guards and dry runs hold for it too. */
  async request<T = unknown>(request: requests.RawRequest): Promise<T> {
    return parse(await this.text(request))
  }

  /** As `request`, for an answer that is not JSON, such as a log. */
  text(request: requests.RawRequest): Promise<string> {
    return this.#text(request)
  }

  /** Ends all requests, of this client's views too. An idle client need not be closed. */
  close(): void {
    this.#requester.transport.close()
  }

  /** `onLeaving` is called as a write goes out, once the guards have let it. */
  #text(request: requests.RawRequest, onLeaving?: () => void): Promise<string> {
    const { method = 'GET', accept = `${json}, */*`, contentType = json, maxAttempts } = request
    const writing = method !== 'GET'
    const dryRun = writing ? this.#scope.dryRun : undefined
    dryRun?.(`${method} ${request.path}`)
    const path = withQuery(request.path, dryRun ? { ...request.query, dryRun: 'All' } : request.query)
    // For a delete, the server reads its options from the body and ignores the query.
    const content = dryRun && method === 'DELETE' ? { ...(request.body as object), dryRun: ['All'] } : request.body
    const body = content === undefined ? undefined : serialise(content)
    const headers = this.#headers(accept)
    if (body) headers['content-type'] = contentType
    const beforeSend = writing ? (): void => this.#guardWrite(onLeaving) : undefined
    return within(this.#scope, request.signal, (signal) =>
      this.#send({ method, path, headers, body, signal, beforeSend, maxAttempts }, (sent) =>
        this.#requester.text(sent),
      ),
    )
  }

  async #write<T extends KubeObject>(kind: Kind<T>, write: WriteRequest, options: requests.WriteOptions): Promise<T> {
    const { method, body, contentType } = write
    const { subresource, signal, dryRun } = options
    const fieldManager = this.#fieldManager(options)
    const path = resourcePath(kind, { subresource, ...write.target })
    const query =
      method === 'DELETE'
        ? write.query
        : { fieldManager, fieldValidation: options.fieldValidation, dryRun: dryRun ? 'All' : undefined, ...write.query }
    const manner = { subresource, fieldManager, dryRun: Boolean(dryRun || this.#scope.dryRun) }
    const sentAt = performance.now()
    let hasLeft = false
    let answer: T
    try {
      answer = parse<T>(await this.#text({ method, path, query, body, contentType, signal }, () => (hasLeft = true)))
    } catch (error) {
      this.#report(kind, write, manner, sentAt, { error, hasLeft })
      throw error
    }
    this.#report(kind, write, manner, sentAt, { answer })
    return answer
  }

  #report(kind: Kind, write: WriteRequest, manner: Manner, sentAt: number, ending: Ending): void {
    const { afterWrite, afterAttempt } = this.#scope
    const effect = afterWrite && !manner.dryRun ? effectOf(kind, write, manner, sentAt, ending) : undefined
    if (effect) afterWrite?.(effect)
    afterAttempt?.(attemptOf(kind, write, manner, ending))
  }

  /** The server has no dry run for a stream, and an invented answer would pass for evidence. So it is refused. */
  #streams(pod: Address, subresource: string, { readOnly }: pods.StreamOptions): OpenStream {
    const path = resourcePath(Pod, { ...pod, subresource })
    if (this.#scope.dryRun && !readOnly) {
      this.#scope.dryRun(`CONNECT ${path}`)
      throw new Error(`A dry run makes no ${subresource} into Pod ${keyOf(pod)}. If it changes nothing, pass readOnly`)
    }
    const beforeSend = readOnly ? undefined : (): void => this.#guardWrite()
    const headers = this.#headers(`${json}, */*`)
    return (query, protocols, signal) =>
      this.#send({ method: 'GET', path: `${path}?${query}`, headers, signal, beforeSend }, (sent) =>
        this.#requester.webSocket({ ...sent, protocols }),
      )
  }

  #send<T>(request: Request, send: (request: Request) => Promise<T>): Promise<T> {
    const { aroundRequest } = this.#scope
    if (!aroundRequest) return send(request)
    const { method, path, headers } = request
    return aroundRequest({ method, path, server: this.connection.server }, (added) =>
      send({ ...request, headers: { ...headers, ...added } }),
    )
  }

  #fieldManager({ fieldManager }: requests.WriteOptions): string {
    return fieldManager ?? this.#scope.fieldManager ?? 'trimtab'
  }

  #guardWrite(onLeaving?: () => void): void {
    const { fence, subject, beforeWrite } = this.#scope
    fence?.(subject)
    beforeWrite?.()
    onLeaving?.()
  }

  #address(ref: requests.Ref, fallback?: string): Address {
    const { name, namespace }: Address = typeof ref === 'string' ? { name: ref } : ref
    if (typeof name !== 'string') throw new TypeError(`A name is needed, but got ${name}`)
    return { name, namespace: namespace ?? fallback ?? this.namespace }
  }

  #headers(accept: string): Record<string, string | string[] | number | undefined> {
    const { impersonate } = this.connection
    return impersonate ? { accept, ...impersonationHeaders(impersonate) } : { accept }
  }
}
