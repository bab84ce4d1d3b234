- name: a type error says what was expected and where the value is
  files: {app-config.yaml: "db:\n  port: 1\n", app-config.local.yaml: "# mine\ndb:\n  port: not-a-port\n  tls:\n    on: true\n"}
  expect:
    - get_int: db.port
      error:
        reason: type_mismatch
        source_id: "yaml:app-config.local.yaml"
        line: 3
        column: 9
        mentions: [integer, "app-config.local.yaml:3"]
    - {get_bool: db.port, error: {reason: type_mismatch, mentions: [boolean]}}
    - {get_number: db.port, error: {reason: type_mismatch, mentions: [number]}}
    - {get_list: db.port, error: {reason: type_mismatch, mentions: [list]}}
    - {get_string: db.tls, error: {reason: type_mismatch, line: 4, column: 3, mentions: [string, map]}}
    - {get: db.port.below, error: {reason: type_mismatch, line: 3, mentions: [db.port]}}

- name: a type error names the variable
  yaml: "port: ${DB_PORT}\n"
  env: {DB_PORT: "tcp://service:5432"}
  expect:
    - {get_int: port, error: {reason: type_mismatch, line: 1, column: 7, mentions: [DB_PORT]}}

- name: a type error names a source that has no lines
  load: {sources: [{kind: memory, id: defaults, tree: {port: x}}]}
  expect:
    - {get_int: port, error: {reason: type_mismatch, source_id: defaults, mentions: [defaults]}}

- name: a missing key names the nearest one
  yaml: "database:\n  host: h\n  pool_size: 5\n"
  expect:
    - {get: database.pool_sise, error: {reason: missing, mentions: [pool_size]}}
    - {get: database.poolSize, error: {reason: missing, mentions: [pool_size]}}
    - {get: databse.host, error: {reason: missing, mentions: [database]}}
    - {get: database.something.else, error: {reason: missing, mentions: [database]}}
