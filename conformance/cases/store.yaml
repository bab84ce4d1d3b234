- name: every call
  yaml: ""
  expect:
    - {store_open: config, author: deploy}
    - {store_list: , is: []}
    - store_register: http
      name: HTTP
      description: The public port
      metadata: {team: edge}
      schema: &http
        type: object
        properties: {port: {type: integer, maximum: 65535}, host: {type: string}}
        required: [port]
      seed: {port: 80}
      is: 1
    - {store_register: http, name: HTTP, description: The public port, metadata: {team: edge}, schema: *http, seed: {port: 1}, is: 1}
    - {store_register: any, schema: {}, initial_value: [1.5, -7, null, true, "é\u2028\U0001F600", {"": {}, "10": []}], is: 1}
    - {store_get: any, is: [1.5, -7, null, true, "é\u2028\U0001F600", {"": {}, "10": []}]}
    - {store_set: any, value: 9223372036854775807, is: 2}
    - {store_get: any, is: 9223372036854775807}
    - {store_get: http, is: {port: 80}}
    - {store_set: http, value: {port: 81}, if_revision: 1, is: 2}
    - {store_set: http, value: {port: 81}, is: 2}
    - store_schema: http
      is: &summary {id: http, name: HTTP, description: The public port, metadata: {team: edge}, schema: *http, revision: 2, updated_by: deploy}
    - {store_entry: http, like: {id: http, revision: 2, value: {port: 81}}}
    - store_list:
      is: [{id: any, name: any, description: "", metadata: null, schema: {}, revision: 2, updated_by: deploy}, *summary]
    - {store_rollback: http, revision: 1, is: 3}
    - {store_register: http, schema: *http, initial_value: {port: 82}, is: 4}
    - {store_delete: http, is: 5}
    - {store_list: , like: [{id: any}]}
    - store_history: http
      is:
        - {revision: 1, by: deploy, action: register, value: {port: 80}}
        - {revision: 2, by: deploy, action: set, value: {port: 81}}
        - {revision: 3, by: deploy, action: rollback, value: {port: 80}}
        - {revision: 4, by: deploy, action: register, value: {port: 82}}
        - {revision: 5, by: deploy, action: delete, value: null}

- name: a rollback that names a revision does not overwrite a newer save
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: db, schema: {}, seed: {port: 1}, is: 1}
    - {store_set: db, value: {port: 2}, is: 2}
    - {store_set: db, value: {port: 3}, is: 3}
    - {store_rollback: db, revision: 1, if_revision: 2, error: {reason: CONFLICT, mentions: [revision 3]}}
    - {store_rollback: db, revision: 1, if_revision: 0, error: CONFLICT}
    - {store_get: db, is: {port: 3}}
    - {store_rollback: db, revision: 1, if_revision: 3, is: 4}
    - {store_get: db, is: {port: 1}}

- name: every code
  yaml: ""
  files: {config/by-hand.yaml: "value: {a: 1}\n", later/.store/format: "2\n"}
  expect:
    - {store_open: later, error: {reason: ADAPTER_ERROR, mentions: [format 2]}}
    - {store_open: "ftp://127.0.0.1/", error: ADAPTER_ERROR}
    - {store_open: config}
    - {store_get: http, error: {reason: NOT_FOUND, path: "", mentions: [http]}}
    - {store_schema: http, error: NOT_FOUND}
    - {store_history: http, error: NOT_FOUND}
    - {store_delete: http, error: NOT_FOUND}
    - {store_set: http, value: {port: 1}, error: NOT_REGISTERED}
    - {store_get: ../http, error: INVALID_ID}
    - {store_subscribe: s, id: HTTP, error: INVALID_ID}
    - {store_register: http, schema: {type: 7}, error: SCHEMA_INVALID}
    - {store_register: http, schema: *http, seed: {}, error: {reason: SCHEMA_INVALID, path: port}}
    - {store_register: http, schema: *http, seed: {port: 80}, is: 1}
    - {store_set: http, value: {host: 7, port: 70000}, error: {reason: SCHEMA_INVALID, path: "host,port"}}
    - {store_set: http, value: {port: "3111"}, error: {reason: SCHEMA_INVALID, path: port}}
    - {store_set: http, value: {port: 81}, if_revision: 0, error: CONFLICT}
    - {store_set: http, value: {port: 81}, if_revision: 2, error: CONFLICT}
    - {store_rollback: http, revision: 9, error: NOT_FOUND}
    - {store_set: http, value: {port: "${PORT}"}, is: 2}
    - {store_get: http, error: {reason: EXPAND_FAILED, path: port}}
    - {store_schema: by-hand, like: {schema: null, updated_by: file}}
    - {store_set: by-hand, value: {a: 2}, error: SCHEMA_UNAVAILABLE}
    - {store_close: }
    - {store_close: }
    - {store_list: , error: {reason: ADAPTER_ERROR, mentions: [closed]}}

