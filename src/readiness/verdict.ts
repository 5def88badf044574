export type State = 'ready' | 'progressing' | 'failed' | 'suspended' | 'terminating'

export interface Verdict {
  readonly state: State
  /** A stable code in PascalCase. */
  readonly reason: string
  readonly message: string
}
