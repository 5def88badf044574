// Turns the output of `tmux capture-pane -e -p`, on standard input, into an SVG: see CONTRIBUTING.md.
import { readFileSync } from 'node:fs'

const [cell, lineHeight, margin] = [7.8, 18, 16]
const colours = { 31: '#ff7b72', 32: '#56d364', 33: '#e3b341', 36: '#56d4dd' }
const effects = { 1: { bold: true }, 2: { dim: true }, 22: { bold: false, dim: false }, 39: { fill: undefined } }
const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')

const lines = readFileSync(0, 'utf8').trimEnd().split('\n')
const runs = []
let style = {}
let columns = 0
for (const [row, line] of lines.entries()) {
  let column = 0
  for (const piece of `m${line}`.split('\u001b[')) {
    const [, codes, text] = /^([\d;]*)m(.*)$/.exec(piece)
    for (const code of codes.split(';')) {
      style = code === '0' ? {} : { ...style, ...effects[code], ...(colours[code] && { fill: colours[code] }) }
    }
    const { length } = [...text]
    // Each run is placed by its column, so the picture lines up in any monospace font.
    const attributes = [
      `x="${(margin + column * cell).toFixed(1)}" y="${margin + row * lineHeight + 13}"`,
      style.fill && `fill="${style.fill}"`,
      style.bold && 'font-weight="bold"',
      style.dim && 'opacity=".65"',
    ]
    if (text.trim()) runs.push(`<text ${attributes.filter(Boolean).join(' ')}>${escaped(text)}</text>`)
    column += length
  }
  columns = Math.max(columns, column)
}

const [width, height] = [Math.ceil(2 * margin + columns * cell), 2 * margin + lines.length * lineHeight]
console.log(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>The output of trimtab dev</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
<g font-family="ui-monospace,Menlo,'DejaVu Sans Mono',Consolas,monospace" font-size="13" fill="#e6edf3" xml:space="preserve" style="white-space:pre">
${runs.join('\n')}
</g>
</svg>`)
