import { existsSync, readFileSync, realpathSync } from 'node:fs'
import module, { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads'
import { createJiti } from 'jiti'
import { framesOf } from '../../base/errors.js'
import { packagePath } from '../../base/package-path.js'
import { compiledPath } from '../../image/compiled.js'
import { type HookData, initialize, isAuthors, resolveInThread } from './import-hooks.js'

const ownRequire = createRequire(import.meta.url)
const loads = new Int32Array(new SharedArrayBuffer(4))
let imported: MessagePort | undefined

/**
 * A file's default export. It gets this very copy of Trimtab, so that its errors and kinds are the ones that the
 * runtime knows. With `onSource`, the author's files are read anew, and each is named to it even if the import fails.
 * Compiled code is kept only if there is a `cacheDirectory`.
 */
export async function importDefault(
  file: string,
  entryPoints: HookData['entryPoints'],
  onSource?: (path: string) => void,
  cacheDirectory?: string,
): Promise<unknown> {
  const path = realpathSync(file)
  const alias = { ...entryPoints }
  if (!resolved('zod', path)) alias.zod = dirname(ownRequire.resolve('zod/package.json'))
  // jiti leaves plain ES modules to Node, which knows no alias. Its hooks may cost a thread, so they come only if needed.
  const hasOtherCopy = (resolved('trimtab', path) ?? entryPoints.trimtab) !== entryPoints.trimtab
  if (onSource || hasOtherCopy) imported ??= registerHooks(entryPoints)

  const note = (source = ''): unknown => source && isAuthors(source) && onSource?.(source)
  const cached = (): string[] => Object.keys(ownRequire.cache).filter(isAuthors)
  if (onSource) {
    Atomics.add(loads, 0, 1)
    for (const source of cached()) delete ownRequire.cache[source]
    onSource(path)
  }
  const { transform } = createJiti(path, { fsCache: false }).options
  const jiti = createJiti(path, {
    alias,
    fsCache: cacheDirectory ?? false,
    sourceMaps: true,
    transform:
      transform &&
      ((options) => {
        note(options.filename)
        const compiled = compiledPath(options)
        return existsSync(compiled) ? { code: readFileSync(compiled, 'utf8') } : transform(options)
      }),
  })
  try {
    return await jiti.import(path, { default: true })
  } finally {
    for (const source of [...cached(), ...drain(imported)]) note(source)
  }
}

/** The innermost line of the author's own files on an error's stack, as `PATH:LINE`. */
export function placeOf(error: unknown): string | undefined {
  for (const frame of framesOf(error instanceof Error && error.stack)) {
    const [, file, line] = /[ (]((?:file:\/\/)?\/.+):(\d+):\d+\)?$/.exec(frame) ?? []
    const path = file?.startsWith('file:') ? fileURLToPath(file) : file
    if (path && isAuthors(path)) return `${path}:${line}`
  }
  return undefined
}

function registerHooks(entryPoints: HookData['entryPoints']): MessagePort {
  const { port1, port2: port } = new MessageChannel()
  const data = { entryPoints, loads, port }
  // Node 20 has only `register`, and from Node 26 on that prints a warning.
  const { registerHooks: inThread } = module as { registerHooks?: (hooks: { resolve: typeof resolveInThread }) => void }
  if (inThread) {
    initialize(data)
    inThread({ resolve: resolveInThread })
  } else {
    const hooks = pathToFileURL(packagePath('dist/cli/loading/import-hooks.js'))
    module.register<HookData>(hooks, { data, transferList: [port] })
  }
  return port1
}

function* drain(port: MessagePort | undefined): Generator<string> {
  for (let next = port && receiveMessageOnPort(port); port && next; next = receiveMessageOnPort(port))
    yield next.message
}

function resolved(specifier: string, from: string): string | undefined {
  try {
    return createRequire(from).resolve(specifier)
  } catch {
    return undefined
  }
}
