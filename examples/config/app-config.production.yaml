# Applied when DAGSTACK_ENV=production.
database:
  host: db.example.com
  pool_size: 100
api:
  origins: [https://example.com, https://admin.example.com]
