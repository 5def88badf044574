// Installs the locked dependencies unless they are already there, so that a fresh clone needs one command.
import { spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0

if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
  // `npm pack --dry-run --json` hands its flags down, and owns standard output.
  const command = 'npm ci --ignore-scripts --include=dev --no-audit --no-fund --dry-run=false'
  const { status } = spawnSync(command, { stdio: ['ignore', 2, 2], shell: true })
  if (status !== 0) process.exit(status ?? 1)
}
