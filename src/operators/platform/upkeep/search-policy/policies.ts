import { fieldAt, isRecord } from '../../../../kinds/index.js'
import type { Api, Page } from './api.js'
import { type Collection, equivalent, type Stored } from './collection.js'
import type { SearchPolicy } from './kind.js'

type Policy = SearchPolicy['spec']['policies'][number]

interface Revision {
  readonly _seq_no: number
  readonly _primary_term: number
}

interface Listed extends Revision {
  readonly _id: string
  readonly policy: Readonly<Record<string, unknown>>
}

const ism = '/_plugins/_ism'
/** Index names are up to 255 bytes, and a request line up to 4 kB. */
const namesPerRequest = 10

/**
 * ISM policies, marked by their description. An index keeps the revision that it was given, so each new one is handed
 * to the existing indexes. `attached` notes that this is done; until it is stored, a later pass does it again.
 */
export function policies(api: Api, marker: string, attached: Map<string, string>): Collection<Policy, Stored & Listed> {
  const pathOf = (name: string): string => `${ism}/policies/${encodeURIComponent(name)}`
  return {
    noun: 'policy',
    async list() {
      const listed = await api.readAll(async (from, size) => {
        const answer = await api.read<{ policies: Listed[]; total_policies?: number }>(
          `${ism}/policies?from=${from}&size=${size}`,
        )
        return { items: answer?.policies, total: answer?.total_policies }
      })
      return listed.map((each) => ({ ...each, name: each._id, own: each.policy.description === marker }))
    },
    async ensure(wanted, live) {
      const policy = { description: marker, ...behaviourOf(wanted) }
      const lock = live ? `?if_seq_no=${live._seq_no}&if_primary_term=${live._primary_term}` : ''
      const current =
        live && matches(wanted, live) ? live : await api.write<Revision>('PUT', pathOf(wanted.name) + lock, { policy })
      const revision = current && `${current._primary_term}/${current._seq_no}`
      if (!revision || (live && attached.get(wanted.name) === revision)) return
      await attach(api, wanted)
      attached.set(wanted.name, revision)
    },
    async remove({ name }) {
      // An index would otherwise go on by its own copy of the policy, up to its deletion.
      await assign(api, 'remove', await holdersOf(api, name))
      await api.write('DELETE', pathOf(name))
      attached.delete(name)
    },
  }
}

function behaviourOf({ indexPatterns, priority, rollover, deleteAfter }: Policy): object {
  const retry = { count: 3, backoff: 'exponential', delay: '10m' }
  const limits = rollover && {
    min_index_age: rollover.minIndexAge,
    min_size: rollover.minSize,
    min_primary_shard_size: rollover.minPrimaryShardSize,
    min_doc_count: rollover.minDocCount,
  }
  const conditions = { min_index_age: deleteAfter.minIndexAge, min_rollover_age: deleteAfter.minRolloverAge }
  return {
    default_state: 'hot',
    states: [
      {
        name: 'hot',
        actions: limits ? [{ retry, rollover: limits }] : [],
        transitions: [{ state_name: 'delete', conditions }],
      },
      { name: 'delete', actions: [{ retry, delete: {} }], transitions: [] },
    ],
    ism_template: [{ index_patterns: indexPatterns, priority }],
  }
}

/** The server adds a time, and each optional switch as false. */
function matches(wanted: Policy, { policy: { default_state, states, ism_template } }: Listed): boolean {
  const added = (path: string, value: string): boolean => value === 'false' || path.endsWith('.last_updated_time')
  return equivalent(behaviourOf(wanted), { default_state, states, ism_template }, added)
}

/** An index under another policy is left alone. One that the patterns no longer cover is let go. */
async function attach(api: Api, { name, indexPatterns }: Policy): Promise<void> {
  const covered = new Map<string, unknown>()
  for (const pattern of indexPatterns) {
    const { items = [] } = await explain(api, `/${encodeURIComponent(pattern)}`)
    for (const entry of items) covered.set(...entry)
  }
  const under = (policy: string | undefined): string[] =>
    [...covered.keys()].filter((index) => covered.get(index) === policy)
  await assign(
    api,
    'remove',
    (await holdersOf(api, name)).filter((index) => !covered.has(index)),
  )
  await assign(api, 'change_policy', under(name), { policy_id: name })
  await assign(api, 'add', under(undefined), { policy_id: name })
}

async function holdersOf(api: Api, name: string): Promise<string[]> {
  const managed = await api.readAll((from, size) => explain(api, `?from=${from}&size=${size}`))
  return managed.filter(([, policy]) => policy === name).map(([index]) => index)
}

async function explain(api: Api, rest: string): Promise<Page<[index: string, policy: unknown]>> {
  const answer = await api.read<{ total_managed_indices?: number }>(`${ism}/explain${rest}`)
  const items = Object.entries(answer ?? {})
    .filter(([, state]) => isRecord(state))
    .map(([index, state]): [string, unknown] => [
      index,
      fieldAt(state, 'index.plugins.index_state_management.policy_id') ?? undefined,
    ])
  return { items, total: answer?.total_managed_indices }
}

async function assign(
  api: Api,
  verb: 'add' | 'change_policy' | 'remove',
  indexes: readonly string[],
  body?: object,
): Promise<void> {
  for (let start = 0; start < indexes.length; start += namesPerRequest) {
    const names = indexes.slice(start, start + namesPerRequest).map(encodeURIComponent)
    const answer = await api.write<{ failed_indices?: { index_name: string; reason: string }[] }>(
      'POST',
      `${ism}/${verb}/${names}`,
      body,
    )
    const [failure] = answer?.failed_indices ?? []
    if (failure) throw new Error(`ISM ${verb} failed on index ${failure.index_name}: ${failure.reason}`)
  }
}
