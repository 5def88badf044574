import { significant, summaryOf } from './report.js'

const layout = { width: 720, left: 170, right: 60, top: 58, rowHeight: 24, barHeight: 14 }
const colours = { better: '#0b7a75', worse: '#c2571a', ink: '#24292f', grid: '#d0d7de' }
/** A longer bar is cut here, and its label tells the rest. */
const longest = 3.5

/** One bar for each row that has a time or a size: Trimtab's figure as a share of the peer's. */
export function chartOf(results) {
  const { width, left, right, top, rowHeight, barHeight } = layout
  const bars = results.filter(({ unit }) => ['s', 'ms', 'MiB'].includes(unit)).map(summaryOf)
  const bottom = top + bars.length * rowHeight
  const x = (ratio) => Math.round(left + (Math.min(ratio, longest) / longest) * (width - left - right))
  const grid = [0, 1, 2, 3].flatMap((ratio) => [
    `<path d="M${x(ratio)} ${top - 6}V${bottom}" stroke="${ratio === 1 ? colours.ink : colours.grid}"/>`,
    `<text x="${x(ratio)}" y="${top - 12}" text-anchor="middle">${ratio === 1 ? 'peer' : `${ratio}×`}</text>`,
  ])
  const drawn = bars.flatMap(({ row, ratio }, index) => {
    const y = top + index * rowHeight
    const fill = ratio <= 1 ? colours.better : colours.worse
    return [
      `<text x="${left - 10}" y="${y + 12}" text-anchor="end">${row}</text>`,
      `<rect x="${left}" y="${y}" width="${Math.max(1, x(ratio) - left)}" height="${barHeight}" fill="${fill}"/>`,
      `<text x="${x(ratio) + 6}" y="${y + 12}" stroke="#fff" stroke-width="4" paint-order="stroke">${significant(ratio, 2)}×</text>`,
    ]
  })
  const title = "Trimtab's time or memory as a share of the peer's: shorter is better"
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${bottom + 12}" width="${width}" font-family="sans-serif" font-size="13" fill="${colours.ink}">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="16" y="22" font-weight="bold">${title}</text>`,
    ...grid,
    ...drawn,
    '</svg>\n',
  ].join('\n')
}
