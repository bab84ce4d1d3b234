cors_origins: [http://localhost:5173]
db:
  password: development
auth:
  signing_key: for-development-only
