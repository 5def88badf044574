// Installs the locked dependencies unless they are already there, so that a fresh clone needs one command.
import { spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0

if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
  const { status } = spawnSync('npm ci --ignore-scripts --include=dev', { stdio: 'inherit', shell: true })
  process.exit(status ?? 1)
}
