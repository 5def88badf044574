apiVersion: infrastructure.example.com/v1
kind: CloudCluster
metadata: { name: main }
spec: { region: north }
---
apiVersion: infrastructure.example.com/v1
kind: CloudMachine
metadata: { name: worker }
spec: { cluster: main, securityGroups: [ssh] }
