import { fieldAt, type Manifest } from '../../../kinds/index.js'
import { parseYamlDocuments } from '../../../wait/index.js'

/** The objects in text that Helm rendered, with lists flattened. */
export function objectsOf(text: string): Manifest[] {
  return parseYamlDocuments(text, "the release's manifest").flatMap(flattened)
}

export function manifestOf(objects: readonly Manifest[]): string {
  return objects.map((object) => `---\n${JSON.stringify(object)}\n`).join('')
}

function flattened(value: unknown): Manifest[] {
  const items = fieldAt(value, 'items')
  if (Array.isArray(items) && String(fieldAt(value, 'kind')).endsWith('List')) return items.flatMap(flattened)
  return fieldAt(value, 'kind') && fieldAt(value, 'metadata', 'name') ? [value as Manifest] : []
}
