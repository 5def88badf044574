import { basename, join } from 'node:path'
import { admit, condaPackagesOf, type Install, runTool } from './programs.js'

const progressEveryMs = 10_000

/** The programs are static, so they are taken out of a throwaway environment with a package cache of its own. */
export async function installWithConda(manager: string, job: Install): Promise<void> {
  const { wanted, workspace, onProgress } = job
  const prefix = join(workspace.directory, 'environment')
  const env = {
    ...job.env,
    CONDA_PKGS_DIRS: join(workspace.directory, 'packages'),
    CONDA_REGISTER_ENVS: 'false',
  }
  const channel = ['--override-channels', '--channel', 'conda-forge']
  onProgress(`Installing ${wanted.join(', ')} from conda-forge with ${basename(manager)}, once, into ${job.cache}`)
  let ticks = 0
  const ticker = setInterval(
    () => onProgress(`Still installing, after ${(++ticks * progressEveryMs) / 1000} s`),
    progressEveryMs,
  )
  try {
    await runTool({ ...job, env }, manager, [
      'create',
      '--yes',
      '--prefix',
      prefix,
      ...channel,
      ...condaPackagesOf(wanted),
    ])
  } finally {
    clearInterval(ticker)
  }
  for (const program of wanted) await admit(job, program, join(prefix, 'bin', program))
}
