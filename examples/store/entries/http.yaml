id: http
name: HTTP server
description: The public API
value:
  port: ${HTTP_PORT:3111}
  log_level: info
  compression: true
  origins:
    - https://example.com
    - https://admin.example.com
  # Raised for the mobile app, which sends its queue all at once.
  rate_limit:
    per_second: 50
    burst: 200
