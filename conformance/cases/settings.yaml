# A schema that is known at the load.

- name: defaults and one variable, with no file
  env: {APP_NAME: shop}
  load: &bare {schema: app, env_prefix: APP_, no_file: true}
  expect:
    - settings:
      is:
        name: shop
        port: 8080
        debug: false
        timeout: !ms 30000
        hosts: [localhost]
        limits: {}
        workers: null
        note: null
        pin: ""
        db: {host: localhost, pool_size: 5}
        cache: null
    - {source_ids: , is: [defaults, "env:APP_"]}

- name: getters and explain see the defaults
  env: {APP_NAME: shop, APP_DB__HOST: db}
  load: *bare
  expect:
    - {get: port, is: 8080}
    - {get_duration: timeout, is: !ms 30000}
    - {get: db.pool_size, is: 5}
    - {explain: port, like: {source_id: defaults, line: null}}
    - explain: db.host
      like: {source_id: "env:APP_", variables: [APP_DB__HOST], overridden: [{source_id: defaults, value: localhost}]}

- name: variables find fields that no file names
  env:
    APP_NAME: "0123"
    APP_PORT: "9"
    APP_DEBUG: "yes"
    APP_TIMEOUT: 2s
    APP_DB_POOL_SIZE: "7"
    APP_CACHE__HOST: redis
    APP_CACHE_PORT: "6379"
    APP_LIMITS__READ: "3"
  load: *bare
  expect:
    - settings:
      like:
        name: "0123"
        port: 9
        debug: true
        timeout: !ms 2000
        db: {host: localhost, pool_size: 7}
        cache: {host: redis, port: 6379}
        limits: {read: 3}

- name: the order of the layers
  yaml: "name: file\nport: 1\nworkers: 1\nnote: file\n"
  process_env: {APP_PORT: "2", APP_WORKERS: "2", APP_NOTE: variable}
  load:
    path: app-config.yaml
    schema: app
    env_prefix: APP_
    sources: [{kind: memory, id: above, tree: {workers: 3, note: source}}]
  expect:
    - {set: note, value: overlay}
    - {settings: , like: {debug: false, name: file, port: 2, workers: 3, note: overlay}}

- name: among sources, the variables go above the files at the start
  yaml: "port: 1\nworkers: 1\n"
  process_env: {APP_PORT: "2", APP_WORKERS: "2"}
  load:
    env_prefix: APP_
    sources: [{kind: yaml, path: app-config.yaml}, {kind: memory, id: above, tree: {workers: 3}}]
  expect:
    - {get: "", is: {port: "2", workers: 3}}

- name: a schema reads no variables without a prefix
  yaml: "name: shop\n"
  env: {PORT: "1", APP_PORT: "2"}
  load: {schema: app}
  expect:
    - {settings: , like: {port: 8080}}

- name: an empty prefix looks up only the fields
  yaml: "name: shop\nother: 1\n"
  env: {PORT: "9", DB_HOST: db, CACHE__HOST: redis, CACHE__PORT: "1", OTHER: "2", DB__UNRELATED: x, PORTAL: x}
  load: {schema: app, env_prefix: ""}
  warnings: [[other, does not know]]
  expect:
    - {settings: , like: {port: 9, db: {host: db}, cache: {host: redis, port: 1}}}
    - {get: other, is: 1}
    - {has: db.unrelated, is: false}

- name: lists and maps through a prefix
  env: {APP_NAME: "a,b", APP_HOSTS: "a, b", APP_LIMITS: '{"read": 1}', APP_CACHE: '{"host": "h", "port": 1}', APP_CACHE__PORT: "2"}
  load: *bare
  expect:
    - {settings: , like: {name: "a,b", hosts: [a, b], limits: {read: 1}, cache: {host: h, port: 2}}}
    - {get_list: hosts, is: [a, b]}

- name: lists and maps through references
  yaml: "name: ${NAME}\nhosts: ${HOSTS}\nlimits: ${LIMITS}\n"
  env: {NAME: '["x"]', HOSTS: '["a,b", "c"]', LIMITS: '{"read": 1}'}
  load: {schema: app}
  expect:
    - {settings: , like: {name: '["x"]', hosts: ["a,b", c], limits: {read: 1}}}
    - {get_int: limits.read, is: 1}

- name: a file's own text is never split
  yaml: "name: shop\nhosts: a,b\n"
  load: {schema: app}
  load_error: {reason: validation_failed, path: hosts, line: 2, mentions: [expected a list]}

- name: an empty variable is unset, except for plain text
  yaml: "name: shop\nport: 1\nnote: file\nworkers: ${WORKERS:-}\ndebug: ${DEBUG:-}\n"
  env: {APP_PORT: "", APP_NOTE: "", APP_HOSTS: "", APP_CACHE__PORT: "", APP_TIMEOUT: ""}
  load: &file {schema: app, env_prefix: APP_}
  expect:
    - settings:
      like: {port: 1, note: "", workers: null, debug: false, hosts: [localhost], cache: null, timeout: !ms 30000}
    - {explain: port, like: {line: 2}}

