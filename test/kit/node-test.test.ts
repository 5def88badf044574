import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { root } from '../support/cli.js'
import { cluster, unique } from '../support/cluster.js'

test('the test kit works under node:test, and leaves nothing that keeps the process alive', async () => {
  const env = { CLUSTER_ADDRESS: JSON.stringify(cluster.address), OPERATOR_NAME: unique('plain') }
  const args = ['--test-reporter=tap', 'test/kit/node-test.js']
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: root, env, timeout: 150_000 })
  expect(stdout).toMatch(/^# pass 1$/m)
})
