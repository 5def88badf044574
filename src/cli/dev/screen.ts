import { Console } from 'node:console'
import { Writable } from 'node:stream'
import { styleText } from 'node:util'
import { createLogUpdate } from 'log-update'
import { printable } from '../../manager/logger.js'
import type { Row } from './board.js'

const marks = {
  ready: ['✔', 'green'],
  progressing: ['…', 'yellow'],
  failed: ['✖', 'red'],
  suspended: ['‖', 'gray'],
  terminating: ['↓', 'gray'],
} as const

/** On a terminal, lines scroll above a live tree. Elsewhere each change is a line. */
export class Screen {
  readonly #stream: NodeJS.WriteStream
  readonly #live: ReturnType<typeof createLogUpdate> | undefined
  #rows: readonly Row[] = []
  #closed = false

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream
    if (!stream.isTTY || process.env.TERM === 'dumb') return
    this.#live = createLogUpdate(stream, { showCursor: true })
    // An author's console.log would otherwise be drawn over.
    globalThis.console = new Console(new Writable({ write: (chunk, _, done) => done(void this.write(String(chunk))) }))
  }

  get isTTY(): boolean {
    return this.#live !== undefined
  }

  say(text: string): void {
    this.write(`${text.split('\n').map(printable).join('\n')}\n`)
  }

  /** For whole lines that are safe to print as they are. */
  write(lines: string): void {
    if (!this.#closed) this.#live?.clear()
    this.#stream.write(lines)
    this.#draw()
  }

  show(rows: readonly Row[]): void {
    if (this.#closed) return
    const before = new Map(this.#rows.map((row) => [row.uid, row]))
    this.#rows = rows
    this.#draw()
    if (this.#live) return
    // First, so that the last word on an object that was made again is not "gone".
    const present = new Set(rows.map(({ uid }) => uid))
    for (const { uid, title } of before.values()) if (!present.has(uid)) this.say(`${title}: gone`)
    // An owner's state follows from its children's, so it is told after theirs.
    for (const row of rows.toSorted((a, b) => Number(a.hasChildren) - Number(b.hasChildren))) {
      const earlier = before.get(row.uid)
      if (!earlier || lineOf(earlier) !== lineOf(row)) this.say(lineOf(row))
    }
  }

  /** Leaves the last tree standing. Later lines go below it. */
  close(): void {
    this.#closed = true
    this.#live?.done()
  }

  #draw(): void {
    if (!this.#live || this.#closed) return
    const width = this.#rows.reduce((most, { branches, title }) => Math.max(most, branches.length + title.length), 0)
    const paint: typeof styleText = (colour, text) => (process.env.NO_COLOR ? text : styleText(colour, text))
    const lines = this.#rows.map((row) => {
      const { branches, title, state } = row
      const [mark, colour] = marks[state]
      const name = printable(title).padEnd(width - branches.length)
      // A failure is worth wrapping. Anything else keeps to its line, so that the tree holds still.
      const room = state === 'failed' ? 1000 : Math.max(0, (this.#stream.columns || 80) - width - 18)
      return `${branches}${paint(colour, mark)} ${name}  ${paint(colour, state.padEnd(11))}  ${paint('gray', printable(detailOf(row)).slice(0, room))}`
    })
    if (lines.length > 0) this.#live(`\n${lines.join('\n')}`)
    else this.#live.clear()
  }
}

function detailOf({ state, message }: Row): string {
  return state === 'ready' ? '' : message.replaceAll('\n', ' ')
}

/** The progress of an owner only repeats that of its children. */
function lineOf(row: Row): string {
  const detail = row.hasChildren && row.state === 'progressing' ? '' : detailOf(row)
  return [row.title, row.state, detail].filter(Boolean).join(': ')
}
