id: database
name: Database
description: The orders database and its replicas
value:
  host: ${DB_HOST:db.example.com}
  user: orders
  password: example-password
  pool_size: 20
  replicas:
    - host: replica-1.example.com
      weight: 2
    - host: replica-2.example.com
      weight: 1
