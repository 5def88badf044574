import { createRequire } from 'node:module'

export const operatorVersion: string = createRequire(import.meta.url)('../../../package.json').version
