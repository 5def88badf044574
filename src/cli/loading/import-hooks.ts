// Module hooks, for what Node imports by itself and not through jiti. A Node without `module.registerHooks` runs this
// file on its loader thread, and calls `initialize` and `resolve`.
import type { InitializeHook, ResolveFnOutput, ResolveHook, ResolveHookContext } from 'node:module'
import { fileURLToPath, pathToFileURL } from 'node:url'
import type { MessagePort } from 'node:worker_threads'
import { packagePath } from '../../base/package-path.js'

export interface HookData {
  /** Paths by specifier. */
  readonly entryPoints: Readonly<Record<string, string>>
  /** Counts the loads that asked for fresh copies of the author's files. */
  readonly loads: Int32Array
  /** Gets the path of each of the author's files. */
  readonly port: MessagePort
}

const ownFolder = packagePath('dist/')
let data: HookData

export function isAuthors(path: string): boolean {
  return !path.startsWith(ownFolder) && !/[\\/]node_modules[\\/]/.test(path)
}

export const initialize: InitializeHook<HookData> = (given) => {
  data = given
}

export const resolve: ResolveHook = async (specifier, context, next) => fresh(await next(aliased(specifier), context))

/** As `resolve`, for `module.registerHooks`. That is asked about `require` too, which is left alone as in Node 20. */
export function resolveInThread(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string, context: ResolveHookContext) => ResolveFnOutput,
): ResolveFnOutput {
  const isImport = [...context.conditions].includes('import')
  return isImport ? fresh(next(aliased(specifier), context)) : next(specifier, context)
}

function aliased(specifier: string): string {
  const own = Object.hasOwn(data.entryPoints, specifier) && data.entryPoints[specifier]
  return own ? pathToFileURL(own).href : specifier
}

function fresh(resolved: ResolveFnOutput): ResolveFnOutput {
  const load = Atomics.load(data.loads, 0)
  if (load === 0 || !resolved.url.startsWith('file:') || !isAuthors(fileURLToPath(resolved.url))) return resolved
  data.port.postMessage(fileURLToPath(resolved.url))
  // Node keeps a module for ever under its URL.
  return { ...resolved, url: Object.assign(new URL(resolved.url), { search: `load=${load}` }).href }
}
