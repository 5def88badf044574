import { messageOf } from '../client/errors.js'
import { backoffMs, pause } from '../client/waiting.js'
import type { Task, TaskContext } from '../controller/operator.js'

/** Runs a task until it is done for good or its signal aborts. It never rejects. */
export async function runTask(task: Task, context: TaskContext): Promise<void> {
  const { signal, log } = context
  for (let failures = 0; !signal.aborted; ) {
    try {
      await task.run(context)
      if (task.every === undefined) return
      failures = 0
      await pause(task.every, signal)
    } catch (error) {
      if (signal.aborted) return
      log.error(messageOf(error))
      await pause(backoffMs(++failures, { firstMs: 250, maxMs: Math.min(task.every ?? Infinity, 300_000) }), signal)
    }
  }
}
