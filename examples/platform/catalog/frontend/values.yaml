image: example.com/frontend:5.1.0
replicas: 1
greeting: Hello