- name: every event
  yaml: ""
  expect:
    - {store_open: config}
    - {store_open: config, store: writer, author: deploy}
    - {store_subscribe: all}
    - {store_subscribe: one, id: http}
    - {store_subscribe: gone, events: [deleted]}
    - {store_register: http, store: writer, schema: *http, seed: {port: 80}, is: 1}
    - {store_set: http, store: writer, value: {port: 81}, is: 2}
    - {store_delete: http, store: writer, is: 3}
    - store_events: all
      is: &three
        - {kind: registered, id: http, revision: 1, by: deploy, old_value: null, new_value: {port: 80}}
        - {kind: updated, id: http, revision: 2, by: deploy, old_value: {port: 80}, new_value: {port: 81}}
        - {kind: deleted, id: http, revision: 3, by: deploy, old_value: {port: 81}, new_value: null}
    - {store_events: one, is: *three}
    - {store_events: gone, like: [{kind: deleted}]}
    - {store_register: other, store: writer, schema: {}, seed: 1, is: 1}
    - {store_events: all, like: [{kind: registered, id: other}]}
    - {store_unsubscribe: all}
    - {store_unsubscribe: all}
    - {store_register: http, store: writer, schema: *http, seed: {port: 80}, is: 4}
    - {store_events: one, like: [{kind: registered, revision: 4}]}

- name: a failing callback is logged and goes on hearing
  yaml: ""
  expect:
    - {store_open: config}
    - {store_subscribe: s, fail: true}
    - {store_register: http, schema: *http, seed: {port: 80}, is: 1}
    - {store_set: http, value: {port: 81}, is: 2}
    - {store_events: s, like: [{revision: 1}, {revision: 2}]}
    - {warnings: , mention: [[callback], [callback]]}

- name: templates are expanded at each read
  yaml: ""
  expect:
    - {store_open: config}
    - {store_subscribe: s}
    - {store_register: http, schema: *http, seed: {port: "${HTTP_PORT:3111}", host: "web-${ZONE:-a}"}, is: 1}
    - {store_events: s, like: [{new_value: {port: 3111, host: web-a}}]}
    - {store_get: http, is: {port: 3111, host: web-a}}
    - {store_get: http, raw: true, is: {port: "${HTTP_PORT:3111}", host: "web-${ZONE:-a}"}}
    - {set_env: {HTTP_PORT: "8080", ZONE: b}}
    - {store_get: http, is: {port: 8080, host: web-b}}
    - {store_set: http, value: {port: "${HTTP_PORT}"}, is: 2}
    - {store_events: s, like: [{new_value: {port: 8080}}]}
    - {store_set: http, value: {port: "${HTTP_PORT:eighty}"}, error: {reason: SCHEMA_INVALID, path: port}}
    - {store_set: http, value: {port: "80${HTTP_PORT:80}"}, error: {reason: SCHEMA_INVALID, path: port}}
    - {set_env: {HTTP_PORT: "70000"}}
    - {store_get: http, error: {reason: SCHEMA_INVALID, path: port}}

