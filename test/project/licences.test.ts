import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { root } from '../support/cli.js'
import { folderWith } from '../support/processes.js'

test('the licence check names each package that is not allowed, and no other', () => {
  const allowed = {
    plain: { license: 'MIT' },
    choice: { license: '(GPL-3.0-only OR MIT)' },
    tool: { license: 'MPL-2.0', dev: true },
  }
  const refused = {
    copyleft: { license: 'GPL-3.0-only', dev: true },
    shipped: { license: 'MPL-2.0' },
    both: { license: 'MIT AND GPL-3.0-only' },
    nested: { license: 'GPL-3.0-only AND (ISC OR MIT OR 0BSD)' },
    silent: {},
  }
  const { status, stdout } = spawnSync(process.execPath, [join(root, 'scripts/check-licences.js')], {
    cwd: folderWith({ 'package-lock.json': JSON.stringify({ packages: { ...allowed, ...refused } }) }),
    encoding: 'utf8',
  })
  expect(stdout.match(/^\w+(?=:)/gm)).toEqual(Object.keys(refused))
  expect(status).toBe(1)
})
