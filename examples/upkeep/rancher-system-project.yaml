# Files the platform's namespaces into Rancher's System project, unless they are in a project already.
apiVersion: trimtab.dev/v1alpha1
kind: NamespaceRule
metadata: { name: rancher-system-project }
spec:
  selector:
    matchExpressions: [{ key: verrazzano.io/namespace, operator: Exists }]
  exceptAnnotated: { management.cattle.io/system-namespace: "true" }
  existing: SkipNamespace
  lookup:
    apiVersion: management.cattle.io/v3
    kind: Project
    namespace: local # every cluster that Rancher manages has a System project; this is its own
    where: { spec.displayName: System }
  labels:
    field.cattle.io/projectId: ${metadata.name}
  annotations:
    field.cattle.io/projectId: ${spec.clusterName}:${metadata.name}
