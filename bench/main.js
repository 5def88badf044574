// Runs Trimtab and its peers in turn. docs/performance.md has the method.
import { writeFileSync } from 'node:fs'
import { InvalidArgumentError, Option, program } from 'commander'
import { contenders } from './contenders.js'
import { chartOf } from './report/chart.js'
import { bestPeerOf, summaryOf, tablesOf } from './report/tables.js'
import { Turns } from './report/turns.js'
import { rows } from './rows.js'
import { scenarios } from './scenarios.js'

const flags = program
  .name('npm run bench --')
  .addOption(new Option('--only <rows...>', 'run only these rows').choices(rows.map(({ row }) => row)))
  .option('--runs <count>', 'how often each contender runs', runCount, 3)
  .option('--repeat-all', 'also repeat the slow contenders that otherwise run once')
  .option('--no-others', 'leave out the contenders that no ratio is taken against')
  .option('--size <share>', 'use this share of the objects, such as 0.05, to try the benchmark out', share, 1)
  .option('--results <file>', 'add each turn to this file as it ends, and skip the turns that it already has')
  .option('--report', 'run nothing, and show what the file of --results has')
  .option('--json', 'print [{ row, trimtab, peer, ratio }], and the tables on standard error')
  .option('--chart <file>', 'also draw the ratios as SVG')
  .parse()
  .opts()

if (flags.report && !flags.results) program.error('--report needs --results.')
if (process.platform !== 'linux' && !flags.report)
  program.error('The benchmark reads CPU time and memory from /proc, so it needs Linux.')

// Exiting is what ends the programs and the cluster.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

const sized = (count) => Math.max(2, Math.round(count * flags.size))
const chosen = rows
  .filter(({ row, partOf }) => flags.only?.some((name) => name === row || name === partOf) ?? true)
  .map((row) => ({ subject: 'trimtab', ...row }))
const turns = openTurns()
for (const name of flags.report ? [] : new Set(chosen.map(({ scenario }) => scenario))) {
  await measure(name).catch((error) => {
    console.error(`${name} failed:`, error)
    process.exitCode = 1
  })
}
report()

function openTurns() {
  try {
    return new Turns(flags.results, flags.size)
  } catch (error) {
    program.error(error.message)
  }
}

/** Those who have a figure in this row. */
function lineUpOf({ scenario, subject, stage }) {
  const { peers, others = [], stages = {} } = scenarios[scenario]
  const all = [subject, ...peers, ...(flags.others ? others : [])]
  return all.filter((contender) => !stage || (stages[contender]?.includes(stage) ?? true))
}

/** The turns that the chosen rows still lack. The order alternates, so that a machine that drifts favours nobody. */
function turnsLeftIn(scenario) {
  const itsRows = chosen.filter((row) => row.scenario === scenario)
  const lineUp = [...new Set(itsRows.flatMap(lineUpOf))]
  const once = (!flags.repeatAll && scenarios[scenario].once) || []
  return Array.from({ length: flags.runs }, (_, index) => index + 1).flatMap((run) =>
    (run % 2 ? lineUp : lineUp.toReversed()).flatMap((contender) => {
      const lacking = itsRows.filter(
        (row) => lineUpOf(row).includes(contender) && !turns.figuresOf(row, contender).has(run),
      )
      if (lacking.length === 0 || (run > 1 && once.includes(contender))) return []
      return { run, contender, stages: new Set(lacking.map(({ stage }) => stage)) }
    }),
  )
}

async function measure(scenario) {
  const left = turnsLeftIn(scenario)
  if (left.length === 0) return
  const { install, play } = scenarios[scenario]
  install?.()
  for (const contender of new Set(left.map(({ contender }) => contender))) contenders[contender]?.install?.()
  const takeTurns = async (turn) => {
    for (const { run, contender, stages } of left) {
      const startedAt = performance.now()
      const figures = await turn({ contender, stages, sized, run })
      turns.add({ scenario, contender, run, figures })
      const rounded = JSON.stringify(figures, (_, value) => (value.toFixed ? Number(value.toFixed(2)) : value))
      const took = Math.round((performance.now() - startedAt) / 1000)
      console.error(`${scenario}, run ${run} of ${flags.runs}, ${contender}, in ${took} s: ${rounded}`)
    }
  }
  await play(takeTurns, sized)
}

function report() {
  const all = chosen.map((row) => {
    const samples = lineUpOf(row).map((contender) => [contender, [...turns.figuresOf(row, contender).values()]])
    return { ...row, samples: Object.fromEntries(samples.filter(([, values]) => values.length > 0)) }
  })
  const results = all.filter((result) => result.samples[result.subject] && bestPeerOf(result))
  console[flags.json ? 'error' : 'log'](tablesOf(results))
  if (flags.json) console.log(JSON.stringify(results.map(summaryOf), null, 2))
  if (flags.chart) writeFileSync(flags.chart, chartOf(results))
  const unfinished = [...new Set(chosen.map(({ scenario }) => scenario))].filter((name) => turnsLeftIn(name).length > 0)
  if (unfinished.length > 0) console.error(`\nTurns are missing in: ${unfinished.join(', ')}`)
  if (turns.commits.length > 1) console.error(`\nThe results are from several commits: ${turns.commits.join(', ')}`)
  if (flags.size !== 1) console.error(`\nThese figures are for ${flags.size} of the objects.`)
}

function runCount(text) {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 99.')
  return Number(text)
}

function share(text) {
  if (!(Number(text) > 0 && Number(text) <= 1)) throw new InvalidArgumentError('Give a number above 0, and at most 1.')
  return Number(text)
}
