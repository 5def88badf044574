import { withPods } from './scenarios/cache.js'
import { importTime } from './scenarios/import.js'
import { platform } from './scenarios/platform.js'
import { wait } from './scenarios/wait.js'
import { widgets } from './scenarios/widgets.js'

/**
 * `peer` is whom Trimtab is compared with, and `others` are shown beside it. `stages` limits a contender to the stages
 * that can tell something about it. `play` is given a function that takes all turns, and hands it one turn's work.
 */
export const scenarios = {
  widgets: {
    peer: 'controller-runtime',
    others: ['controller-runtime, cached reads', 'controller-runtime, apply', 'controller-runtime, defaults', 'kopf'],
    stages: {
      'controller-runtime, cached reads': [],
      'controller-runtime, apply': [],
      kopf: ['idle', 'restart', 'steadyEdits'],
    },
    play: (takeTurns) => takeTurns(widgets),
  },
  scale: {
    peer: 'ten times 3,000',
    play: (takeTurns) =>
      takeTurns(async (contender, stages) => {
        if (contender === 'trimtab') return widgets(contender, stages, 30_000)
        const { seconds, peakMiB } = await widgets('trimtab', stages, 3000)
        return { seconds: 10 * seconds, peakMiB: 10 * peakMiB }
      }),
  },
  cache: { peer: 'controller-runtime', others: ['controller-runtime, defaults'], play: withPods },
  import: { peer: '@kubernetes/client-node', play: (takeTurns) => takeTurns(importTime) },
  wait: { peer: 'kubectl wait', play: (takeTurns) => takeTurns(wait) },
  platform: { peer: 'helm install --wait', play: (takeTurns) => takeTurns(platform) },
}
