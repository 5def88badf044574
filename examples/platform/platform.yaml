# A diamond: api and worker both need the database, and the frontend needs them both.
apiVersion: trimtab.dev/v1alpha1
kind: Platform
metadata:
  name: main
spec:
  components:
    database:
      chart: { path: database }
      targetNamespace: data
    api:
      chart: { path: api }
      targetNamespace: web
      dependsOn: [database]
      values: { replicas: 2 }
    worker:
      chart: { path: worker }
      targetNamespace: web
      dependsOn: [database]
    frontend:
      chart: { path: frontend }
      targetNamespace: web
      dependsOn: [api, worker]
      valuesFrom:
        - configMapRef: { name: frontend-values, optional: true }
