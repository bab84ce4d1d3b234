# A JSON Schema in the place of a model. The core alone judges, so the languages must agree on every word of an error.
# Rust and Go read into their untyped values, where a duration is its text. In Node it is milliseconds.

- name: strings convert, and defaults fill in absent keys at every depth
  yaml: |
    s:
      name: ${NAME}
      port: ${PORT}
      max_body: 2KiB
      servers: [{host: a}, {host: b, weight: "3"}]
      unknown: "5"
  env: {NAME: "0123", PORT: "443"}
  expect:
    - get_section: s
      schema: &service |
        {"type": "object", "required": ["name"], "properties": {
          "name": {"type": "string"},
          "port": {"type": "integer", "minimum": 1, "maximum": 65535, "default": 8080},
          "mode": {"enum": ["dev", "prod"], "default": "dev"},
          "max_body": {"type": ["integer", "string"], "format": "byte-size", "maximum": 1048576, "default": "1KiB"},
          "pin": {"type": "string", "writeOnly": true, "pattern": "^[0-9]+$"},
          "db": {"type": "object", "additionalProperties": false,
                 "properties": {"pool_size": {"type": "integer", "default": 5}}},
          "servers": {"type": "array", "items": {"$ref": "#/$defs/Server"}}},
         "$defs": {"Server": {"type": "object", "required": ["host"],
                   "properties": {"host": {"type": "string"}, "weight": {"type": "integer", "default": 1}}}}}
      is:
        name: "0123"
        port: 443
        mode: dev
        max_body: 2048
        db: {pool_size: 5}
        servers: [{host: a, weight: 1}, {host: b, weight: 3}]
        unknown: "5"

- name: one error lists every fault
  yaml: "s:\n  port: 70000\n  max_body: 2MiB\n  pin: swordfish\n  db: {pool_sise: 1}\n  servers: [{weight: heavy}]\n"
  hidden: [swordfish]
  expect:
    - get_section: s
      schema: *service
      error:
        reason: validation_failed
        path: s.port
        line: 2
        mentions:
          - expected at most 65535
          - expected at most 1048576
          - s.pin
          - did you mean 'pool_size'?
          - s.servers[0].weight
          - s.servers[0].host
          - s.name

- name: a duration is text, however an exporter spelt it
  yaml: "set: {a: 30s, b: 30s}\nlong: {b: 2m}\nbare: {a: 30}\n"
  expect:
    - get_section: set
      schema: &durations |
        {"type": "object", "properties": {
          "a": {"type": "string", "format": "duration", "default": "PT1M30S"},
          "b": {"type": "number", "format": "duration", "maximum": 60000, "default": 250}}}
      is: {a: !ms 30000, b: !ms 30000}
      rust: &set {is: {a: 30s, b: 30s}}
      go: *set
      node: {is: {a: 30000, b: 30000}}
    - get_section: absent
      schema: *durations
      is: {a: !ms 90000, b: !ms 250}
      rust: &absent {is: {a: 1m30s, b: 250ms}}
      go: *absent
      node: {is: {a: 90000, b: 250}}
    - {get_section: long, schema: *durations, error: {reason: validation_failed, path: long.b}}
    - {get_section: bare, schema: *durations, error: {reason: validation_failed, path: bare.a}}

- name: a union's member gives its defaults, if a tag tells which it is
  yaml: "s: {a: {kind: disk}, b: {kind: s3}}\n"
  expect:
    - get_section: s
      schema: |
        {"additionalProperties": {"oneOf": [
          {"type": "object", "properties": {"kind": {"const": "disk"}, "size": {"default": 1}}},
          {"type": "object", "properties": {"kind": {"const": "s3"}, "bucket": {"default": "b"}}}]}}
      is: {a: {kind: disk, size: 1}, b: {kind: s3, bucket: b}}

- name: a required map with free keys is not supplied
  yaml: "s: {other: 1}\n"
  expect:
    - get_section: s
      schema: '{"required": ["limits"], "properties": {"limits": {"type": "object"}}}'
      error: {reason: validation_failed, path: s.limits}

- name: an absent section is missing if it has a required key
  yaml: "other: 1\n"
  expect:
    - {get_section: s, schema: *service, error: missing}

- name: at the load, its defaults are a layer, variables find its fields, and its secrets are masked
  yaml: "name: shop\n"
  env: {APP_DB_POOL_SIZE: "7", APP_PIN: "918273", APP_SERVERS: '[{"host": "a"}]'}
  load: {schema: *service, env_prefix: APP_}
  hidden: ["918273"]
  expect:
    - {get_int: port, is: 8080}
    - {explain: port, like: {source_id: defaults}}
    - {get_int: db.pool_size, is: 7}
    - {snapshot: , like: {pin: "[MASKED]", max_body: 1KiB}}

- name: the settings are the converted values
  yaml: "name: shop\nservers: [{host: a}]\n"
  env: {APP_PORT: "9"}
  load: {schema: *service, env_prefix: APP_}
  expect:
    - settings:
      like: {name: shop, port: 9, mode: dev, db: {pool_size: 5}, servers: [{host: a, weight: 1}], max_body: 1024}

- name: a load that does not fit fails, and names the variable for a missing key
  yaml: "port: 0\n"
  load: {schema: *service, env_prefix: APP_}
  load_error: {reason: validation_failed, path: port, line: 1, mentions: [expected at least 1, APP_NAME]}

- name: a later change must fit too
  yaml: "name: shop\n"
  load: {schema: *service}
  expect:
    - {set: port, value: 70000, error: {reason: reload_rejected, mentions: [expected at most 65535]}}
    - {set: port, value: "81"}
    - {settings: , like: {port: 81}}

- name: an unknown key warns
  yaml: "name: shop\nprot: 1\n"
  load: {schema: *service}
  warnings: [[prot, "did you mean 'port'?"]]
  expect:
    - {get_int: port, is: 8080}

- name: a field's own variables and other keys
  yaml: "size: 3\n"
  env: {DATABASE_URL: "pg://h"}
  load:
    env_prefix: APP_
    strict_keys: true
    schema: |
      {"type": "object", "required": ["url", "pool_size"], "properties": {
        "url": {"type": "string", "x-variables": ["DB_URL", "DATABASE_URL"]},
        "pool_size": {"type": "integer", "x-aliases": ["size"]}}}
  expect:
    - {settings: , is: {url: "pg://h", pool_size: 3}}

- name: a prefixed variable wins over a field's own, also under the field's other key
  env: {APP_ADDRESS: own, DATABASE_URL: shared}
  load:
    no_file: true
    env_prefix: APP_
    schema: |
      {"type": "object", "properties": {"url": {"type": "string", "x-variables": ["DATABASE_URL"], "x-aliases": ["address"]}}}
  expect:
    - {get: "", is: {url: own}}
