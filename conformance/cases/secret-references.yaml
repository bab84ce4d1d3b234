- name: the env scheme needs no source, and its value is text as it is
  yaml: |
    a: ${secret:env:A}
    port: ${secret:env:PORT}
    empty: ${secret:env:EMPTY:-unused}
  env: {A: " 0123 #x\n", PORT: "5432", EMPTY: ""}
  expect:
    - {get_string: a, is: " 0123 #x\n"}
    - {get: port, is: "5432"}
    - {get_int: port, is: 5432}
    - {get: empty, is: ""}

- name: references inside maps, lists and sections are resolved
  yaml: |
    db:
      host: ${secret:env:HOST}
      port: ${secret:env:PORT}
    hosts: [a, "${secret:env:HOST}"]
    cluster: {servers: [{host: "${secret:env:HOST}", port: 1}]}
  env: {HOST: h, PORT: "5432"}
  expect:
    - {get_section: db, schema: server, is: {host: h, port: 5432}}
    - {get_list: hosts, is: [a, h]}
    - {get: cluster, is: {servers: [{host: h, port: 1}]}}
    - {get: host, scope: [db], is: h}
    - {canonical_json: db, is: '{"host":"h","port":"5432"}'}

- name: a tag converts a secret
  yaml: "port: !!int ${secret:env:PORT}\n"
  env: {PORT: "5432"}
  expect: [{get: port, is: 5432}]

- name: a JSON file has references too
  files: {c.json: '{"a": "${secret:env:A}"}'}
  load: {paths: [c.json]}
  env: {A: x}
  expect: [{get: a, is: x}]

- name: an unset variable
  yaml: "db:\n  password: ${secret:env:NOT_SET}\n"
  load: {eager_secrets: true}
  load_error: {reason: secret_unresolved, path: db.password, source_id: "yaml:app-config.yaml", line: 2, mentions: [NOT_SET]}

- name: one error lists every secret that failed
  yaml: "a: ${secret:env:FIRST}\nb: ${secret:env:SECOND}\n"
  load: {eager_secrets: true}
  load_error: {reason: secret_unresolved, path: a, mentions: [FIRST, SECOND]}

- name: an env source of one's own replaces the built-in one
  yaml: "a: ${secret:env:A}\nb: ${secret:env:B:-default}\nc: ${B}\n"
  process_env: {A: process, B: process}
  load: {secret_sources: [{kind: env, vars: {A: own}}]}
  expect:
    - {get: "", is: {a: own, b: default, c: process}}
    - {resolve_secret: A, scheme: env, is: {value: own, version: null, expires: false}}

- name: a source is asked for the unescaped path, query and field, and never for the default
  yaml: |
    plain: ${secret:mine:kv/db:-default}
    all: ${secret:mine:kv/db?version=2&x=a%20b#user:-default}
    escaped: ${secret:mine:what??##::-}
  load:
    secret_sources:
      - kind: custom
        scheme: mine
        id: my-store
        answers: {kv/db: {value: one}, "kv/db?version=2&x=a b#user": {value: two}, "what?#:-": {value: three}}
  expect:
    - {get: "", is: {plain: one, all: two, escaped: three}}
    - {secret_calls: mine, is: {resolve: [kv/db, "kv/db?version=2&x=a b#user", "what?#:-"], close: 0}}

- name: many references and reads make one call, and an overridden reference none
  files:
    app-config.yaml: "a: ${secret:mine:x}\nb: ${secret:mine:x:-d}\nc: ${secret:mine:unused}\n"
    app-config.local.yaml: "c: plain\n"
  load: &mine
    eager_secrets: true
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {x: {value: "${secret:env:A} ${A}"}}}]
  expect:
    - {get: c, is: plain}
    - {has: a, is: true}
    - {get: b, contains: [secret]}
    - {reload: }
    - {secret_calls: mine, is: {resolve: [x], close: 0}}
    - {close: }
    - {close: }
    - {secret_calls: mine, is: {resolve: [x], close: 1}}
    - {get: a, contains: [secret]}

