- name: a variable overrides the key with its loose name
  yaml: "common: {chanNamePrefix: a}\ndb: {pool_size: 1, read-only: false}\n"
  process_env: {APP_COMMON_CHANNAMEPREFIX: b, APP_DB_POOL_SIZE: "02", APP_DB_READONLY: "true", OTHER_DB_POOL_SIZE: "3"}
  load: &app {sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: APP_}]}
  expect:
    - {get: "", is: {common: {chanNamePrefix: b}, db: {pool_size: "02", read-only: "true"}}}
    - {get_int: db.pool_size, is: 2}
    - {explain: db.pool_size, like: {source_id: "env:APP_", variables: [APP_DB_POOL_SIZE], overridden: [{value: 1}]}}

- name: it is a layer like any other
  yaml: "a: file\nb: file\n"
  process_env: {APP_A: env, APP_B: env}
  load:
    sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: APP_}, {kind: memory, id: top, tree: {b: top}}]
  expect:
    - {get: "", is: {a: env, b: top}}
    - {source_ids: , is: ["yaml:app-config.yaml", "env:APP_", top]}
    - {set_env: {APP_A: null}}
    - {reload: }
    - {get: a, is: file}

- name: a variable follows a key that appears later
  yaml: "a: 1\n"
  process_env: {APP_POOL_SIZE: "2"}
  load: *app
  warnings: [[APP_POOL_SIZE]]
  expect:
    - {write: app-config.yaml, text: "poolSize: 1\n"}
    - {reload: }
    - {get: "", is: {poolSize: "2"}}

- name: two keys with the loose name
  yaml: "db: {pool_size: 1, pool: {size: 2}}\n"
  process_env: {APP_DB_POOL_SIZE: "3"}
  load: *app
  load_error: {reason: validation_failed, mentions: [APP_DB_POOL_SIZE, db.pool_size, db.pool.size]}

- name: a double underscore creates a key, and anything else warns
  yaml: "db: {port: 1}\n"
  process_env: {APP_CACHE__MAX_SIZE: "5", APP_DB__USER: u, APP_DB_PROT: s3cret-value}
  load: *app
  warnings: [[APP_DB_PROT, db.port]]
  hidden: [s3cret-value]
  expect:
    - {get: "", is: {db: {port: 1, user: u}, cache: {max_size: "5"}}}

- name: an empty prefix only overrides
  yaml: "db: {port: 1}\n"
  process_env: {DB_PORT: "2", NEW__KEY: x, DB_PROT: "3"}
  load: {sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: ""}]}
  expect:
    - {get: "", is: {db: {port: "2"}}}

- name: over a list or a map
  yaml: "hosts: [a]\nports: [1]\nlimits: {read: 1, write: 1}\ntext: x\n"
  process_env: {APP_HOSTS: "b, c", APP_PORTS: "[2, 3]", APP_LIMITS: '{"write": 2}', APP_TEXT: "[1,${X}]"}
  load: *app
  expect:
    - {get: "", is: {hosts: [b, c], ports: [2, 3], limits: {read: 1, write: 2}, text: "[1,${X}]"}}

- name: text over a map
  yaml: "limits: {read: 1}\n"
  process_env: {APP_LIMITS: s3cret-value}
  load: *app
  hidden: [s3cret-value]
  load_error: {reason: validation_failed, path: limits, mentions: [APP_LIMITS, JSON object]}

- name: reads are exact by default
  yaml: "db: {poolSize: 1}\n"
  expect:
    - {get_int: db.pool_size, error: missing}

- name: loose keys let reads, edits and subscriptions fall back
  yaml: "db: {poolSize: 1, a_b: 1, aB: 2}\n"
  load: {loose_keys: true}
  expect:
    - {get_int: db.pool_size, is: 1}
    - {get_int: DB_POOLSIZE, is: 1}
    - {has: pool-size, scope: [DB], is: true}
    - {get_int: db.aB, is: 2}
    - {get_int: db.AB, error: {reason: validation_failed, mentions: [db.a_b, db.aB]}}
    - {on_change: db.pool_size, name: s}
    - {set: DB.POOL_SIZE, value: 2}
    - {events: s, like: [{path: db.poolSize, new_value: 2}]}

- name: exact keys are exempt from all loose matching
  yaml: "labels: {a_b: 1, aB: 2}\ndb: {poolSize: 1}\n"
  process_env: {APP_LABELS_AB: "3"}
  load:
    sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: APP_}]
    loose_keys: true
    exact_keys: [labels]
  warnings: [[APP_LABELS_AB]]
  expect:
    - {get: labels, is: {a_b: 1, aB: 2}}
    - {get: labels.AB, error: missing}
    - {get: db.pool_size, is: 1}
