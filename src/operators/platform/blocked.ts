import type { Outcome } from '../../index.js'

/** Ends a pass from deep inside with an outcome that a person can act on, where a retry would not help. */
export class Blocked extends Error {
  override readonly name = 'Blocked'
  readonly outcome: Outcome

  constructor(outcome: Outcome) {
    super(outcome.message)
    this.outcome = outcome
  }
}

/** For `.catch`: gives the outcome of a `Blocked`, and throws anything else on. */
export function outcomeOf(error: unknown): Outcome {
  if (error instanceof Blocked) return error.outcome
  throw error
}
