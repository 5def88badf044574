// Runs Trimtab and its peers in turn. docs/performance.md has the method.
import { writeFileSync } from 'node:fs'
import { InvalidArgumentError, Option, program } from 'commander'
import { chartOf } from './chart.js'
import { contenders } from './contenders.js'
import { summaryOf, tablesOf } from './report.js'
import { rows } from './rows.js'
import { scenarios } from './scenarios.js'

const flags = program
  .name('npm run bench --')
  .addOption(new Option('--only <rows...>', 'run only these rows').choices(rows.map(({ row }) => row)))
  .option('--runs <count>', 'how often each contender runs', runCount, 3)
  .option('--no-others', 'leave out the contenders that no ratio is taken against')
  .option('--json', 'print [{ row, trimtab, peer, ratio }], and the tables on standard error')
  .option('--chart <file>', 'also draw the ratios as SVG')
  .parse()
  .opts()

if (process.platform !== 'linux')
  program.error('The benchmark reads CPU time and memory from /proc, so it needs Linux.')

// Exiting is what ends the programs and the cluster.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

const chosen = rows.filter(({ row, partOf }) => flags.only?.some((name) => name === row || name === partOf) ?? true)
const results = []
for (const name of new Set(chosen.map(({ scenario }) => scenario))) {
  results.push(
    ...(await measure(
      name,
      chosen.filter(({ scenario }) => scenario === name),
    )),
  )
}
console[flags.json ? 'error' : 'log'](tablesOf(results))
if (flags.json) console.log(JSON.stringify(results.map(summaryOf), null, 2))
if (flags.chart) writeFileSync(flags.chart, chartOf(results))

async function measure(name, itsRows) {
  const { peers, others = [], stages = {}, play } = scenarios[name]
  const rowsOf = (contender) => itsRows.filter(({ stage }) => !stage || (stages[contender]?.includes(stage) ?? true))
  const lineUp = ['trimtab', ...peers, ...(flags.others ? others : [])].filter((each) => rowsOf(each).length > 0)
  for (const contender of lineUp) contenders[contender]?.install?.()
  const turns = []
  await play(async (turn) => {
    for (let run = 1; run <= flags.runs; run++) {
      // The order alternates, so that a machine that drifts favours nobody.
      for (const contender of run % 2 ? lineUp : lineUp.toReversed()) {
        const figures = await turn(contender, new Set(rowsOf(contender).map(({ stage }) => stage)))
        const rounded = JSON.stringify(figures, (_, value) => (value.toFixed ? Number(value.toFixed(2)) : value))
        console.error(`${name}, run ${run} of ${flags.runs}, ${contender}: ${rounded}`)
        turns.push({ contender, figures })
      }
    }
  })
  const samplesOf = ({ figure }, who) =>
    turns.flatMap(({ contender, figures }) => (contender === who ? (figures[figure] ?? []) : []))
  return itsRows.map((row) => ({
    ...row,
    samples: Object.fromEntries(lineUp.map((who) => [who, samplesOf(row, who)])),
  }))
}

function runCount(text) {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 99.')
  return Number(text)
}
