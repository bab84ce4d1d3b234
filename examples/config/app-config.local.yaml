# One developer's overrides.
database:
  pool_size: 5
api:
  timeout: 2m
