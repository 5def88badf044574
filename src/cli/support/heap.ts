import { setFlagsFromString } from 'node:v8'

const flags = {
  // Collects the old generation when it has grown by half. By default V8 may wait for four times as much.
  'heap-growing-percent': 50,
  // Collects the young generation when it is 40% full, not 80%, so that the rest never becomes resident. Its size
  // cannot be set once Node runs.
  'minor-gc-task-trigger': 40,
}

/**
 * Has V8 collect sooner, since a Pod's memory is sized for the peak. A flag holds for the whole process, so a program that
 * embeds an operator is left to choose, and so is whoever gives Node the flag.
 */
export function keepHeapSmall(): void {
  const given = process.execArgv.map((flag) => flag.replaceAll('_', '-').split('=')[0])
  for (const [name, value] of Object.entries(flags)) {
    if (!given.includes(`--${name}`)) setFlagsFromString(`--${name}=${value}`)
  }
}
