- name: an exact name wins at each level
  yaml: |
    flags: {new_ui: {default: true}, new-ui: {default: true, killed: false}}
    env: {http_proxy: a, HTTP_PROXY: b}
  process_env: {APP_FLAGS__NEW_UI__KILLED: "true", APP_ENV__HTTP_PROXY: c}
  load: &app {sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: APP_}]}
  expect:
    - {get: flags, is: {new_ui: {default: true, killed: "true"}, new-ui: {default: true, killed: false}}}
    - {get: env, is: {http_proxy: a, HTTP_PROXY: c}}

- name: a name without levels may mean either of two like keys
  yaml: "flags: {new_ui: {default: true}, new-ui: {killed: false}}\n"
  process_env: {APP_FLAGS_NEW_UI_KILLED: "true"}
  load: *app
  load_error: {reason: validation_failed, mentions: [flags.new_ui.killed, flags.new-ui.killed]}

- name: a loose read or edit stays under the exact name
  yaml: "flags: {new_ui: {default: true}, new-ui: {killed: false}}\n"
  load: {loose_keys: true}
  expect:
    - {has: flags.new_ui.killed, is: false}
    - {set: FLAGS.new_ui.killed, value: true}
    - {get: flags, is: {new_ui: {default: true, killed: true}, new-ui: {killed: false}}}

- name: a new key that resembles another is warned of
  yaml: "db: {pool_size: 1}\n"
  process_env: {APP_DB__POOL_SISE: "2", APP_DB__USER: u}
  load: *app
  warnings: [[APP_DB__POOL_SISE, db.pool_size]]
  expect:
    - {get: db, is: {pool_size: 1, pool_sise: "2", user: u}}

- name: an index sets one item of a list
  yaml: "nodes:\n  - {url: a, maxIdle: 1}\n  - {url: b, tags: [p, q]}\n  - {url: c}\n"
  process_env: {APP_NODES__0__URL: x, APP_NODES__0__MAX_IDLE: "2", APP_NODES__1__TAGS__1: r, APP_NODES__2: '{"zone": 1}'}
  load: *app
  expect:
    - {get: nodes, is: [{url: x, maxIdle: "2"}, {url: b, tags: [p, r]}, {url: c, zone: 1}]}
    - {explain: "nodes[0].url", like: {source_id: "env:APP_", variables: [APP_NODES__0__URL], overridden: [{value: a}]}}

- name: the rest of a list keeps its place and its secrets
  files: {app-config.yaml: "nodes:\n  - {url: a}\n  - {url: b, login: '${secret:env:LOGIN}', port: x}\n"}
  process_env: {APP_NODES__1__URL: y, LOGIN: s3cret-value}
  load: *app
  hidden: [s3cret-value]
  expect:
    - {get_string: "nodes[1].login", is: s3cret-value}
    - {explain: "nodes[0]", like: {source_id: "yaml:app-config.yaml", line: 2, overridden: []}}
    - {get_int: "nodes[1].port", error: {reason: type_mismatch, source_id: "yaml:app-config.yaml", line: 3}}
    - {write: app-config.yaml, text: "nodes: [{url: c}, {url: d}, {url: e}]\n"}
    - {reload: }
    - {get: nodes, is: [{url: c}, {url: y}, {url: e}]}

- name: one variable sets a list and another one of its items
  yaml: "db: {hosts: [a]}\n"
  process_env: {APP_DB: '{"hosts": ["b", "c"]}', APP_DB__HOSTS__0: d}
  load: *app
  load_error: {reason: validation_failed, path: db.hosts, mentions: [APP_DB and APP_DB__HOSTS__0]}

- name: an index past the end
  yaml: "nodes: [{url: a}]\n"
  process_env: {APP_NODES__1__URL: s3cret-value}
  load: *app
  hidden: [s3cret-value]
  load_error: {reason: validation_failed, path: nodes, mentions: [APP_NODES__1__URL, length 1]}

- name: a key under a list
  yaml: "nodes: [{url: a}]\n"
  process_env: {APP_NODES__URL: x}
  load: *app
  load_error: {reason: validation_failed, path: nodes, mentions: [APP_NODES__URL, index]}

- name: a key under a scalar
  yaml: "db: {maxIdle: 1}\n"
  process_env: {APP_DB__MAX_IDLE__TIME: x}
  load: *app
  load_error: {reason: validation_failed, path: db.maxIdle, mentions: [APP_DB__MAX_IDLE__TIME]}

