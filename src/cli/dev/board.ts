import { Cache } from '../../cache/cache.js'
import type { Informer } from '../../cache/informer.js'
import type { Client } from '../../client/client.js'
import type { Operator } from '../../controller/operator.js'
import { type Kind, kindId } from '../../kinds/kind.js'
import { type KubeObject, keyOf } from '../../kinds/object.js'
import { assess } from '../../readiness/assess.js'
import type { Verdict } from '../../readiness/verdict.js'

export interface Row extends Verdict {
  readonly uid: string
  readonly title: string
  /** The lines of the tree that lead to it. */
  readonly branches: string
  readonly hasChildren: boolean
}

const frameMs = 50
const titleOf = ({ kind, metadata }: KubeObject): string => `${kind} ${keyOf(metadata)}`
const ownerOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.labels?.['trimtab.dev/owner-uid'] ?? metadata.ownerReferences?.[0]?.uid

/** Watches the applied objects, the operator's resources and their children, and lays them out by owner. */
export class Board {
  readonly #cache: Cache
  readonly #onRows: (rows: readonly Row[]) => void
  readonly #informers = new Map<string, Informer>()
  /** Kinds of which every object is shown. */
  readonly #whole = new Set<string>()
  readonly #statusless = new Set<string>()
  #expected: readonly KubeObject[] = []
  /** A child that was retained or handed over stays on the board when its owner goes. */
  #shown = new Set<string>()
  #frame: NodeJS.Timeout | undefined

  constructor(client: Client, onRows: (rows: readonly Row[]) => void) {
    this.#cache = new Cache(client, { report: () => {} })
    this.#onRows = onRows
  }

  get expectsNothing(): boolean {
    return this.#expected.length === 0
  }

  follow({ resources, controllers }: Operator, more: readonly Kind[] = []): void {
    for (const kind of [...resources, ...more]) this.#whole.add(kindId(kind))
    for (const kind of [...resources, ...more, ...controllers.flatMap(({ owns }) => owns)]) this.#watch(kind)
  }

  /** These objects decide the verdict. */
  async expect(objects: readonly KubeObject[]): Promise<void> {
    for (const object of objects) {
      const kind = await this.#cache.client.discovery.kindOf(object.apiVersion, object.kind)
      if (kind && !kind.subresources.includes('status')) this.#statusless.add(kindId(kind))
      if (kind) this.#watch(kind)
    }
    this.#expected = objects
    this.flush()
  }

  /** The expected objects that are not ready. */
  behind(): { readonly text: string; readonly failed: boolean }[] {
    return this.#expected.flatMap((expected) => {
      const live = this.#informers.get(kindId(expected))?.store.get(keyOf(expected.metadata))
      const { state, reason, message } = live ? this.#judge(live) : { state: 'absent', reason: 'NotFound', message: '' }
      return state === 'ready' ? [] : { text: `${titleOf(expected)}: ${message || reason}`, failed: state === 'failed' }
    })
  }

  flush(): void {
    clearTimeout(this.#frame)
    this.#frame = undefined
    const all = [...this.#informers.values()].flatMap(({ store }) => store.list())
    const children = new Map<string | undefined, KubeObject[]>()
    const expected = new Set(this.#expected.map(({ metadata }) => metadata.uid))
    const isSubject = (each: KubeObject): boolean => this.#whole.has(kindId(each)) || expected.has(each.metadata.uid)
    const subjects = new Set(all.filter(isSubject).map(({ metadata }) => metadata.uid))
    for (const object of all.sort((a, b) => (titleOf(a) < titleOf(b) ? -1 : 1))) {
      const owner = subjects.has(ownerOf(object) ?? '') ? ownerOf(object) : undefined
      if (owner || isSubject(object) || this.#shown.has(object.metadata.uid))
        children.set(owner, [...(children.get(owner) ?? []), object])
    }
    const rowsUnder = (owner: string | undefined, indent: string): Row[] =>
      (children.get(owner) ?? []).flatMap((object, index, { length }) => {
        const { uid } = object.metadata
        const [branch, below] = !owner ? ['', ''] : index === length - 1 ? ['└─ ', '   '] : ['├─ ', '│  ']
        return [
          {
            ...this.#judge(object),
            uid,
            title: titleOf(object),
            branches: indent + branch,
            hasChildren: children.has(uid),
          },
          ...rowsUnder(uid, indent + below),
        ]
      })
    const rows = rowsUnder(undefined, '')
    this.#shown = new Set(rows.map(({ uid }) => uid))
    this.#onRows(rows)
  }

  close(): void {
    clearTimeout(this.#frame)
    this.#cache.close()
  }

  #judge(object: KubeObject): Verdict {
    return assess(object, { reportsStatus: !this.#statusless.has(kindId(object)) })
  }

  #watch(kind: Kind): void {
    if (this.#informers.has(kindId(kind))) return
    const informer = this.#cache.informer(kind)
    this.#informers.set(kindId(kind), informer)
    informer.hold({
      onChange: () => {
        this.#frame ??= setTimeout(() => this.flush(), frameMs)
      },
    })
  }
}
