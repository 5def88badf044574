import type { IncomingHttpHeaders } from 'node:http'
import type { Kind } from '../../kinds/kind.js'

/** As RBAC names them. A server-side apply is a `patch`. */
export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'deletecollection'

export const writeVerbs: readonly Verb[] = ['create', 'update', 'patch', 'delete', 'deletecollection']

/** One request that reached the proxy. A part that it does not have is the empty string. */
export interface ProxiedRequest {
  readonly verb: Verb
  readonly path: string
  readonly query: Readonly<Record<string, string>>
  readonly group: string
  /** The plural. Empty for discovery and the like. */
  readonly resource: string
  readonly subresource: string
  readonly namespace: string
  /** From the path, or from a field selector on `metadata.name`. */
  readonly name: string
  readonly accept: string
  readonly body: string
  /** When it arrived, on the clock of `performance.now()`. */
  readonly time: number
  /** The status that the caller was sent, once it has been. */
  readonly code: number | undefined
}

/** Which requests. What is left out does not narrow. */
export interface RequestMatch {
  readonly verb?: Verb | readonly Verb[] | undefined
  /** A Kind, or a plural such as `leases`. */
  readonly resource?: Kind | string | undefined
  readonly subresource?: string | undefined
  readonly namespace?: string | undefined
  readonly name?: string | undefined
  readonly where?: ((request: ProxiedRequest) => boolean) | undefined
}

export function matches(request: ProxiedRequest, match: RequestMatch): boolean {
  const { verb, resource, where } = match
  return (
    (verb === undefined || [verb].flat().includes(request.verb)) &&
    (resource === undefined || isAbout(request, resource)) &&
    (['subresource', 'namespace', 'name'] as const).every((part) => (match[part] ?? request[part]) === request[part]) &&
    (where?.(request) ?? true)
  )
}

function isAbout({ group, resource }: ProxiedRequest, wanted: Kind | string): boolean {
  if (typeof wanted === 'string') return resource === wanted
  return resource === wanted.plural && group === (wanted.apiVersion.split('/').at(-2) ?? '')
}

/** Reads a request as the API server does when it authorises one. */
export function describeRequest(
  method: string,
  url: string,
  headers: IncomingHttpHeaders,
  body: Buffer,
): ProxiedRequest {
  const [, path = '', search = ''] = /^([^?]*)\??(.*)$/s.exec(url) ?? []
  const query = Object.fromEntries(new URLSearchParams(search))
  const [, group = '', rest = ''] = /^\/(?:api|apis\/([^/]+))\/[^/]+\/(.+)$/.exec(path) ?? []
  const parts = rest.split('/').map(decodeURIComponent)
  const inNamespace = parts[0] === 'namespaces' && parts.length > 2 && !['status', 'finalize'].includes(parts[2] ?? '')
  const [resource = '', name = '', subresource = ''] = inNamespace ? parts.slice(2) : parts
  const collection = resource !== '' && name === ''
  const verbs: Record<string, Verb> = {
    GET: collection ? (['true', '1'].includes(query.watch ?? '') ? 'watch' : 'list') : 'get',
    POST: 'create',
    PUT: 'update',
    PATCH: 'patch',
    DELETE: collection ? 'deletecollection' : 'delete',
  }
  return {
    verb: verbs[method] ?? 'get',
    path,
    query,
    group,
    resource,
    subresource,
    namespace: (inNamespace && parts[1]) || '',
    name: name || (/(?:^|,)metadata\.name==?([^,]+)/.exec(query.fieldSelector ?? '')?.[1] ?? ''),
    accept: headers.accept ?? '',
    body: body.toString(),
    time: performance.now(),
    code: undefined,
  }
}
