import type { IncomingMessage } from 'node:http'
import { isIPv4 } from 'node:net'
import { messageOf } from '../../base/errors.js'
import { type Endpoint, hostnameOf, listen } from '../endpoints/endpoints.js'
import type { Refusal } from './api.js'
import { RefusalError } from './query.js'

export interface Reply {
  readonly type: string
  readonly body: string | Buffer
  readonly headers?: Readonly<Record<string, string>>
}

export type DebugRoutes = Readonly<Record<string, (query: URLSearchParams) => Reply | Promise<Reply>>>

const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  'img-src data:',
  'font-src data:',
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
]

const safeHeaders = {
  'content-security-policy': policy.join('; '),
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
}

export function json(value: unknown): Reply {
  return { type: 'application/json; charset=utf-8', body: JSON.stringify(value) }
}

/**
 * Serves routes that only read. There is no sign-in: whoever can reach the address may ask. Most operators run for months
 * with nobody looking, so the routes are loaded when someone does.
 */
export function serveDebug(
  address: string,
  allowedHosts: readonly string[],
  loadRoutes: () => Promise<DebugRoutes>,
): Promise<Endpoint> {
  const allowed = new Set(allowedHosts.map(hostnameOf))
  let loading: Promise<DebugRoutes> | undefined
  const routes = (): Promise<DebugRoutes> => {
    loading ??= loadRoutes().catch((error: unknown) => {
      loading = undefined
      throw error
    })
    return loading
  }
  return listen(address, async (request, response) => {
    const [status, { type, body, headers }] = await answer(request, allowed, routes).then(
      (reply): [number, Reply] => [200, reply],
      (error: unknown): [number, Reply] => [
        error instanceof RefusalError ? error.status : 500,
        json({ error: messageOf(error) } satisfies Refusal),
      ],
    )
    response.writeHead(status, { ...safeHeaders, allow: 'GET, HEAD', 'content-type': type, ...headers }).end(body)
  })
}

async function answer(
  request: IncomingMessage,
  allowed: ReadonlySet<string>,
  loadRoutes: () => Promise<DebugRoutes>,
): Promise<Reply> {
  // A web site can point a name of its own at loopback, and its scripts could then read the answers.
  const host = hostnameOf(request.headers.host ?? '')
  if (!host || !(isLoopback(host) || allowed.has(host))) {
    throw new RefusalError(403, 'This Host is not a loopback name. Allow it with --debug-allowed-hosts')
  }
  if (request.method !== 'GET' && request.method !== 'HEAD') throw new RefusalError(405, 'The debug address only reads')
  const [path = '', ...query] = (request.url ?? '').split('?')
  const routes = await loadRoutes()
  const route = Object.hasOwn(routes, path) ? routes[path] : undefined
  if (!route) throw new RefusalError(404, 'There is no such route')
  return route(new URLSearchParams(query.join('?')))
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '[::1]' || (isIPv4(host) && host.startsWith('127.'))
}
