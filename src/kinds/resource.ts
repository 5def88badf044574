import type { z } from 'zod'
import { type Kind, type KindOptions, kind } from './kind.js'
import type { Condition, Frozen, Metadata } from './object.js'

/** Conditions that the runtime derives. No controller answers for them. */
export const derivedConditions: readonly string[] = ['Ready', 'Reconciling', 'Stalled', 'Paused']

export interface PrinterColumn {
  readonly name: string
  readonly jsonPath: string
  readonly type?: 'string' | 'integer' | 'number' | 'boolean' | 'date'
  readonly description?: string
  /** Above 0, the column shows only with `-o wide`. */
  readonly priority?: number
}

export interface ResourceOptions<
  Spec extends z.ZodType = z.ZodType,
  Status extends z.ZodType = z.ZodType,
  Type extends string = string,
> extends KindOptions {
  readonly spec: Spec
  /** Fields beside the conditions. All are optional when read, since controllers fill them at different times. */
  readonly status?: Status
  /** One per controller. `Ready` is derived from these. */
  readonly conditions: readonly Type[]
  /** Conditions of controllers that no longer exist. The next status write removes them. */
  readonly retiredConditions?: readonly string[]
  readonly description?: string
  readonly shortNames?: readonly string[]
  readonly categories?: readonly string[]
  /** Shown by `kubectl get` between Ready and Age. */
  readonly columns?: readonly PrinterColumn[]
  readonly scale?: {
    readonly specReplicasPath: string
    readonly statusReplicasPath: string
    readonly labelSelectorPath?: string
  }
}

export interface CustomObject<ApiVersion extends string, Name extends string, Spec, Status> {
  readonly apiVersion: ApiVersion
  readonly kind: Name
  readonly metadata: Metadata
  readonly spec: Frozen<Spec>
  readonly status?: Frozen<Partial<Status>> & {
    readonly observedGeneration?: number
    readonly conditions?: readonly Condition[]
  }
}

/** A kind that this program defines: it has a schema, a CRD and conditions. */
export interface Resource<
  ApiVersion extends string = string,
  Name extends string = string,
  Spec extends z.ZodType = z.ZodType,
  Status extends z.ZodType = z.ZodType,
  Type extends string = string,
> extends Kind<CustomObject<ApiVersion, Name, z.output<Spec>, z.output<Status>>> {
  readonly definition: ResourceOptions<Spec, Status, Type>
}

export function resource<
  ApiVersion extends string,
  Name extends string,
  Spec extends z.ZodType,
  Type extends string,
  Status extends z.ZodType = z.ZodObject<Record<never, never>>,
>(
  apiVersion: ApiVersion,
  name: Name,
  options: ResourceOptions<Spec, Status, Type>,
): Resource<ApiVersion, Name, Spec, Status, Type> {
  const described = kind<CustomObject<ApiVersion, Name, z.output<Spec>, z.output<Status>>>(apiVersion, name, options)
  if (!described.group.includes('.')) {
    throw new TypeError(`${name}: the group of a custom resource is a domain, as in "web.example.com/v1"`)
  }
  options.conditions.forEach((type, position) => {
    if (!/^[A-Z][A-Za-z0-9]*$/.test(type)) throw new TypeError(`${name}: write condition "${type}" in PascalCase`)
    if (derivedConditions.includes(type))
      throw new TypeError(`${name}: condition ${type} is derived; pick another name`)
    if (options.conditions.indexOf(type) < position) throw new TypeError(`${name}: condition ${type} is listed twice`)
  })
  const definition = Object.freeze({ ...options, conditions: Object.freeze([...options.conditions]) })
  return Object.freeze({ ...described, definition })
}

export function isResource(kind: Kind): kind is Resource {
  return 'definition' in kind
}
