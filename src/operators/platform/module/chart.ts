import { catalogChart } from './catalog-chart.js'
import { configMapChart } from './config-map-chart.js'
import type { HelmSession } from './helm.js'
import type { ModuleOptions } from './options.js'
import { remoteChart } from './remote-chart.js'
import type { ModuleDraft, References } from './values.js'

/** A chart that has been found, but not yet downloaded. */
export interface Chart {
  /** Changes when the chart does. It is known without the network, so a settled Module needs no repository. */
  readonly identity: string
  /** False if it certainly has no `crds/` folder. */
  readonly mayHaveCrds: boolean
  /** Resolves with a path that Helm can install from, for as long as the session lasts. */
  fetch(session: HelmSession): Promise<string>
}

export function resolveChart(module: ModuleDraft, references: References, { catalog }: ModuleOptions): Promise<Chart> {
  const { path, configMap } = module.spec.chart
  if (path !== undefined) return catalogChart(catalog, path)
  return configMap ? configMapChart(configMap, module.metadata.namespace, references) : remoteChart(module, references)
}
