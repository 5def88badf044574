import { type ChildProcess, spawn } from 'node:child_process'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { eventually } from './eventually.js'

/** One process of the control plane, with its output in a log file. */
export class Daemon {
  readonly #program: string
  readonly #args: readonly string[]
  readonly #logFile: string
  #child: ChildProcess | undefined
  #exited: Promise<unknown> = Promise.resolve()

  constructor(program: string, args: readonly string[], logFile: string) {
    this.#program = program
    this.#args = args
    this.#logFile = logFile
  }

  /** Resolves once `isUp` passes. If the process ends first, rejects with the end of its log. */
  async start(isUp: () => unknown): Promise<void> {
    const log = openSync(this.#logFile, 'a')
    const child = spawn(this.#program, this.#args, { stdio: ['ignore', log, log] })
    closeSync(log)
    const ended = new AbortController()
    const kill = (): boolean => child.kill('SIGKILL')
    process.on('exit', kill)
    this.#child = child
    this.#exited = new Promise((resolve) => child.on('close', resolve).on('error', resolve)).then((how) => {
      process.off('exit', kill)
      ended.abort(new Error(`it ended (${how})`))
    })
    try {
      await eventually(isUp, { timeout: '3m', signal: ended.signal })
    } catch (cause) {
      const tail = readFileSync(this.#logFile, 'utf8').trimEnd().split('\n').slice(-10).join('\n')
      throw new Error(`${basename(this.#program)} did not start: ${cause}\n${tail}`, { cause })
    }
  }

  /** Its data is thrown away or kept in etcd, so there is nothing to wind down. */
  async stop(): Promise<void> {
    this.#child?.kill('SIGKILL')
    await this.#exited
  }
}