- name: Python alone leaves a secret to its first read
  yaml: "a: ${secret:mine:x}\nb: ${secret:mine:y}\nc: 1\n"
  load: {secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {x: {value: "1"}, y: {value: "2"}}}]}
  expect:
    - {get: c, is: 1}
    - {has: a, is: true}
    - {snapshot: , is: {a: "[MASKED]", b: "[MASKED]", c: 1}}
    - {secret_calls: mine, like: {resolve: [x, y]}, python: {like: {resolve: []}}}
    - {get: a, is: "1"}
    - {get_int: a, is: 1}
    - {secret_calls: mine, like: {resolve: [x, y]}, python: {like: {resolve: [x]}}}
    - {version: , is: 1}

# A default covers absence only.

- name: a default stands in for a secret that does not exist
  yaml: |
    a: ${secret:mine:gone:-fallback}
    b: ${secret:mine:gone:-}
    c: ${secret:env:NOT_SET:-x:-y#z?}
  load: *mine
  expect: [{get: "", is: {a: fallback, b: "", c: "x:-y#z?"}}]

- name: a default serves only the reference that has it
  yaml: "a: ${secret:mine:gone:-fallback}\nb: ${secret:mine:gone}\n"
  load: *mine
  load_error: {reason: secret_unresolved, path: b, mentions: [no such secret, "mine:gone"]}

- name: a default does not hide an outage
  yaml: "a: ${secret:mine:down:-fallback}\n"
  load: &failing
    eager_secrets: true
    secret_sources:
      - kind: custom
        scheme: mine
        id: my-store
        answers:
          down: {error: secret_backend_unavailable, details: it is sealed}
          denied: {error: secret_permission_denied, details: not for you}
          odd: {error: parse_error, details: a garbled reply}
          crash: {fail: the socket broke}
  load_error: {reason: secret_backend_unavailable, path: a, line: 1, mentions: [it is sealed]}

- name: a default does not hide a denial
  yaml: "a: ${secret:mine:denied:-fallback}\n"
  load: *failing
  load_error: {reason: secret_permission_denied, path: a, mentions: [not for you]}

- name: a default does not hide any other error of the library's
  yaml: "a: ${secret:mine:odd:-fallback}\n"
  load: *failing
  load_error: {reason: secret_backend_unavailable, path: a, mentions: [a garbled reply]}

- name: a default does not hide the host's own exception
  yaml: "a: ${secret:mine:crash:-fallback}\n"
  load: *failing
  load_varies: true
  load_error: {reason: secret_backend_unavailable, path: a, mentions: [the socket broke]}

- name: a default does not hide a reference that its scheme cannot answer
  yaml: "a: ${secret:env:A?version=1:-fallback}\n"
  load: {eager_secrets: true}
  load_error: {reason: secret_unresolved, path: a}

- name: a default stands in, with a warning, for a scheme that has no source
  yaml: "db:\n  password: ${secret:vault:kv/db#password:-laptop-only}\n"
  hidden: [laptop-only]
  warnings: [[vault, db.password, default]]
  expect:
    - {get: db.password, is: laptop-only}
    - {reload: }
    - {warnings: , mention: []}

- name: two sources for one scheme
  yaml: "a: 1\n"
  load:
    secret_sources: [{kind: custom, scheme: mine, id: first, answers: {}}, {kind: custom, scheme: mine, id: second, answers: {}}]
  load_error: {reason: validation_failed, mentions: [first, second]}

- {name: an upper-case scheme, yaml: "a: ${secret:Env:A}", load_error: {reason: parse_error, path: a}}
- {name: an empty path, yaml: "a: ${secret:env::-x}", load_error: {reason: parse_error, path: a}}
- {name: an empty field, yaml: "a: ${secret:env:A#}", load_error: {reason: parse_error, path: a}}
- {name: a query with no value, yaml: "a: ${secret:env:A?version}", load_error: {reason: parse_error, path: a}}
- {name: text after a reference, yaml: "a: ${secret:env:A}x", load_error: {reason: parse_error, path: a}}
- {name: no closing brace, yaml: "a: ${secret:env:A", load_error: {reason: parse_error, path: a}}

# Where a reference counts, and where it is plain text.

- name: it is plain text in a variable's value
  yaml: "a: ${OUTER}\nb: ${secret:env:OUTER}\nc: !!seq ${LIST}\n"
  env: {OUTER: "${secret:env:A}", LIST: '["${secret:env:A}"]', A: leaked}
  expect: [{get: "", is: {a: "${secret:env:A}", b: "${secret:env:A}", c: ["${secret:env:A}"]}}]

- name: it is plain text in a secret's value
  yaml: "a: ${secret:mine:x}\n"
  process_env: {A: leaked}
  load: *mine
  expect: [{get: a, is: "${secret:env:A} ${A}"}]

- name: it is plain text in EnvSource and in set
  process_env: {APP_A: "${secret:env:A}", A: leaked}
  load: {sources: [{kind: memory, id: base, tree: {a: x}}, {kind: env, prefix: APP_}]}
  expect:
    - {set: b, value: {c: "${secret:env:A}"}}
    - {reload: }
    - {refresh_secrets: }
    - {get: "", is: {a: "${secret:env:A}", b: {c: "${secret:env:A}"}}}

- name: it is plain text after an escape
  yaml: "a: $${secret:env:A}\n"
  env: {A: leaked}
  expect: [{get: a, is: "${secret:env:A}"}]

- name: it counts in memory, and in a file or one's own source only with substitution
  files: {off.yaml: "file: ${secret:env:A}\n"}
  process_env: {A: resolved}
  load:
    sources:
      - {kind: yaml, path: off.yaml, interpolate: false}
      - {kind: memory, id: memory, tree: {memory: "${secret:env:A}", variable: "${A}"}}
      - {kind: custom, id: plain, interpolate: false, tree: {plain: "${secret:env:A}"}}
      - {kind: custom, id: substituted, interpolate: true, tree: {substituted: "${secret:env:A}"}}
  expect:
    - get: ""
      is: {file: "${secret:env:A}", memory: resolved, variable: "${A}", plain: "${secret:env:A}", substituted: resolved}

- name: it is plain text in a remote source
  server: &document {"*": {status: 200, body: {a: "${secret:env:A}", b: "${A}"}}}
  process_env: {A: resolved}
  load: {sources: [{kind: http, url: "http://<server>/app.json"}]}
  expect: [{get: "", is: {a: "${secret:env:A}", b: "${A}"}}]

- name: it counts in a remote source that asks for substitution
  server: *document
  process_env: {A: resolved}
  load: {sources: [{kind: http, url: "http://<server>/app.json", interpolate: true}]}
  expect: [{get: "", is: {a: resolved, b: resolved}}]

- name: a snapshot masks every reference, unless asked, and secret-looking keys always
  yaml: "user: ${secret:env:A}\npassword: ${secret:env:A}\nlist: [\"${secret:env:NOT_SET:-d}\"]\nport: 1\n"
  env: {A: x}
  expect:
    - {snapshot: , is: {user: "[MASKED]", password: "[MASKED]", list: ["[MASKED]"], port: 1}}
    - {snapshot: , include_secrets: true, is: {user: x, password: "[MASKED]", list: [d], port: 1}}
    - {snapshot: , include_secrets: false, is: {user: "[MASKED]", password: "[MASKED]", list: ["[MASKED]"], port: 1}}

- name: the fields of a secret fail together when its source is unavailable for one
  yaml: "user: ${secret:own:db#user}\npassword: ${secret:own:db#password}\n"
  load:
    eager_secrets: true
    secret_sources:
      - {kind: custom, scheme: own, id: "own:a", answers: {"db#user": {value: app}, "db#password": {fail: down}}}
  load_error: {reason: secret_backend_unavailable, mentions: ["own:db#user", "own:db#password"]}
