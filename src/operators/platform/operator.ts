import { type Operator, operator } from '../../index.js'
import { moduleControllers } from './module/controller.js'
import type { ModuleOptions } from './module/options.js'
import { componentsController } from './platform/components.js'

export interface PlatformOptions extends ModuleOptions {}

/** The platform operator. Creating it starts nothing and reads nothing. */
export function platformOperator(options: PlatformOptions = {}): Operator {
  return operator('platform', [componentsController, ...moduleControllers(options)], { namespace: 'trimtab-system' })
}
