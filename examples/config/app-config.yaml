# The base layer: every setting, with defaults that suit a laptop.
database:
  host: ${DB_HOST:-localhost}
  port: ${DB_PORT:-5432}
  password: ${DB_PASSWORD:-0123}
  pool_size: 20
api:
  timeout: 30s
  origins: [http://localhost:3000]
