import { type LoadOptions, loadAll, YAMLException } from 'js-yaml'
import { InputError } from '../errors.js'
import { decode } from './decode.js'
import { Expander } from './expand.js'
import { checkObjects, limits, tooDeep } from './limits.js'
import { kubectlSchema } from './scalars.js'
import { listLength, nestsDeeper, type Section, sectionsOf } from './sections.js'

export interface Document {
  readonly value: unknown
  /** `FILE:LINE` of its first content. */
  readonly where: string
}

/**
 * Parses one YAML or JSON document, such as a values file, as kubectl and Helm would. Gives undefined if there is
 * none. `source` names the input in errors.
 */
export function parseYaml(input: string | Uint8Array, source: string): unknown {
  const [first, second] = documentsIn(input, source)
  if (second) throw new InputError(`${second.where}: a second document starts here, but only one is allowed`)
  return first?.value
}

/** As `parseYaml`, for any number of documents. Empty ones are left out. */
export function parseYamlDocuments(input: string | Uint8Array, source: string): unknown[] {
  return documentsIn(input, source).map(({ value }) => value)
}

export function documentsIn(input: string | Uint8Array, source: string): Document[] {
  // kubectl ends the last line, which shows in a block scalar.
  const text = decode(input, source).replace(/(?<!\n)$/, '\n')
  const sections: Section[] = []
  let count = 0
  for (const section of sectionsOf(text)) {
    sections.push(section)
    count += listLength(section.text) || 1
    checkObjects(count, source)
  }
  const expander = new Expander(text.length)
  return sections.flatMap((section) => {
    const where = `${source}:${section.line}`
    const values = parse(section, source).filter((value) => value !== null && value !== undefined)
    return values.map((value) => ({ value: expander.expand(value, where), where }))
  })
}

/** `json` lets the last of two equal keys win, as it does in kubectl. */
const options = { schema: kubectlSchema, json: true, maxDepth: limits.depth + 2 } as LoadOptions

function parse({ text, line }: Section, source: string): unknown[] {
  if (/^[{[]/.test(text) && !nestsDeeper(text, limits.depth)) {
    try {
      return [JSON.parse(text)]
    } catch {
      // It may be YAML in flow style. If not, the YAML parser names the line.
    }
  }
  try {
    return loadAll(text, null, options)
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    const lines = text.trimEnd().split('\n')
    const offset = Math.min(error.mark?.line ?? 0, lines.length - 1)
    // The parser often stumbles a few lines after one of these.
    for (const [pattern, cause] of slips) {
      const at = lines.slice(0, offset + 1).findIndex((each) => pattern.test(each))
      if (at >= 0 && offset - at <= 3) throw new InputError(`${source}:${line + at}: ${cause}`)
    }
    // The parser's error is not kept as the cause, because it holds the text.
    throw new InputError(`${source}:${line + offset}: ${causeOf(error.reason, lines[offset] ?? '')}`)
  }
}

const slips: readonly (readonly [RegExp, string])[] = [
  [/^(<{7}|={7}|>{7})/, 'a merge conflict is unresolved'],
  [/^```/, 'a Markdown fence is not YAML: remove it'],
  [/^ *\u00a0|:\u00a0/, 'a no-break space stands where YAML needs a plain one'],
  [/^\s*\/[/*]/, 'a comment must start with "#" in YAML, and JSON has none'],
]

/** The parser quotes aliases and tags, and an unquoted password that starts with `*` or `!` looks like one. */
function causeOf(reason: string, line: string): string {
  if (reason.includes('maxDepth')) return tooDeep
  if (reason.startsWith('unidentified alias')) return 'an alias has no anchor: quote a value that starts with "*"'
  if (/\btag\b/.test(reason)) return 'a tag is malformed or does not fit its value: quote a value that starts with "!"'
  return line.includes('{{') ? `${reason} (if this is a template, render it first)` : reason
}
