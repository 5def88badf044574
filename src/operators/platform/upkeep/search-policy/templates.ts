import { fieldAt } from '../../../../kinds/index.js'
import type { Api } from './api.js'
import { type Collection, equivalent, leavesOf, markerOf, type Stored } from './collection.js'
import type { SearchPolicy } from './kind.js'

type Template = SearchPolicy['spec']['indexTemplates'][number]

interface Body {
  readonly template?: { readonly settings?: object | undefined; readonly mappings?: object | undefined }
  readonly data_stream?: object | undefined
}

/** Composable index templates, marked in `_meta`. Their API has no lock but `create`. */
export function templates(api: Api, owner: string): Collection<Template, Stored & { readonly body: Body }> {
  const pathOf = (name: string): string => `/_index_template/${encodeURIComponent(name)}`
  return {
    noun: 'template',
    async list() {
      const answer = await api.read<{ index_templates: { name: string; index_template: Body }[] }>('/_index_template')
      return (answer?.index_templates ?? []).map(({ name, index_template: body }) => ({
        name,
        body,
        own: fieldAt(body, '_meta', 'managed_by') === markerOf(owner, name),
      }))
    },
    async ensure({ name, indexPatterns, priority, dataStream, composedOf, settings, mappings }, live) {
      const body = {
        index_patterns: indexPatterns,
        priority,
        composed_of: composedOf,
        data_stream: dataStream ? {} : undefined,
        template: { settings, mappings },
        _meta: { managed_by: markerOf(owner, name) },
      }
      if (live && equivalent(comparable(body), comparable(live.body))) return
      await api.write('PUT', `${pathOf(name)}?create=${!live}`, body)
    },
    remove: ({ name }) => api.write('DELETE', pathOf(name)),
  }
}

/** The server puts every setting under `index`, and fills in a data stream's timestamp field. */
function comparable(body: Body): object {
  const settings = leavesOf(body.template?.settings).map(([path, value]) => [path.replace(/^index\./, ''), value])
  return {
    ...body,
    data_stream: Boolean(body.data_stream),
    template: { ...body.template, settings: Object.fromEntries(settings) },
  }
}
