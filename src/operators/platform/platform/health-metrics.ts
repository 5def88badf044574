import type { TriggerContext } from '../../../index.js'
import { type Entry, isAvailable, isEnabled } from './entries.js'

export const healthMetrics = {
  component: 'trimtab_platform_component_available',
  available: 'trimtab_platform_components_available',
  enabled: 'trimtab_platform_components_enabled',
  blocked: 'trimtab_platform_blocked',
} as const

export interface Health {
  readonly entries: readonly Entry[]
  /** Why the spec is not being applied. */
  readonly blocked: string | undefined
}

/** Serves each Platform's health while this replica leads. A series goes when its component or Platform does. */
export function serveHealth(platforms: Map<string, Health>, { metrics, signal }: TriggerContext): void {
  const component = metrics.gauge(healthMetrics.component, '1 if an enabled component is ready.', [
    'platform',
    'component',
  ])
  const available = metrics.gauge(healthMetrics.available, 'Components that are ready.', ['platform'])
  const enabled = metrics.gauge(healthMetrics.enabled, 'Components that are enabled.', ['platform'])
  const blocked = metrics.gauge(healthMetrics.blocked, '1 while the spec is not applied.', ['platform', 'reason'])
  const collect = (): void => {
    for (const gauge of [component, available, enabled, blocked]) gauge.reset()
    for (const [platform, health] of platforms) {
      const entries = health.entries.filter(isEnabled)
      for (const each of entries) component.set({ platform, component: each.name }, Number(isAvailable(each)))
      available.set({ platform }, entries.filter(isAvailable).length)
      enabled.set({ platform }, entries.length)
      if (health.blocked) blocked.set({ platform, reason: health.blocked }, 1)
    }
  }
  const stop = metrics.onScrape(collect)
  signal.addEventListener('abort', () => {
    stop()
    platforms.clear()
    collect()
  })
}
