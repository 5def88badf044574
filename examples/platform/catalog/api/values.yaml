image: example.com/api:2.4.0
replicas: 1
migrationImage: example.com/migrate:2.4.0
