apiVersion: my-operator.example.com/v1
kind: Greeting
metadata: { name: world }
spec: { to: world }
