export interface Section {
  readonly text: string
  readonly line: number
}

/** Cuts text into documents without parsing them, so that too many are refused at once. Empty ones are left out. */
export function* sectionsOf(text: string): Generator<Section> {
  let line = 1
  let lineEnd = text.indexOf('\n')
  for (const [start, end] of yamlSpans(text)) {
    for (const [from, to] of jsonSpans(text, start, end) ?? [[start, end]]) {
      for (; lineEnd >= 0 && lineEnd < from; lineEnd = text.indexOf('\n', lineEnd + 1)) line++
      yield { text: text.slice(from, to), line }
    }
  }
}

type Span = readonly [start: number, end: number]

/** From the first line with content to the next `---` or `...`. */
function* yamlSpans(text: string): Generator<Span> {
  const content = /(?<![^\n])(?![ \t]*(?:#|\n|$)|%(?:YAML|TAG) |(?:---|\.\.\.)[ \t]*(?:#|\n|$))/g
  const separator = /\n(?=(?:---|\.\.\.)(?:[\s#]|$))/g
  for (let start = content.exec(text)?.index; start !== undefined; start = content.exec(text)?.index) {
    separator.lastIndex = start
    const end = (separator.exec(text)?.index ?? text.length) + 1
    yield [start, end]
    content.lastIndex = end
  }
}

/** JSON objects that follow one another with no separator, as `jq` prints them. Undefined for anything else. */
function jsonSpans(text: string, start: number, end: number): Span[] | undefined {
  const spans: Span[] = []
  let depth = 0
  let from = start
  let quoted = false
  for (let at = start; at < Math.min(end, text.length); at++) {
    const character = text.charAt(at)
    if (quoted) {
      if (character === '\\') at++
      else quoted = character !== '"'
    } else if (character === '{') {
      if (depth++ === 0) from = at
    } else if (depth === 0) {
      if (character.trim()) return undefined
    } else if (character === '"') quoted = true
    else if (character === '}' && --depth === 0) spans.push([from, at + 1])
  }
  // What is left unclosed is the last document, and the parser says what is wrong with it.
  return depth > 0 ? [...spans, [from, end]] : spans
}

/** How many items a List in block style has, told from its indentation. 0 for any other document. */
export function listLength(text: string): number {
  const opening = /^kind: *["']?List\b/m.test(text) ? /^items: *\n(?=( *)- )/m.exec(text) : null
  return opening ? text.split(`\n${opening[1]}- `).length - 1 : 0
}

/** Whether JSON nests deeper than this. `JSON.parse` would build all of it first. */
export function nestsDeeper(json: string, limit: number): boolean {
  let depth = 0
  for (let at = 0, quoted = false; at < json.length && depth <= limit; at++) {
    const character = json[at]
    if (character === '\\') at++
    else if (character === '"') quoted = !quoted
    else if (!quoted && (character === '[' || character === '{')) depth++
    else if (!quoted && (character === ']' || character === '}')) depth--
  }
  return depth > limit
}
