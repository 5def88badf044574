import { cp, mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { testCatalog } from '../support/platform.js'
import { folderWith } from '../support/processes.js'

/** A folder that lasts until the test ends. `write` takes text, bytes, an object for YAML, or null to delete. */
export async function folder(files = {}) {
  const path = folderWith()
  const write = async (changes) => {
    for (const [name, content] of Object.entries(changes)) {
      const file = join(path, name)
      await mkdir(dirname(file), { recursive: true })
      if (content === null) await rm(file, { recursive: true })
      else {
        await writeFile(join(path, '.new'), content.constructor === Object ? stringify(content) : content)
        await rename(join(path, '.new'), file)
      }
    }
  }
  await write(files)
  return { path, write }
}

/** A catalog with a copy of the chart `objects` under each of these names. */
export async function shippedCatalog(charts, files) {
  const catalog = await folder()
  for (const name of charts) await cp(join(testCatalog, 'objects'), join(catalog.path, name), { recursive: true })
  await catalog.write(files)
  return catalog
}
