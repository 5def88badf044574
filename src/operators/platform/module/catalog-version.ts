import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../../../client/index.js'
import { stalled } from '../../../index.js'
import { fieldAt } from '../../../kinds/index.js'
import { parseYaml } from '../../../wait/index.js'
import { Blocked } from '../blocked.js'
import type { Module } from '../module-kind.js'
import type { ModuleOptions } from './options.js'

/** Why the Module's chart must not be taken from the catalog that is on disk now. */
export async function catalogMismatch({ spec }: Module, { catalog }: ModuleOptions): Promise<string | undefined> {
  if (!spec.catalogVersion || !catalog || spec.chart.path === undefined) return undefined
  try {
    const found = String(fieldAt(parseYaml(await readFile(join(catalog, 'catalog.yaml')), 'catalog.yaml'), 'version'))
    return found === spec.catalogVersion
      ? undefined
      : `The catalog is at version ${found}, and this Module at ${spec.catalogVersion}, so its release stays as it is`
  } catch (error) {
    throw new Blocked(stalled('CatalogUnreadable', messageOf(error), { recheck: '30s' }))
  }
}
