import { fieldAt } from '../../base/json.js'
import type { KubeObject } from '../../kinds/object.js'
import type { Controller } from '../api/declaration.js'

/** Cluster API's conventions. For the annotations only presence counts. */
export const managedByAnnotation = 'cluster.x-k8s.io/managed-by'
const pausedAnnotation = 'cluster.x-k8s.io/paused'
export const watchFilterLabel = 'cluster.x-k8s.io/watch-filter'

/**
 * Whether the object has the `cluster.x-k8s.io/managed-by` annotation, by which controllers leave it to another
 * system.
 */
export function isExternallyManaged(object: KubeObject): boolean {
  return object.metadata.annotations?.[managedByAnnotation] !== undefined
}

/** Why a controller must leave an object alone. */
export type Hold = { readonly cause: 'someone-else' } | { readonly cause: 'paused'; readonly message: string }

export function holdOn(controller: Controller, object: KubeObject, parent?: KubeObject): Hold | undefined {
  if (isExternallyManaged(object) !== (controller.externalManager ?? false)) return { cause: 'someone-else' }
  const causes: string[] = []
  if (parent && fieldAt(parent, 'spec', 'paused') === true)
    causes.push(`${parent.kind} ${parent.metadata.name} has spec.paused`)
  if (object.metadata.annotations?.[pausedAnnotation] !== undefined)
    causes.push(`annotation ${pausedAnnotation} is set`)
  return causes.length > 0 ? { cause: 'paused', message: causes.join(', ') } : undefined
}
