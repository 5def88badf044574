apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schemas.database.example.com
spec:
  group: database.example.com
  scope: Namespaced
  names: { kind: Schema, plural: schemas, singular: schema }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                owner: { type: string }
