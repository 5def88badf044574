import { randomBytes, randomUUID } from 'node:crypto'
import { GraphQLError } from 'graphql'
import { type ErrorName, errorCodes } from '../director/errors.js'

export interface StoredRuntime {
  readonly id: string
  readonly name: string
  /** The tenant that owns it. That tenant's parent has access too. */
  readonly owner: string
  readonly labels: Record<string, unknown>
  readonly metadata: { readonly creationTimestamp: string }
  status: { readonly condition: 'INITIAL' | 'CONNECTED'; readonly timestamp: string }
  readonly tokens: { readonly token: string; readonly expiresAt: string; used: boolean }[]
}

interface RegisterInput {
  readonly name: string
  readonly labels?: Readonly<Record<string, unknown>>
}

interface LabelInput {
  readonly runtimeID: string
  readonly key: string
  readonly value: unknown
}

interface PageRequest {
  readonly filter?: readonly { readonly key: string; readonly query?: string }[]
  readonly first: number
  readonly after?: string
}

export function refusal(name: ErrorName, message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { error_code: errorCodes[name], error: name } })
}

/** What the stand-in Director knows. The methods that take a tenant resolve the schema's fields of the same name. */
export class Registry {
  /** Each global account maps to undefined, and each subaccount to its global account. */
  readonly tenants = new Map<string, string | undefined>()
  readonly stored = new Map<string, StoredRuntime>()
  connectorUrl = 'https://connector.kyma.cloud.sap/connector/graphql'
  tokenLifetimeMs = 3_600_000

  runtime({ id }: { readonly id: string }, tenant: string): StoredRuntime | undefined {
    const runtime = this.stored.get(id)
    return runtime && this.#reaches(tenant, runtime.owner) ? runtime : undefined
  }

  runtimes({ filter = [], first, after }: PageRequest, tenant: string): object {
    if (first < 1 || first > 200) throw refusal('InvalidData', 'A page holds 1 to 200 runtimes')
    const tests = filter.map(({ key, query }) => labelTest(key, query))
    const all = [...this.stored.values()]
      .filter(({ owner, labels }) => this.#reaches(tenant, owner) && tests.every((test) => test(labels)))
      .sort((a, b) => (a.name < b.name ? -1 : 1))
    const start = after ? Number(atob(after)) : 0
    const hasNextPage = start + first < all.length
    const endCursor = hasNextPage ? btoa(String(start + first)) : ''
    const pageInfo = { startCursor: after ?? '', endCursor, hasNextPage }
    return { data: all.slice(start, start + first), pageInfo, totalCount: all.length }
  }

  registerRuntime({ in: { name, labels = {} } }: { readonly in: RegisterInput }, tenant: string): StoredRuntime {
    if (!/^[\w.-]{1,256}$/.test(name)) throw refusal('InvalidData', 'The name is not valid')
    for (const key of Object.keys(labels)) checkKey(key)
    const owner = String(labels.global_subaccount_id ?? tenant)
    if (!owner) throw refusal('InternalError', 'Internal Server Error')
    if (!this.tenants.has(owner)) this.tenants.set(owner, tenant)
    if (!this.#reaches(tenant, owner)) throw refusal('InvalidOperation', 'The subaccount is in another global account')
    const now = new Date().toISOString()
    const runtime: StoredRuntime = {
      id: randomUUID(),
      name,
      owner,
      labels: { ...labels, isNormalized: 'true' },
      metadata: { creationTimestamp: now },
      status: { condition: 'INITIAL', timestamp: now },
      tokens: [],
    }
    this.stored.set(runtime.id, runtime)
    return runtime
  }

  unregisterRuntime({ id }: { readonly id: string }, tenant: string): StoredRuntime {
    const runtime = this.#existing(id, tenant, 'NotFound')
    this.stored.delete(id)
    return runtime
  }

  setRuntimeLabel(label: LabelInput, tenant: string): object {
    checkKey(label.key)
    this.#existing(label.runtimeID, tenant, 'NotFound').labels[label.key] = label.value
    return label
  }

  requestOneTimeTokenForRuntime({ id }: { readonly id: string }, tenant: string): object {
    const expiresAt = new Date(Date.now() + this.tokenLifetimeMs).toISOString()
    const issued = { token: `${randomBytes(64).toString('base64url')}==`, expiresAt, used: false }
    this.#existing(id, tenant, 'InvalidOperation').tokens.push(issued)
    return { ...issued, connectorURL: this.connectorUrl }
  }

  /** What an agent does with its token. False if the token is unknown, spent or expired. */
  connect(token: string): boolean {
    for (const runtime of this.stored.values()) {
      const issued = runtime.tokens.find((each) => each.token === token)
      if (!issued || issued.used || Date.parse(issued.expiresAt) <= Date.now()) continue
      issued.used = true
      runtime.status = { condition: 'CONNECTED', timestamp: new Date().toISOString() }
      return true
    }
    return false
  }

  #reaches(tenant: string, owner: string): boolean {
    return owner === tenant || this.tenants.get(owner) === tenant
  }

  #existing(id: string, tenant: string, otherwise: ErrorName): StoredRuntime {
    const runtime = this.runtime({ id }, tenant)
    if (!runtime) throw refusal(otherwise, `There is no runtime ${id}`)
    return runtime
  }
}

function checkKey(key: string): void {
  if (!/^\w+$/.test(key) || key === 'scenarios') throw refusal('InvalidData', 'A label key is not valid')
}

/** A query is JSON text. It matches the whole value, or an entry of a list. */
function labelTest(key: string, query: string | undefined): (labels: StoredRuntime['labels']) => boolean {
  if (query === undefined) return (labels) => key in labels
  try {
    const wanted: unknown = JSON.parse(query)
    return (labels) => [labels[key]].flat().includes(wanted)
  } catch {
    throw refusal('InternalError', 'Internal Server Error')
  }
}
