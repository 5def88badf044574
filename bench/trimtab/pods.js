import { controller, operator, ready } from 'trimtab'
import { Pod } from 'trimtab/kinds'
import { announceFirstPass } from './first-pass.js'

/** Caches every Pod and does nothing with it. */
const idle = controller(Pod, {
  name: 'idle',
  reconcile() {
    announceFirstPass()
    return ready()
  },
})

export default operator('pods', [idle])
