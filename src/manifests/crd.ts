import { maxMessageLength, summarise } from '../controller/conditions.js'
import { resourceName } from '../kinds/kind.js'
import type { Manifest } from '../kinds/object.js'
import type { PrinterColumn, Resource } from '../kinds/resource.js'
import { SchemaError } from './constraints.js'
import type { JsonSchema } from './json-schema.js'
import { structuralSchema } from './structural-schema.js'

const conditionsSchema: JsonSchema = {
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['type'],
  items: {
    type: 'object',
    required: ['type', 'status'],
    properties: {
      type: { type: 'string' },
      status: { type: 'string', enum: ['True', 'False', 'Unknown'] },
      reason: { type: 'string' },
      message: { type: 'string', maxLength: 8 * maxMessageLength },
      observedGeneration: { type: 'integer', format: 'int64' },
      lastTransitionTime: { type: 'string', format: 'date-time' },
    },
  },
}

const ofReady = (field: string): string => `.status.conditions[?(@.type=="Ready")].${field}`

export function crdOf(resource: Resource): Manifest {
  const { group, version, kind, plural, namespaced, definition } = resource
  const { conditions, description, shortNames, categories, columns = [], scale } = definition
  const spec = structuralSchema(definition.spec, `${kind}.spec`)
  const printed: PrinterColumn[] = [
    { name: 'Ready', jsonPath: ofReady('status') },
    ...columns,
    { name: 'Reason', jsonPath: ofReady('reason') },
    { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' },
    { name: 'Message', jsonPath: ofReady('message'), priority: 1 },
  ]
  // A controller can count on `spec`. Rules on it might refuse an empty one, and the server checks defaults by them.
  const specRequired = spec.required || spec['x-kubernetes-validations']?.some(({ rule }) => !rule.includes('oldSelf'))
  const openAPIV3Schema = {
    type: 'object',
    description,
    required: specRequired ? ['spec'] : undefined,
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: specRequired ? spec : { ...spec, default: spec.default ?? {} },
      status: statusSchema(resource),
    },
  }
  return JSON.parse(
    JSON.stringify({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: resourceName(resource), annotations: { 'trimtab.dev/conditions': conditions.join(',') } },
      spec: {
        group,
        scope: namespaced ? 'Namespaced' : 'Cluster',
        names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories },
        versions: [
          {
            name: version,
            served: true,
            storage: true,
            subresources: { status: {}, scale },
            additionalPrinterColumns: printed.map((column) => ({ ...column, type: column.type ?? 'string' })),
            schema: { openAPIV3Schema },
          },
        ],
      },
    }),
  )
}

/** The default makes a new object read as not ready before any controller has seen it. */
function statusSchema({ kind, definition }: Resource): object {
  const own = definition.status ? structuralSchema(definition.status, `${kind}.status`) : {}
  const reserved = ['conditions', 'observedGeneration'].find((field) => own.properties?.[field])
  if (reserved) throw new SchemaError(`${kind}.status.${reserved}`, 'this field twice', 'the runtime declares it')
  const conditions = summarise([], definition.conditions).map((each) => ({
    ...each,
    lastTransitionTime: '1970-01-01T00:00:00Z',
  }))
  return {
    ...own,
    type: 'object',
    required: undefined,
    properties: {
      ...own.properties,
      observedGeneration: { type: 'integer', format: 'int64' },
      conditions: conditionsSchema,
    },
    default: definition.conditions.length > 0 ? { observedGeneration: 0, conditions } : undefined,
  }
}
