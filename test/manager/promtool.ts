import { execFile, spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { root } from '../support/cli.js'

const execute = promisify(execFile)
const cache = join(root, 'node_modules/.cache')

/** Prometheus's promtool from PATH, or else unpacked from Debian's package, which needs no root and starts no service. */
export async function findPromtool() {
  if (spawnSync('promtool', ['--version']).status === 0) return 'promtool'
  const program = join(cache, 'promtool')
  if (existsSync(program)) return program
  await mkdir(cache, { recursive: true })
  const cwd = await mkdtemp(join(cache, 'promtool-'))
  // From Debian 13 on, promtool is a package of its own.
  const download = () =>
    execute('apt-get', ['download', 'promtool'], { cwd }).catch(() =>
      execute('apt-get', ['download', 'prometheus'], { cwd }),
    )
  try {
    await download().catch(() => execute('apt-get', ['update']).then(download))
    await execute('dpkg-deb', ['--extract', ...(await readdir(cwd)), '.'], { cwd })
    await rename(join(cwd, 'usr/bin/promtool'), program)
    return program
  } catch (cause) {
    throw new Error('Put promtool, which comes with Prometheus, on PATH', { cause })
  } finally {
    await rm(cwd, { recursive: true, force: true })
  }
}
