import { type Outcome, stalled } from '../../index.js'

/** Ends a pass from deep inside with an outcome that a person can act on, where a retry would not help. */
export class Blocked extends Error {
  override readonly name = 'Blocked'
  readonly outcome: Outcome

  constructor(outcome: Outcome) {
    super(outcome.message)
    this.outcome = outcome
  }
}

/** No watch covers the disk, so a problem with it is looked at again. */
export function diskProblem(reason: string, message: string): Blocked {
  return new Blocked(stalled(reason, message, { recheck: '30s' }))
}

/** For `.catch`: gives the outcome of a `Blocked`, and throws anything else on. */
export function outcomeOf(error: unknown): Outcome {
  if (error instanceof Blocked) return error.outcome
  throw error
}
