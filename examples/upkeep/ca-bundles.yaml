# Verrazzano's CA chain: the issuer's certificate goes into the platform's bundle, and the bundle on to its users.
apiVersion: trimtab.dev/v1alpha1
kind: Mirror
metadata: { name: issuer-ca }
spec:
  source: { kind: Secret, namespace: cert-manager, name: verrazzano-ca-certificate-secret }
  targets:
    - { namespace: verrazzano-system, name: verrazzano-tls-ca, mode: Merge, keys: { tls.crt: cacerts.pem } }
---
apiVersion: trimtab.dev/v1alpha1
kind: Mirror
metadata: { name: ca-bundle }
spec:
  source: { kind: Secret, namespace: verrazzano-system, name: verrazzano-tls-ca }
  targets:
    - namespace: cattle-system
      name: tls-ca
      mode: Merge
      keys: { cacerts.pem: cacerts.pem }
      restart: [{ kind: Deployment, name: rancher }]
    - { namespace: verrazzano-mc, name: verrazzano-local-ca-bundle, keys: { cacerts.pem: ca-bundle } }
