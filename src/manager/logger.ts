import { styleText } from 'node:util'
import { Redactor } from '../controller/redactor.js'
import { type LogFields, type Logger, rewriting } from '../controller/telemetry.js'

export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent'

export interface LogOptions {
  readonly level?: LogLevel | undefined
  /** Default: `text` on a terminal, `json` otherwise. */
  readonly format?: 'json' | 'text' | undefined
  /** Default: standard error. */
  readonly stream?: { write(line: string): unknown; readonly isTTY?: boolean } | undefined
}

const colours = { debug: 'gray', info: 'green', warn: 'yellow', error: 'red' } as const

export async function createLogger({
  level = 'info',
  format,
  stream = process.stderr,
}: LogOptions = {}): Promise<Logger> {
  const { pino } = await import('pino')
  const coloured = Boolean(stream.isTTY) && !process.env.NO_COLOR
  const asText = (format ?? (stream.isTTY ? 'text' : 'json')) === 'text'
  const logger = pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => stream.write(asText ? readable(JSON.parse(line), coloured) : line) },
  )
  const at =
    (name: keyof Logger) =>
    (message: string, fields: LogFields = {}): void =>
      logger[name](fields, '%s', message)
  const plain = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
  // This one knows no values, but keeps a whole Secret out of any log, a task's included.
  const redactor = new Redactor()
  return rewriting(plain, (message, fields) => [message, redactor.fields(fields)])
}

/** Shows control characters as escapes, so that text from a cluster cannot drive a terminal or forge a line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\n' || character === '\t' ? ' ' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

function readable(
  entry: { level: keyof Logger; time: string; msg: string; stack?: string },
  coloured: boolean,
): string {
  const { level, time, msg, stack, ...fields } = entry
  const paint = (colour: Parameters<typeof styleText>[0], text: string): string =>
    coloured ? styleText(colour, text) : text
  const pairs = Object.entries(fields).map(
    ([name, value]) => ` ${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  )
  const frames = String(stack ?? '')
    .split('\n')
    .slice(1)
    .map((frame) => `${printable(frame)}\n`)
  const head = `${paint('gray', time.slice(11, 23))} ${paint(colours[level], level.toUpperCase().padEnd(5))}`
  return `${head} ${printable(msg)}${paint('gray', printable(pairs.join('')))}\n${frames.join('')}`
}
