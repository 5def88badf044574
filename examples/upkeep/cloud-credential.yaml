# A Rancher cloud credential, kept current in the clusters that use it: one target for each. Their `region` stays.
apiVersion: trimtab.dev/v1alpha1
kind: Mirror
metadata: { name: cloud-credential }
spec:
  source: { kind: Secret, namespace: cattle-global-data, name: cc-example }
  targets:
    - namespace: c-example
      name: c-example-principal
      mode: Merge
      keys:
        ocicredentialConfig-tenancyId: tenancy
        ocicredentialConfig-userId: user
        ocicredentialConfig-fingerprint: fingerprint
        ocicredentialConfig-passphrase: passphrase
        ocicredentialConfig-privateKeyContents: key
