interface Instance {
  readonly securityGroups: readonly string[]
  readonly loadBalancer: string | undefined
}

/** A stand-in for a cloud, held in memory. Things are filed under the uid of the object that asked for them. */
export const cloud = {
  networks: new Map<string, { readonly loadBalancer: string; readonly securityGroups: string[] }>(),
  instances: new Map<string, Instance>(),
}