- name: the text null sets a nullable field that is not text
  yaml: "name: shop\nworkers: 4\ncache: {host: h, port: 1}\n"
  env: {APP_WORKERS: "null", APP_CACHE: "null", APP_NOTE: "null"}
  load: *file
  expect:
    - {settings: , like: {workers: null, cache: null, note: "null"}}
    - {get: workers, is: null}

- name: one error lists every bad or missing field
  yaml: "debug: maybe\ncache:\n  host: redis\n"
  env: {APP_PORT: "70000", APP_LIMITS: s3cret-value, APP_DB__POOL_SIZE: s3cret-value}
  load: *file
  load_varies: true
  hidden: [s3cret-value]
  load_error:
    reason: validation_failed
    mentions:
      - 6 problems
      - "app-config.yaml:1:8: debug"
      - "(variable APP_PORT): port"
      - "(variable APP_DB__POOL_SIZE): db.pool_size"
      - write a JSON object
      - "name: the field is required; set APP_NAME"
      - "cache.port: the field is required; set APP_CACHE__PORT"

- name: a missing field has no place
  load: *bare
  load_error: {reason: validation_failed, path: name, mentions: [set APP_NAME]}

- name: an unknown key warns and suggests
  yaml: "name: shop\ndb:\n  pool_sise: 9\nflags:\n  beta: {default: true}\n"
  env: {APP_PROT: "1"}
  load: *file
  warnings: [[APP_PROT, "'port'"], ["app-config.yaml:3", db.pool_sise, "did you mean 'pool_size'"]]
  expect:
    - {settings: , like: {port: 8080, db: {pool_size: 5}}}

- name: strict_keys makes it an error
  yaml: "name: ${APP_SHOP}\ndb:\n  pool_sise: 9\n"
  env: {APP_SHOP: shop, APP_TIMEOT: 1s}
  load: {schema: app, env_prefix: APP_, strict_keys: true}
  load_varies: true
  load_error:
    reason: validation_failed
    mentions: [2 problems, "did you mean 'pool_size'", "(variable APP_TIMEOT)", "did you mean 'timeout'"]

- name: a secret field is masked
  yaml: "name: shop\npin: hunter2-file\nflags: {pin: {default: true}}\n"
  env: {APP_PIN: hunter2-variable}
  load: *file
  hidden: [hunter2]
  expect:
    - {snapshot: , like: {name: shop, pin: "[MASKED]", flags: {pin: {default: true}}}}
    - {explain: pin, like: {value: "[MASKED]"}}
    - {get: pin, is: hunter2-variable}

- name: a secret reference is fetched for the load
  yaml: "name: ${secret:env:NAME}\nhosts: ${secret:env:HOSTS}\nport: ${secret:env:PORT}\n"
  env: {NAME: shop, HOSTS: "a,b", PORT: "9"}
  load: {schema: app}
  expect:
    - {settings: , like: {name: shop, hosts: [a, b], port: 9}}

- name: every change is validated, with no subscriber
  yaml: "name: shop\nport: 1\n"
  load: {schema: app, env_prefix: APP_, watch: false}
  expect:
    - {view: before}
    - {set: port, value: 70000, error: {reason: reload_rejected, cause: validation_failed}}
    - {unset: name, error: {reason: reload_rejected, cause: validation_failed}}
    - {write: app-config.yaml, text: "name: shop\nport: eighty\n"}
    - {reload: , error: {reason: reload_rejected, path: port, cause: validation_failed}}
    - {write: app-config.yaml, text: "name: shop\nport: 2\n"}
    - {set_env: {APP_WORKERS: "3"}}
    - {reload: }
    - {settings: , like: {port: 2, workers: 3}}
    - {settings: , from: before, like: {port: 1, workers: null}}
    - {set_env: {APP_WORKERS: null}}

- name: one field of a section is overridden
  yaml: "name: shop\ndb:\n"
  load: {schema: app}
  expect:
    - {set: db.pool_size, value: 1}
    - {settings: , like: {db: {host: localhost, pool_size: 1}}}
    - {reset: db}
    - {settings: , like: {db: {host: localhost, pool_size: 5}}}

- name: an absent section reads as its defaults
  yaml: "other: 1\n"
  expect:
    - {get_section: absent, schema: tree, is: {value: 0, children: []}}
    - {get_section: absent, schema: server, error: missing}
    - {get_section: other.inner, schema: tree, error: type_mismatch}

- name: interpolate is an option of the load
  files:
    app-config.yaml: "a: ${UNSET}\n"
    app-config.local.yaml: "b: ${UNSET}\n"
  load: {interpolate: false}
  expect:
    - {get: "", is: {a: "${UNSET}", b: "${UNSET}"}}
