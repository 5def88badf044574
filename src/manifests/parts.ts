export const manifestParts = ['namespace', 'crds', 'rbac', 'policies', 'deployment', 'webhooks'] as const
export type ManifestPart = (typeof manifestParts)[number]
