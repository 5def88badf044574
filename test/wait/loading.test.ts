import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'

const module = (source) => `data:text/javascript,${encodeURIComponent(source)}`
const hook = module(`import { writeSync } from 'node:fs'
  export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context))`)
const listModules = module(`import { register } from 'node:module'; register(${JSON.stringify(hook)})`)

test('a check loads nothing that only other commands need', () => {
  const input = '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }'
  const command = ['--import', listModules, 'dist/cli/main.js', 'status', '--local', '-f', '-']
  const { status, stderr } = spawnSync(process.execPath, command, { input, encoding: 'utf8' })
  expect(status).toBe(0)
  expect(stderr).toContain('dist/wait/local.js')
  expect(stderr).not.toMatch(/dist\/(operators|testing|manifests\/crd)|node_modules\/(zod|yaml|jiti|pino)\//)
})