- name: a reader expands only what it allows
  yaml: ""
  files: {secrets/db: from-a-file}
  process_env: {APP_HOST: web, PRIVATE: canary-7f3a}
  hidden: [canary-7f3a]
  expect:
    - {store_open: config, variables: [APP_*]}
    - {store_register: http, schema: *http, seed: {port: 80}, is: 1}
    - {store_subscribe: s}
    - {store_set: http, value: {port: 80, host: "${PRIVATE}"}, is: 2}
    - {store_get: http, error: {reason: EXPAND_FAILED, path: host, mentions: [PRIVATE, variables]}}
    - {warnings: , mention: [[revision 2, PRIVATE]]}
    - {store_set: http, value: {port: 80, host: "${APP_HOST}"}, is: 3}
    - {store_events: s, like: [{revision: 3, new_value: {host: web}}]}
    - {store_unsubscribe: s}
    - {store_set: http, value: {port: 80, host: "${secret:env:APP_HOST}"}, is: 4}
    - {store_get: http, error: {reason: EXPAND_FAILED, mentions: [secrets]}}
    - {store_open: config, store: trusting, variables: [APP_*], secrets: true, secret_sources: [{kind: file, root: secrets}]}
    - {store_get: http, store: trusting, is: {port: 80, host: web}}
    - {store_set: http, value: {port: 80, host: "${secret:env:PRIVATE}"}, is: 5}
    - {store_get: http, store: trusting, error: {reason: EXPAND_FAILED, mentions: [PRIVATE, variables]}}
    - {store_set: http, value: {port: 80, host: "${secret:file:db}"}, is: 6}
    - {store_get: http, store: trusting, is: {port: 80, host: from-a-file}}

- name: no printed form shows a value
  yaml: ""
  hidden: [canary-7f3a]
  expect:
    - {store_open: config}
    - {store_subscribe: s}
    - {store_register: db, schema: {properties: {port: {type: integer}}}, seed: {password: canary-7f3a}, is: 1}
    - {store_events: s, like: [{new_value: {password: canary-7f3a}}]}
    - {store_history: db, like: [{value: {password: "[MASKED]"}}]}
    - {store_set: db, value: {port: canary-7f3a}, error: SCHEMA_INVALID}
    - {store_printed: db, contains: []}

- name: history is revealed when asked
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: db, schema: {}, seed: {password: hunter2}, is: 1}
    - {store_history: db, reveal: true, like: [{value: {password: hunter2}}]}

- name: x-restart waits for the next start
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: http, schema: {properties: {port: {x-restart: true}}}, seed: {port: 80, workers: 1}, is: 1}
    - {store_subscribe: s}
    - {store_set: http, value: {port: 81, workers: 2}, is: 2}
    - {store_events: s, like: [{old_value: {port: 80, workers: 1}, new_value: {port: 80, workers: 2}}]}
    - {warnings: , mention: [[port, restart]]}
    - {store_get: http, is: {port: 80, workers: 2}}
    - {store_get: http, raw: true, is: {port: 81, workers: 2}}
    - {store_open: config}
    - {store_get: http, is: {port: 81, workers: 2}}

- name: x-restart is found under a pattern of names
  yaml: ""
  expect:
    - {store_open: config}
    - store_register: http
      schema: {patternProperties: {"_port$": {x-restart: true}, "^live_": {}}, additionalProperties: {x-restart: true}}
      seed: {admin_port: 80, live_workers: 1, other: 1}
      is: 1
    - {store_get: http, is: {admin_port: 80, live_workers: 1, other: 1}}
    - {store_set: http, value: {admin_port: 81, live_workers: 2, other: 2}, is: 2}
    - {store_get: http, is: {admin_port: 80, live_workers: 2, other: 1}}
    - {warnings: , mention: [[admin_port, restart], [other, restart]]}

- name: x-restart holds a list whole, and holds nothing that could not be read
  yaml: ""
  expect:
    - {store_open: config}
    - store_register: dbs
      schema: {items: {properties: {host: {x-restart: true}}}}
      seed: [{host: a, user: x}, {host: b, user: y}]
      is: 1
    - {store_set: dbs, value: [{host: b, user: y}, {host: a, user: x}], is: 2}
    - {store_get: dbs, is: [{host: a, user: x}, {host: b, user: y}]}
    - {warnings: , mention: [[dbs, restart]]}
    - {store_register: http, schema: {properties: {port: {x-restart: true}}}, seed: {port: "${NOPE}"}, is: 1}
    - {store_get: http, error: {reason: EXPAND_FAILED, path: port}}
    - {store_set: http, value: {port: 2}, is: 2}
    - {store_get: http, is: {port: 2}}
    - {warnings: , mention: [[port, restart]]}

