import { withPods } from './scenarios/cache.js'
import { importTime } from './scenarios/import.js'
import { platform } from './scenarios/platform.js'
import { scale } from './scenarios/scale.js'
import { wait } from './scenarios/wait.js'
import { widgets } from './scenarios/widgets.js'

const [consistent, cached, apply, defaults] = ['consistent reads', 'cached reads', 'apply', 'defaults'].map(
  (variant) => `controller-runtime, ${variant}`,
)
const aboutWriting = ['restart', 'editsAtRestart', 'steadyEdits']

/**
 * In each row Trimtab is compared with the best of `peers`, and `others` are shown beside them. `stages` limits a
 * contender to the stages that can tell something new about it. `play` is given a function that takes all turns, and hands it one turn's work.
 */
export const scenarios = {
  widgets: {
    peers: [consistent, cached, apply],
    others: [defaults, 'kopf'],
    // kopf runs no handler for a settled object, so nothing tells when it has finished a restart.
    stages: { [cached]: aboutWriting, [apply]: aboutWriting, kopf: ['idle'] },
    play: (takeTurns) => takeTurns(widgets),
  },
  scale: { peers: ['Trimtab at 3,000, times ten'], play: (takeTurns) => takeTurns(scale) },
  cache: { peers: [cached], others: [defaults], play: withPods },
  import: { peers: ['@kubernetes/client-node'], play: (takeTurns) => takeTurns(importTime) },
  wait: { peers: ['kubectl wait'], play: (takeTurns) => takeTurns(wait) },
  platform: { peers: ['helm install --wait'], play: (takeTurns) => takeTurns(platform) },
}
