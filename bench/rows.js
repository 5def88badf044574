/**
 * A row shows one figure of a scenario, and may need a stage of it. `maxRatio` or `exactly` is its target. `--only`
 * also runs the rows that are `partOf` the named one.
 */
export const rows = [
  { row: 'converge', scenario: 'widgets', figure: 'seconds', unit: 's', maxRatio: 1 },
  { row: 'converge-cpu', scenario: 'widgets', figure: 'cpuSeconds', unit: 's', maxRatio: 1 },
  { row: 'converge-memory', scenario: 'widgets', figure: 'peakMiB', unit: 'MiB' },
  { row: 'converge-writes', scenario: 'widgets', figure: 'writesEach', unit: 'each', exactly: 2 },
  { row: 'converge-conflicts', partOf: 'converge-writes', scenario: 'widgets', figure: 'conflicts', exactly: 0 },
  { row: 'converge-events', partOf: 'converge-writes', scenario: 'widgets', figure: 'events' },
  { row: 'restart-writes', scenario: 'widgets', stage: 'restart', figure: 'restartWrites', exactly: 0 },
  {
    row: 'fresh-latency',
    scenario: 'widgets',
    stage: 'steadyEdits',
    figure: 'steadyLatencyMs',
    unit: 'ms',
    maxRatio: 1,
  },
  {
    row: 'fresh-latency-restart',
    partOf: 'fresh-latency',
    scenario: 'widgets',
    stage: 'editsAtRestart',
    figure: 'restartLatencyMs',
    unit: 'ms',
    maxRatio: 1,
  },
  { row: 'failover', scenario: 'widgets', stage: 'failover', figure: 'failoverMs', unit: 'ms', maxRatio: 0.5 },
  { row: 'idle-memory', scenario: 'widgets', stage: 'idle', figure: 'idleMiB', unit: 'MiB' },
  { row: 'cache-memory', scenario: 'cache', figure: 'peakMiB', unit: 'MiB', maxRatio: 0.45 },
  { row: 'cache-sync', scenario: 'cache', figure: 'seconds', unit: 's', maxRatio: 2 },
  { row: 'import', scenario: 'import', figure: 'ms', unit: 'ms', maxRatio: 0.3 },
  { row: 'wait-latency', scenario: 'wait', stage: 'scattered', figure: 'ms', unit: 'ms', maxRatio: 1 },
  { row: 'wait-requests', partOf: 'wait-latency', scenario: 'wait', stage: 'scattered', figure: 'reads' },
  { row: 'wait-latency-last', partOf: 'wait-latency', scenario: 'wait', stage: 'last', figure: 'lastMs', unit: 'ms' },
  { row: 'platform', scenario: 'platform', figure: 'seconds', unit: 's', maxRatio: 0.5 },
  { row: 'scale', scenario: 'scale', figure: 'seconds', unit: 's', maxRatio: 1 },
  { row: 'scale-memory', partOf: 'scale', scenario: 'scale', figure: 'addedMiB', unit: 'MiB', maxRatio: 1 },
]
