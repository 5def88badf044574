import { execFileSync } from 'node:child_process'
import { join } from 'node:path'

const here = (...parts) => join(import.meta.dirname, ...parts)
const goProgram = here('build', 'controller-runtime')
const python = here('build', 'venv', 'bin', 'python')
const execute = (cwd, command, ...args) => execFileSync(command, args, { cwd, stdio: ['ignore', 2, 2] })

export const trimtabCommand = [process.execPath, here('..', 'dist', 'cli', 'main.js')]
export const noEndpoints = ['--metrics-bind-address=0', '--health-probe-bind-address=0']

/** `command` gives the operator for `widgets` or `pods`. `install` is quick once it has been done. */
const controllerRuntime = (...flags) => ({
  install: () => execute(here('peers', 'controller-runtime'), 'go', 'build', '-o', goProgram, '.'),
  command: (kind) => [goProgram, `--kind=${kind}`, ...flags],
})

export const contenders = {
  trimtab: {
    command: (kind) => [...trimtabCommand, 'run', here('trimtab', `${kind}.js`), '-n', 'default', ...noEndpoints],
  },
  'controller-runtime, consistent reads': controllerRuntime('--tuned', '--writes=consistent-update'),
  'controller-runtime, cached reads': controllerRuntime('--tuned', '--writes=update'),
  'controller-runtime, apply': controllerRuntime('--tuned', '--writes=apply'),
  'controller-runtime, defaults': controllerRuntime(),
  kopf: {
    install() {
      execute(here(), 'python3', '-m', 'venv', here('build', 'venv'))
      execute(here('peers', 'kopf'), python, '-m', 'pip', 'install', '--quiet', '-r', 'requirements.txt')
    },
    command: () => [python, '-B', '-m', 'kopf', 'run', '--standalone', '-A', here('peers', 'kopf', 'widgets.py')],
  },
  '@kubernetes/client-node': {
    folder: here('peers', 'client-node'),
    install() {
      execute(this.folder, 'npm', 'install', '--silent', '--ignore-scripts', '--no-package-lock')
    },
  },
}
