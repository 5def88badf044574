import { conditionOf } from 'trimtab'
import { Widget } from '../trimtab/widgets.js'

/** Sees by watch when each Widget is Ready, at the same cost whichever operator runs. */
export class ReadyWidgets {
  /** By name, the generation that is Ready and since when. */
  #ready = new Map()
  #waiters = new Set()
  /** Rejects if the watch fails. */
  #following
  #abort = new AbortController()

  static async watch(client) {
    const observer = new ReadyWidgets()
    const { value } = await client.pages(Widget, { pageSize: 1 }).next()
    observer.#following = observer.#follow(client, value.resourceVersion)
    observer.#following.catch(() => {})
    return observer
  }

  /** Resolves with the time at which this many were Ready. */
  count(count) {
    return this.#when(() => this.#ready.size >= count && performance.now())
  }

  /** Resolves with the time at which the Widget was Ready at its generation. */
  at({ metadata: { name, generation } }) {
    return this.#when(() => this.#ready.get(name)?.generation >= generation && this.#ready.get(name).since)
  }

  close() {
    this.#abort.abort()
  }

  async #follow(client, from) {
    let resourceVersion = from
    const { signal } = this.#abort
    for (;;) {
      await client.watch(Widget, { resourceVersion, signal }, ({ object }) => {
        resourceVersion = object.metadata.resourceVersion
        this.#note(object)
      })
    }
  }

  #note(widget) {
    const { status, observedGeneration: generation } = conditionOf(widget, 'Ready') ?? {}
    const { name } = widget.metadata
    if (status !== 'True' || this.#ready.get(name)?.generation === generation) return
    this.#ready.set(name, { generation, since: performance.now() })
    for (const check of this.#waiters) check()
  }

  #when(timeOf) {
    const met = new Promise((resolve) => {
      const check = () => {
        const time = timeOf()
        if (!time) return
        this.#waiters.delete(check)
        resolve(time)
      }
      this.#waiters.add(check)
      check()
    })
    return Promise.race([met, this.#following])
  }
}
