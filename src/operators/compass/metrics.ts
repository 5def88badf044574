import type { Counter, KubeObject, Metrics } from '../../index.js'
import { type Mapping, states } from './mapping.js'

const actions = ['register', 'configure', 'unregister'] as const
/** Long enough for every scraper to see the `unregister`. */
const countsKeptMs = 3_600_000

function actionCounter(metrics: Metrics): Counter {
  return metrics.counter('cm_actions', 'Successful actions for each Kyma.', ['kyma_name', 'action'])
}

export function countAction(metrics: Metrics, { metadata }: KubeObject, action: (typeof actions)[number]): void {
  actionCounter(metrics).inc({ kyma_name: metadata.name, action })
}

/** Drops a deleted Kyma's counts in a while. To a successor of the same name that is a counter reset. */
export function retireCounts(metrics: Metrics, { metadata: { name } }: KubeObject): void {
  const drop = (): void => {
    for (const action of actions) actionCounter(metrics).remove({ kyma_name: name, action })
  }
  setTimeout(drop, countsKeptMs).unref()
}

export function measureStates(mappings: readonly Mapping[], metrics: Metrics): void {
  const gauge = metrics.gauge('cm_states', "1 for the state of each Kyma's mapping, else 0.", ['kyma_name', 'state'])
  gauge.reset()
  for (const { metadata, status } of mappings) {
    for (const state of states) gauge.set({ kyma_name: metadata.name, state }, Number(status?.state === state))
  }
}
