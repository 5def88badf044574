import { execFile, spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { root } from './cli.js'

export const execute = promisify(execFile)
const cache = join(root, 'node_modules/.cache')
const isOnPath = (program) => spawnSync(program, ['--version']).status === 0

/** `install` gets a scratch folder, and resolves with the program's path in it. */
async function cached(name, advice, install) {
  const program = join(cache, name)
  if (existsSync(program)) return program
  await mkdir(cache, { recursive: true })
  const folder = await mkdtemp(`${program}-`)
  try {
    await rename(join(folder, await install(folder)), program)
    return program
  } catch (cause) {
    throw new Error(advice, { cause })
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** From PATH, or else unpacked from the first of these Debian packages, which needs no root and starts no service. */
export async function debianProgram(name, packages = [name]) {
  if (isOnPath(name)) return name
  return cached(name, `Put ${name} on PATH. Debian has it in ${packages.join(' or ')}`, async (cwd) => {
    const download = ([first, ...rest] = packages) =>
      execute('apt-get', ['download', first], { cwd }).catch((error) =>
        rest.length > 0 ? download(rest) : Promise.reject(error),
      )
    await download().catch(() => execute('apt-get', ['update']).then(() => download()))
    await execute('dpkg-deb', ['--extract', ...(await readdir(cwd)), '.'], { cwd })
    return `usr/bin/${name}`
  })
}

/** `helm3` from PATH, or else Helm 3 from conda-forge. */
export async function findHelm3() {
  if (spawnSync('helm3', ['version']).status === 0) return 'helm3'
  return cached('helm3', 'Put Helm 3 on PATH as helm3, or install micromamba', async (cwd) => {
    const manager = ['micromamba', 'mamba', 'conda'].find(isOnPath) ?? 'micromamba'
    const args = ['create', '--yes', '--prefix', join(cwd, 'env'), '--override-channels', '--channel', 'conda-forge']
    const env = { ...process.env, CONDA_PKGS_DIRS: join(cwd, 'packages'), CONDA_REGISTER_ENVS: 'false' }
    await execute(manager, [...args, 'kubernetes-helm=3'], { env })
    return 'env/bin/helm'
  })
}
