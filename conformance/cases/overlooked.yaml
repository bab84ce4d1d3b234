- name: a password's variable beside a URL's own password
  yaml: "a: db://app:own@host/${DB_PASS}\nb: db://app:${DB_PASS}@host\n"
  env: {DB_PASS: hunter2}
  expect:
    - {snapshot: , is: {a: "[MASKED]", b: "db://app:[MASKED]@host"}}

- name: an unknown tag is not quoted under any key
  yaml: "note: !hunter2\n"
  hidden: [hunter2]
  load_error: {reason: parse_error, path: note, mentions: [tag]}

- name: a well-known tag is named
  yaml: "note: !include other.yaml\n"
  load_error: {reason: parse_error, mentions: ["!include"]}

- name: a frozen number keeps its text
  yaml: "tag: 1.10\n"
  load: {frozen: [tag], watch: false}
  expect:
    - {write: app-config.yaml, text: "\ntag: 1.1\n"}
    - {reload: }
    - {warnings: , mention: [[tag, frozen]]}
    - {version: , is: 1}
    - {explain: tag, like: {line: 1, pending: {line: 2}}}

- name: a fraction that a float cannot hold is still no integer
  yaml: "a: 4503599627370497.5\nb: 1.0000000000000000001\nwhole: [2.0, 1.5e3, 100e-2, 0x1e5, 0.0]\n"
  expect:
    - {get_int: a, error: type_mismatch}
    - {get_int: b, error: type_mismatch}
    - {get_int: "whole[0]", is: 2}
    - {get_int: "whole[1]", is: 1500}
    - {get_int: "whole[2]", is: 1}
    - {get_int: "whole[3]", is: 485}
    - {get_int: "whole[4]", is: 0}

- name: a path that a lower layer has as one key
  files: {app-config.yaml: "db.host: h\n", app-config.local.yaml: "db: {host: prod}\n"}
  load_error: {reason: validation_failed, path: db.host, source_id: "yaml:app-config.local.yaml", mentions: [one key]}

- name: a dotted key that spells a new path into a lower layer's map
  files: {app-config.yaml: "db: {host: h}\n", app-config.local.yaml: "db.user: bob\n"}
  warnings: [["app-config.local.yaml:1", "db: {user: …}"]]
  expect:
    - {get: db, is: {host: h}}

- name: a JSON layer beside a YAML base
  files: {app-config.yaml: "a: 1\n", app-config.local.json: '{"a": 2}'}
  expect:
    - {get_int: a, is: 2}

- name: several lines over a list
  yaml: "hosts: [a]\n"
  process_env: {APP_HOSTS: "x\ny\n"}
  load: {sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: APP_}]}
  load_error: {reason: validation_failed, path: hosts, mentions: [commas]}

- name: what overrides a field that a schema calls secret
  yaml: ""
  before:
    - {store_open: config}
    - store_register: mail
      schema: {properties: {login: {writeOnly: true}, relays: {items: {properties: {code: {writeOnly: true}}}}}}
      seed: {login: hunter2-a, relays: [{code: hunter2-b}]}
      is: 1
  load:
    sources:
      - {kind: store, store: store, ids: [mail]}
      - {kind: memory, id: top, tree: {mail: {login: hunter2-c, relays: [{code: hunter2-d}, {code: hunter2-e, port: 1}]}}}
  expect:
    - {snapshot: , is: {mail: {login: &m "[MASKED]", relays: [{code: *m}, {code: *m, port: 1}]}}}
    - {explain: mail.login, like: {value: *m}}

- name: the history hides what an earlier schema called secret
  yaml: ""
  before:
    - {store_open: config}
  expect:
    - {store_register: app, schema: {properties: {a: {writeOnly: true}}}, seed: {a: hunter2, n: 1}, is: 1}
    - {store_register: app, schema: {properties: {b: {items: {writeOnly: true}}}}, initial_value: {b: [hunter2]}, is: 2}
    - {store_delete: app, is: 3}
    - {store_register: app, schema: {}, seed: {c: shown}, is: 4}
    - store_history: app
      like: [{value: {a: "[MASKED]", n: 1}}, {value: {b: ["[MASKED]"]}}, {revision: 3}, {value: {c: shown}}]

- name: a store refuses a value that SOPS has encrypted
  yaml: ""
  before:
    - {store_open: config}
  expect:
    - store_register: app
      schema: {}
      seed: {pw: "ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]", sops: {version: 3.9.0}}
      error: {reason: SCHEMA_INVALID, path: sops}