- name: a key under null, and digits under a map
  yaml: "db:\ncodes: {404: a}\n"
  process_env: {APP_DB__USER: u, APP_CODES__500: b}
  load: *app
  expect:
    - {get: "", is: {db: {user: u}, codes: {"404": a, "500": b}}}

- name: the variables of a Kubernetes service are skipped
  yaml: "port: 8080\nservice: {host: a, port: 1}\ndb: {port: 5432}\nname: x\n"
  process_env:
    APP_NAME: y
    APP_PORT: tcp://10.0.0.7:80
    APP_SERVICE_HOST: 10.0.0.7
    APP_SERVICE_PORT: "80"
    APP_SERVICE_PORT_HTTP: "80"
    APP_SERVICE_PORT_DNS: "53"
    APP_PORT_80_TCP: tcp://10.0.0.7:80
    APP_PORT_80_TCP_ADDR: 10.0.0.7
    APP_PORT_80_TCP_PORT: "80"
    APP_PORT_80_TCP_PROTO: tcp
    APP_PORT_53_UDP: udp://10.0.0.7:53
    APP_DB_PORT: "tcp://[fd00::9]:6432"
    APP_DB_SERVICE_HOST: "fd00::9"
    APP_DB_SERVICE_PORT: "6432"
  load: *app
  expect:
    - {get: "", is: {port: 8080, service: {host: a, port: 1}, db: {port: 5432}, name: y}}

- name: a pod's own variable counts among those of a service
  yaml: "port: 8080\nservice: {host: a, port: 1}\n"
  process_env: {APP_PORT: "80", APP_SERVICE_HOST: mine, APP_SERVICE_PORT: "80", APP_PORT_80_TCP: "tcp://10.0.0.7:80"}
  load: *app
  expect:
    - {get: "", is: {port: "80", service: {host: mine, port: 1}}}

- name: like names with no service behind them are settings
  yaml: "port: 1\nservice: {host: a, port: 1}\n"
  process_env: {APP_PORT: "tcp://0.0.0.0:80", APP_SERVICE_HOST: 10.0.0.7, APP_SERVICE_PORT: "80"}
  load: *app
  expect:
    - {get: "", is: {port: "tcp://0.0.0.0:80", service: {host: 10.0.0.7, port: "80"}}}

- name: a key that a variable adds fills the field with its loose name
  yaml: "name: a\n"
  process_env: {APP_DB__HOST: h, APP_DB__POOLSIZE: "99"}
  load: *app
  expect:
    - {get_section: db, schema: pool, is: {host: h, pool_size: 99}}
    - {get: db, is: {host: h, poolsize: "99"}}

- name: such a key is found by any spelling, and no other key is
  yaml: "db: {max_idle: 1}\n"
  process_env: {APP_READ_CACHE__MAX_SIZE: "99", APP_READ_CACHE__HOST: h, APP_READ_CACHE__POOL_SIZE: "2"}
  load: *app
  expect:
    - {get_int: readCache.maxSize, default: 1, is: 99}
    - {get_int: maxSize, scope: [read-cache], is: 99}
    - {get_section: readCache, schema: pool, is: {host: h, pool_size: 2}}
    - {has: db.maxIdle, is: false}
    - {has: readCacheMaxSize, is: false}

- name: an override of such a key reaches the field
  yaml: "db: {host: h}\n"
  process_env: {APP_DB__POOLSIZE: "99"}
  load: *app
  expect:
    - {set: db.pool_size, value: 3}
    - {get_section: db, schema: pool, is: {host: h, pool_size: 3}}
    - {get_int: db.pool_size, is: 3}

- name: a bad value for such a field names its variable
  yaml: "db: {host: h}\n"
  process_env: {APP_DB__POOLSIZE: many}
  load: *app
  expect:
    - get_section: db
      schema: pool
      error: {reason: validation_failed, path: db.poolsize, source_id: "env:APP_", mentions: [APP_DB__POOLSIZE]}

- name: two variables for one field
  yaml: "db: {host: h}\n"
  process_env: {APP_DB__POOLSIZE: "1", APP_DB__POO_LSIZE: "2"}
  load: *app
  expect:
    - {get_section: db, schema: pool, error: {reason: validation_failed, path: db, mentions: [poolsize, poo_lsize]}}

- name: a higher layer's exact key outranks such a key
  yaml: "db: {host: h}\n"
  process_env: {APP_DB__POOLSIZE: "1"}
  load:
    sources:
      - {kind: yaml, path: app-config.yaml}
      - {kind: env, prefix: APP_}
      - {kind: memory, id: top, tree: {db: {pool_size: 2}}}
  expect:
    - {get_section: db, schema: pool, is: {host: h, pool_size: 2}}
