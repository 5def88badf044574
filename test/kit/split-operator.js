import { controller, operator, ready, resource, stalled, waiting } from 'trimtab'
import { z } from 'zod'

const parts = ['A', 'B', 'C']
const outcomes = {
  ready: () => ready(),
  waiting: () => waiting('NotYet', 'soon'),
  stalled: () => stalled('Never', 'broken'),
  throws: () => Promise.reject(new Error('boom')),
}

/** Three controllers on one kind. `spec.A` says how the controller of condition A ends, and so on. */
export function splitOperator(name) {
  const spec = z.object(Object.fromEntries(parts.map((part) => [part, z.string()])))
  const Flow = resource(`${name}.example.com/v1`, 'Flow', { spec, conditions: parts })
  const reconciler = (condition) =>
    controller(Flow, { condition, reconcile: (flow) => outcomes[flow.spec[condition]]() })
  return operator(name, parts.map(reconciler))
}

export default splitOperator(process.env.OPERATOR_NAME ?? 'split')
