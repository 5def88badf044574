export { assess } from './assess.js'
export type { State, Verdict } from './verdict.js'
