import { readFileSync } from 'node:fs'
import { resolve, sep } from 'node:path'
import { fieldAt } from '../kinds/object.js'
import { type Connection, type ExecPlugin, execExtension, type Impersonation } from './connection.js'
import { ConfigError, messageOf } from './errors.js'

/** A named context, cluster or user. Without a `directory` it is untrusted, and may name no path and no program. */
export interface Entry {
  readonly title: string
  readonly fields: Readonly<Record<string, unknown>>
  readonly directory?: string | undefined
}

export function resolveEntries(context: Entry, cluster: Entry, user: Entry): Connection {
  const ca = pem(cluster, 'certificate-authority')
  const insecureSkipTlsVerify = cluster.fields['insecure-skip-tls-verify'] === true
  if (ca && insecureSkipTlsVerify) {
    throw new ConfigError(`${cluster.title} sets both a certificate authority and insecure-skip-tls-verify`)
  }
  if (user.fields['auth-provider']) {
    throw new ConfigError(`${user.title} uses an auth-provider, which is not supported: use an exec plugin`)
  }
  const cert = pem(user, 'client-certificate')
  const key = pem(user, 'client-key')
  if (cert && !key) throw new ConfigError(`${user.title} has a client certificate but no client key`)
  const username = text(user, 'username')
  return {
    server: serverOf(cluster, Boolean(ca || cert || insecureSkipTlsVerify)),
    namespace: text(context, 'namespace'),
    ca,
    insecureSkipTlsVerify,
    tlsServerName: text(cluster, 'tls-server-name'),
    proxyUrl: text(cluster, 'proxy-url'),
    disableCompression: cluster.fields['disable-compression'] === true,
    cert,
    key,
    token: text(user, 'token'),
    tokenFile: path(user, 'tokenFile'),
    basic: username ? { username, password: text(user, 'password') ?? '' } : undefined,
    exec: execOf(user, cluster),
    impersonate: impersonationOf(user),
  }
}

function serverOf(cluster: Entry, secure: boolean): string {
  const server = text(cluster, 'server')
  if (!server) throw new ConfigError(`${cluster.title} names no server`)
  const url = server.includes('://') ? server : `${secure ? 'https' : 'http'}://${server}`
  if (!/^https?:/.test(url) || !URL.canParse(url)) throw new ConfigError(`${cluster.title}: server is not an HTTP URL`)
  return url
}

function execOf(user: Entry, cluster: Entry): ExecPlugin | undefined {
  const { exec } = user.fields
  if (!exec) return undefined
  if (!user.directory) throw new ConfigError(`${user.title} uses an exec plugin, which is refused in this kubeconfig`)
  const command = fieldAt(exec, 'command')
  if (typeof command !== 'string' || typeof fieldAt(exec, 'apiVersion') !== 'string') {
    throw new ConfigError(`${user.title}: exec needs a command and an apiVersion`)
  }
  const extensions: unknown[] = Array.isArray(cluster.fields.extensions) ? cluster.fields.extensions : []
  return {
    ...(exec as ExecPlugin),
    command: command.includes(sep) ? resolve(user.directory, command) : command,
    clusterConfig: fieldAt(
      extensions.find((each) => fieldAt(each, 'name') === execExtension),
      'extension',
    ),
  }
}

function impersonationOf(user: Entry): Impersonation | undefined {
  const name = text(user, 'as')
  const groups = (user.fields['as-groups'] ?? undefined) as Impersonation['groups']
  const extra = (user.fields['as-user-extra'] ?? undefined) as Impersonation['extra']
  const uid = text(user, 'as-uid')
  if (name) return { user: name, uid, groups, extra }
  // Going on would act with the full rights of the real user.
  if (uid || groups?.length) throw new ConfigError(`${user.title} impersonates groups or a uid, but no user (as)`)
  return undefined
}

function text({ title, fields }: Entry, field: string): string | undefined {
  const value = fields[field] ?? ''
  if (typeof value !== 'string') throw new ConfigError(`${title}: ${field} must be a string`)
  return value || undefined
}

function path(entry: Entry, field: string): string | undefined {
  const value = text(entry, field)
  if (!value) return undefined
  if (!entry.directory)
    throw new ConfigError(`${entry.title}: ${field} names a file, which is refused in this kubeconfig`)
  return resolve(entry.directory, value)
}

function pem(entry: Entry, field: string): string | undefined {
  const file = path(entry, field)
  const data = text(entry, `${field}-data`)
  if (file && data) throw new ConfigError(`${entry.title} sets both ${field} and ${field}-data`)
  if (data) return Buffer.from(data, 'base64').toString()
  try {
    return file && readFileSync(file, 'utf8')
  } catch (cause) {
    throw new ConfigError(`${entry.title}: cannot read ${field}: ${messageOf(cause)}`, { cause })
  }
}
