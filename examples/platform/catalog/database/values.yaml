image: example.com/database:17.2
replicas: 1
