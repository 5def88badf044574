export { Module } from './module-kind.js'
export { type PlatformOptions, platformOperator } from './operator.js'
export { Platform } from './platform-kind.js'
