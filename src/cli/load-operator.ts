import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { messageOf } from '../client/errors.js'
import type { Operator } from '../controller/operator.js'
import { fieldAt } from '../kinds/object.js'
import { type BundledOperator, bundledOperators, type OperatorFlags } from './bundled-operators.js'
import { UsageError } from './exit.js'

const packageFile = new URL('../../package.json', import.meta.url)

export const ownPackage: { readonly version: string; readonly exports: Readonly<Record<string, string>> } = JSON.parse(
  readFileSync(packageFile, 'utf8'),
)

/** `name` is a bundled operator, or a file whose default export is an `operator(...)`. */
export async function loadOperator(name: string, flags: OperatorFlags, purpose: 'run' | 'declare'): Promise<Operator> {
  const bundled = bundledNamed(name)
  if (bundled) return bundled.load(flags, purpose)
  if (!/\.[cm]?[jt]s$/.test(name)) {
    throw new UsageError(
      `"${name}" is not an operator: give a .ts or .js file, or one of ${Object.keys(bundledOperators).join(', ')}`,
    )
  }
  if (!existsSync(name)) throw new UsageError(`${name} does not exist`)
  const exported = await importDefault(resolve(name)).catch((cause: unknown) => {
    throw new UsageError(`Cannot load ${name}: ${messageOf(cause)}`, { cause })
  })
  if (!Array.isArray(fieldAt(exported, 'controllers')))
    throw new UsageError(`${name} must export an operator(...) as its default`)
  return exported as Operator
}

export function runArgumentsOf(name: string): readonly string[] {
  return bundledNamed(name)?.runArguments ?? [basename(name)]
}

function bundledNamed(name: string): BundledOperator | undefined {
  return Object.hasOwn(bundledOperators, name) ? bundledOperators[name] : undefined
}

/** The file gets this very copy of Trimtab, so that its errors and kinds are the ones that the runtime knows. */
async function importDefault(path: string): Promise<unknown> {
  const { createJiti } = await import('jiti')
  const entries = Object.entries(ownPackage.exports).map(([entry, file]) => [
    `trimtab${entry.slice(1)}`,
    fileURLToPath(new URL(file, packageFile)),
  ])
  const alias: Record<string, string> = Object.fromEntries(entries)
  if (!resolves('zod', path)) alias.zod = dirname(createRequire(packageFile).resolve('zod/package.json'))
  return createJiti(path, { alias, fsCache: false, sourceMaps: true }).import(path, { default: true })
}

function resolves(specifier: string, from: string): boolean {
  try {
    return Boolean(createRequire(from).resolve(specifier))
  } catch {
    return false
  }
}
