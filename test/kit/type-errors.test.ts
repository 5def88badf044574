import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { root } from '../support/cli.js'

const folder = `${root}test/kit/type-errors`

test("an author's mistakes do not compile, and the errors name them", async () => {
  const lines = readFileSync(`${folder}/mistakes.ts`, 'utf8').split('\n')
  const expected = lines.flatMap((line, index) => {
    const [, words] = /^\s*\/\/ error: (.*)/.exec(line) ?? []
    return words ? [[index + 2, expect.stringContaining(words)]] : []
  })
  const compile = promisify(execFile)(`${root}node_modules/.bin/tsc`, ['--pretty', 'false'], { cwd: folder })
  const { stdout } = await compile.catch((error) => error)
  const errors = stdout.split(/^(?=\S)/m).map((error) => [Number(/\((\d+),/.exec(error)?.[1]), error])
  expect(errors).toEqual(expected)
})
