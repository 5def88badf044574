import { isUtf8 } from 'node:buffer'
import { InputError } from '../errors.js'
import { checkBytes } from './limits.js'

/** The text of a file however it was saved, with `\n` for line ends and no byte order marks. */
export function decode(input: string | Uint8Array, source: string): string {
  checkBytes(Buffer.byteLength(input), source)
  const text = typeof input === 'string' ? input : characters(input, source)
  // Files that were joined with `cat` have a mark at the start of each.
  return text.replace(/\r\n?/g, '\n').replace(/^\ufeff+/gm, '')
}

function characters(bytes: Uint8Array, source: string): string {
  const wide = utf16Order(bytes)
  if (wide) {
    try {
      return new TextDecoder(wide, { fatal: true }).decode(bytes)
    } catch {
      throw new InputError(`${source}: the file starts as UTF-16 but is damaged or cut short`)
    }
  }
  const text = new TextDecoder().decode(bytes)
  if (isUtf8(bytes)) return text
  if (/[\u0080-\ufffc]/.test(text)) {
    const line = text.slice(0, text.indexOf('\ufffd')).split('\n').length
    throw new InputError(`${source}:${line}: the file mixes UTF-8 with another encoding: save it as UTF-8`)
  }
  // What Windows calls ANSI. Without `stream`, some versions of Node decode it as Latin-1.
  return new TextDecoder('windows-1252').decode(bytes, { stream: true })
}

/** Without a mark, UTF-16 shows by the zero byte of its first character, which in YAML or JSON is ASCII. */
function utf16Order([first, second]: Uint8Array): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be'
  return undefined
}
