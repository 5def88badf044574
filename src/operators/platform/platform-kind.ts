import { z } from 'zod'
import { keyedList, maxEntries, type ObjectOf, resource, rule } from '../../index.js'
import { dnsLabel, releaseSettings, version } from './release-settings.js'

export const component = z.object({
  enabled: z.boolean().optional().describe('false uninstalls it. Default: what the catalog says, or else true.'),
  ...releaseSettings,
  // It may still come and go, since the catalog can supply it. The Module refuses a change of the result.
  targetNamespace: rule(releaseSettings.targetNamespace, 'self == oldSelf', 'is immutable'),
  managedBy: z.string().min(1).optional().describe('Another system that runs this Module and writes its status.'),
})

export const Platform = resource('trimtab.dev/v1alpha1', 'Platform', {
  description: 'A set of Helm releases, installed, upgraded and removed in order.',
  scope: 'Cluster',
  categories: ['trimtab'],
  spec: z.object({
    version: version.optional().describe('The catalog version to run. Raise it to upgrade.'),
    profile: dnsLabel.optional().describe("One of the catalog's profiles."),
    components: maxEntries(z.record(z.string(), component), 500).optional(),
    prune: z.boolean().optional().describe('Uninstall a component that vanishes from the spec. Default: false.'),
  }),
  status: z.object({
    version: z.string().describe('The catalog version that is installed.'),
    available: z.string().describe('Ready components out of those enabled, such as 3/4.'),
    components: keyedList(
      z.array(
        z.object({
          name: z.string(),
          state: z.enum(['Ready', 'Progressing', 'Failed', 'Suspended', 'Removing', 'Orphaned']),
          version: z.string().optional(),
          reason: z.string().optional(),
          message: z.string().optional(),
        }),
      ),
      'name',
    ),
  }),
  conditions: ['Components'],
  columns: [
    { name: 'Available', jsonPath: '.status.available' },
    { name: 'Version', jsonPath: '.status.version' },
  ],
})

export type Platform = ObjectOf<typeof Platform>
