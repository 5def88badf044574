import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { type Command, InvalidArgumentError } from 'commander'
import type { PlatformOptions } from '../operators/platform/index.js'

export function addPlatformFlags(command: Command): Command {
  return command
    .option('--catalog <directory>', 'platform: the directory of charts that chart.path is under', directory)
    .option('--helm <program>', 'platform: the Helm 4 program (default: helm from PATH)')
    .option('--helm-processes <count>', 'platform: how many Helm processes may run at once (default: 8)', count)
}

export function platformOptionsOf(flags: object): PlatformOptions {
  const { catalog, helm, helmProcesses }: PlatformOptions = flags
  return { catalog, helm, helmProcesses }
}

function directory(text: string): string {
  if (statSync(text, { throwIfNoEntry: false })?.isDirectory()) return resolve(text)
  throw new InvalidArgumentError('There is no such directory.')
}

function count(text: string): number {
  if (/^[1-9][0-9]{0,3}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a whole number from 1 to 9999.')
}
