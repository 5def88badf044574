image: example.com/worker:2.4.0
replicas: 1
