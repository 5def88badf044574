import type { Signal } from '../base/abort.js'
import type { Logger } from '../base/telemetry.js'
import type { Controller } from './api/declaration.js'
import type { Runtime } from './runtime.js'
import type { ControllerShare } from './sharding/controller-share.js'
import type { Dependencies } from './watches/dependencies.js'
import type { Sources } from './watches/sources.js'

/** A controller's declaration with all that its passes share, for as long as this replica leads. */
export interface ActiveController extends Controller {
  /** `OPERATOR.CONTROLLER`, its name in all that it stores. */
  readonly id: string
  /** `id`, then the ids of its former names. */
  readonly ids: readonly string[]
  readonly runtime: Runtime
  readonly sources: Sources
  readonly dependencies: Dependencies
  /** Set if other replicas work on some of its objects. */
  readonly shard: ControllerShare | undefined
  readonly log: Logger
  /** Aborts when this replica stops leading. */
  readonly signal: AbortSignal
  /** It follows `signal`, and costs each pass less to listen to. */
  readonly aborter: Signal
}
