export {
  type Hook,
  type HookContext,
  type ModuleClass,
  type ModuleClassOptions,
  moduleClass,
  type ReadinessContext,
} from './module/module-class.js'
export { Module } from './module-kind.js'
export { type PlatformOptions, platformOperator } from './operator.js'
export { Platform } from './platform-kind.js'
