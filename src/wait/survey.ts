import type { Rule } from '../readiness/index.js'
import { verdict } from '../readiness/verdict.js'
import { Deletions } from './deletions.js'
import { isExpected } from './expected.js'
import { Explainer } from './explainer.js'
import { type Circumstances, Patience } from './patience.js'
import { type ObjectStatus, statusFrom } from './report.js'
import { type Scope, type Subject, subjectsOf } from './select/subjects.js'
import type { Plan } from './select/targets.js'
import { Verdicts } from './verdicts.js'
import type { LiveView } from './view/live-view.js'

export interface SurveyOptions extends Scope {
  readonly rules: readonly Rule[] | undefined
  readonly graceMs: number
  /** Show what is related to ready objects too. */
  readonly expandsReady: boolean
}

export interface Look {
  readonly objects: readonly ObjectStatus[]
  /** False while something is being read for the first time. */
  readonly complete: boolean
}

const unread = verdict('progressing', 'Unreadable', 'the API server has not answered yet')

/** Judges a plan's objects from what a view holds. */
export class Survey {
  readonly #plan: Plan
  readonly #view: LiveView
  readonly #options: SurveyOptions
  readonly #verdicts: Verdicts
  readonly #explainer: Explainer
  readonly #patience: Patience
  readonly #deletions = new Deletions()
  #subjects = new Map<string, Subject>()

  constructor(plan: Plan, view: LiveView, options: SurveyOptions) {
    this.#plan = plan
    this.#view = view
    this.#options = options
    this.#verdicts = new Verdicts(view, options.rules)
    this.#explainer = new Explainer(view, this.#verdicts, options.expandsReady)
    this.#patience = new Patience(options.graceMs)
  }

  /** It makes no request that it must wait for. */
  look(): Look {
    this.#subjects = subjectsOf(this.#plan, this.#view, this.#options)
    const subjects = [...this.#subjects.values()]
    const judged = this.#options.forDeletion ? this.#deletions.judge(this.#subjects) : this.#readiness(subjects)
    const objects = judged.map((each, index) => each ?? statusFrom((subjects[index] as Subject).reference, unread))
    return { objects, complete: !judged.includes(undefined) }
  }

  /** Brings the explanations of the last look's objects up to date, for the next look. */
  async explain(): Promise<void> {
    if (!this.#options.forDeletion) await this.#explainer.refresh(this.#subjects.values())
  }

  #readiness(subjects: readonly Subject[]): (ObjectStatus | undefined)[] {
    const circumstances: Circumstances = {
      now: performance.now(),
      outOfTouch: this.#view.outOfTouch,
      isExpected: (dependency, dependant) => isExpected(dependency, dependant, subjects, this.#verdicts),
    }
    const judged = subjects.map((subject) => {
      const { reference, sighting } = subject
      const own = this.#verdicts.of(subject)
      const object = sighting.state === 'known' ? sighting.value : undefined
      if (!own || !object) return own && statusFrom(reference, own)
      const explanation = own.state === 'ready' && !this.#options.expandsReady ? {} : this.#explainer.of(object)
      const decided = this.#patience.decide(object, own, explanation.diagnoses ?? [], circumstances)
      return { ...statusFrom(reference, decided), ...explanation }
    })
    this.#patience.forget(circumstances.now)
    return judged
  }
}