- name: seeding
  yaml: ""
  process_env: {HTTP_PORT: "8080"}
  files:
    boot.yaml: &boot |
      workers:
        - name: configuration
          config: {location: ./settings}
        - name: http  # public
          config:
            port: ${HTTP_PORT:3111}
        - name: idle
          config: {a: 1}
  expect:
    - {store_open: , bootstrap: boot.yaml}
    - {store_register: http, schema: *http, is: 1}
    - {store_get: http, is: {port: 8080}}
    - {holds: boot.yaml, text: *boot}
    - {store_open: , bootstrap: boot.yaml}
    - holds: boot.yaml
      text: |
        workers:
          - name: configuration
            config: {location: ./settings}
          - name: http  # public
            # config: now the entry 'http' of the store at settings; it may read the variables HTTP_PORT
          - name: idle
            config: {a: 1}
    - {store_open: , bootstrap: boot.yaml}
    - {store_get: http, is: {port: 8080}}

- name: an edit by hand
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: http, schema: *http, seed: {port: 80}, is: 1}
    - {store_subscribe: s}
    - {write: config/http.yaml, text: "value:\n  port: 70000\n"}
    - {warnings: , mention: [[http.yaml, port, last good value]]}
    - {store_get: http, is: {port: 80}}
    - {write: config/http.yaml, text: "id: http\nname: http\ndescription: ''\nvalue:\n  # Open in the firewall.\n  port: 81\n"}
    - {store_events: s, is: [{kind: updated, id: http, revision: 2, by: file, old_value: {port: 80}, new_value: {port: 81}}]}
    - {store_set: http, value: {port: 82}, is: 3}
    - {store_events: s, like: [{revision: 3}]}
    - {holds: config/http.yaml, text: "id: http\nname: http\ndescription: ''\nvalue:\n  # Open in the firewall.\n  port: 82\n"}
    - {write: config/new.yaml, text: "value: [1]\n"}
    - {store_events: s, like: [{kind: registered, id: new, by: file, new_value: [1]}]}
    - {remove: config/new.yaml}
    - {store_events: s, like: [{kind: deleted, id: new, by: file}]}

- name: entries as a layer
  yaml: "http: {host: from-the-file, port: 1}\n"
  process_env: {PRIVATE: canary-7f3a}
  hidden: [canary-7f3a]
  before:
    - {store_open: config}
    - {store_register: http, schema: *http, seed: {port: "${HTTP_PORT:3111}"}, is: 1}
    - {store_register: unlisted, schema: {}, seed: 1, is: 1}
  load: {sources: [{kind: yaml, path: app-config.yaml}, {kind: store, store: store, ids: [http, flags]}]}
  expect:
    - {snapshot: , is: {http: {host: from-the-file, port: 3111}}}
    - {on_change: http.port, name: s}
    - {store_set: http, value: {port: 81}, is: 2}
    - {events: s, like: [{old_value: 3111, new_value: 81}]}
    - {store_set: http, value: {port: 82, host: "${PRIVATE}"}, is: 3}
    - {warnings: , mention: [[http, last good value, PRIVATE]]}
    - {store_register: flags, schema: {}, seed: {new_ui: {default: true}}, is: 1}
    - {has: flags.new_ui, is: true, eventually: true}
    - {flags: }
    - {enabled: new_ui, is: true}
    - {get_int: http.port, is: 81}
    - {store_set: http, value: {port: 83, host: "$${PRIVATE}"}, is: 4}
    - {events: s, like: [{new_value: 83}]}
    - {get: http.host, is: "${PRIVATE}"}
    - {store_set: http, value: {port: 84, host: "$${secret:env:PRIVATE}"}, is: 5}
    - {events: s, like: [{new_value: 84}]}
    - {get: http.host, is: "${secret:env:PRIVATE}"}
    - {store_delete: http, is: 6}
    - {events: s, like: [{new_value: 1}]}

- name: a layer does not load with an entry that it cannot read
  before:
    - {store_open: config}
    - {store_register: http, schema: *http, seed: {port: "${HTTP_PORT}"}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [http]}]}
  load_error: {reason: source_unavailable, mentions: [EXPAND_FAILED, HTTP_PORT]}
