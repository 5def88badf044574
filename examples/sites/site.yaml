apiVersion: v1
kind: ConfigMap
metadata: { name: shop }
data: { GREETING: hello }
---
apiVersion: web.example.com/v1
kind: Site
metadata: { name: shop }
spec: { image: shop:1.0, config: shop }
