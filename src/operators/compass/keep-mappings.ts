import { type Controller, controller, ready, unused } from '../../index.js'
import { hasModule, Kyma } from './kyma.js'
import { Mapping } from './mapping.js'
import { finalizer, mappingLabels, metadataFrom, recordOf } from './record.js'
import type { Settings } from './settings.js'

/** Gives each Kyma with the module a mapping. It is no child: nothing but a finished cleanup may remove it. */
export function keepMappings({ dryRun }: Settings): Controller {
  return controller(Kyma, {
    name: 'mapping',
    reads: [Mapping],
    wakeOnStatus: true,
    permissions: [{ apiGroups: [Mapping.group], resources: [Mapping.plural], verbs: ['create'] }],
    async reconcile(kyma, { get, client }) {
      if (!hasModule(kyma)) return unused()
      const { name } = kyma.metadata
      if (await get(Mapping, name)) return ready()
      const { labels, annotations } = metadataFrom(kyma, recordOf({}))
      const marks = dryRun && { [mappingLabels.dryRun]: 'Yes' }
      const metadata = { name, labels: { ...labels, ...marks }, annotations, finalizers: [finalizer] }
      await client.create(Mapping, { metadata, spec: {} })
      return ready()
    },
  })
}
