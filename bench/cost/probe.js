// Loaded into the operator, to write what it has used as it exits. Counting takes time of its own.
import { readFileSync, writeFileSync } from 'node:fs'
import { GCProfiler, getHeapStatistics, promiseHooks } from 'node:v8'

const options = new URL(import.meta.url).searchParams
const counts = options.get('count') === 'true' ? startCounting() : () => ({})

process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage()
  const [mainNanoseconds] = readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')
  const report = {
    cpuSeconds: Math.round((userCPUTime + systemCPUTime) / 1e4) / 100,
    mainThreadSeconds: Math.round(mainNanoseconds / 1e7) / 100,
    peakMiB: Math.round(maxRSS / 1024),
    ...counts(),
  }
  writeFileSync(options.get('reportFile'), JSON.stringify(report))
})

function startCounting() {
  let promises = 0
  promiseHooks.onInit(() => promises++)
  const profiler = new GCProfiler()
  profiler.start()
  return () => {
    const used = (moment) => moment.heapStatistics.usedHeapSize
    const { statistics } = profiler.stop()
    const freed = statistics.reduce((sum, each) => sum + used(each.beforeGC) - used(each.afterGC), 0)
    const old = ({ heapSpaceStatistics }) =>
      heapSpaceStatistics.find(({ spaceName }) => spaceName === 'old_space').spaceUsedSize
    const promoted = statistics
      .filter(({ gcType }) => gcType === 'Scavenge')
      .reduce((sum, each) => sum + old(each.afterGC) - old(each.beforeGC), 0)
    const inMiB = (bytes) => Math.round(bytes / 2 ** 20)
    return { promises, allocatedMiB: inMiB(freed + getHeapStatistics().used_heap_size), promotedMiB: inMiB(promoted) }
  }
}
