import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { readCatalog } from './catalog.js'
import { compareVersions } from './versions.js'

async function read(files, profile) {
  const directory = await mkdtemp(join(tmpdir(), 'trimtab-catalog-'))
  onTestFinished(() => rm(directory, { recursive: true }))
  await mkdir(join(directory, 'profiles'))
  for (const [name, content] of Object.entries(files)) await writeFile(join(directory, name), content)
  return readCatalog(directory, profile)
}

const text = 'version: 1.2.0\ncomponents:\n  db:\n    dependsOn:\n    values: { name: café, gone: null }\n  api:\n'
const layer = { db: { values: { name: 'café', gone: null } }, api: {} }

test.each([
  ['clean', 'catalog.yaml', text],
  ['with a byte order mark and CRLF', 'catalog.yaml', `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', 'catalog.yaml', Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['between document marks', 'catalog.yaml', `# Ours\n---\n${text}---\n`],
  ['under another spelling of its name', 'Catalog.yml', text],
])('a catalog %s', async (_form, name, content) => {
  const { version, layers } = await read({ [name]: content })
  expect([version, layers[0].components]).toEqual(['1.2.0', layer])
})

test.each([
  [{ 'catalog.yaml': 'version: 1.10' }, 'catalog.yaml: version must be a string, but YAML reads it as a number'],
  [{ 'catalog.yaml': '- a' }, 'catalog.yaml: the file:'],
  [{ 'catalog.yaml': text, 'catalog.yml': text }, 'has both catalog.yaml and catalog.yml'],
  [{ 'catalog.yaml': `${text}#${'x'.repeat(4 << 20)}` }, 'larger than 4 MiB'],
  [{ 'profiles/base.yaml': 'components: { a: { chart: { pth: a } } }' }, 'components.a.chart.pth is not a known field'],
  [{ 'profiles/base.yaml': 'components: { a: { enabled: "false" } }' }, 'profiles/base.yaml: components.a.enabled'],
])('a mistake is named: %#', async (files, message) => {
  await expect(read(files)).rejects.toThrow(message)
})

test('versions compare as semantic versions', () => {
  const ascending = ['0.9', '1.0.0-rc.2', '1.0.0-rc.10', 'v1', '1.9.0', '1.10.0']
  expect(ascending.toReversed().sort(compareVersions)).toEqual(ascending)
  expect(compareVersions('v1.2', '1.2.0+build.5')).toBe(0)
})
