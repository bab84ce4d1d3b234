# Every secret here holds the word "canary". None may show in an error, its causes, a log or a printed form.

- name: a secret in each place, under every error of a read
  files:
    app-config.yaml: |
      password: canary-literal
      api_token: ${VARIABLE}
      url: postgres://app:canary-url@db/shop?password=canary-query
      from_env: ${secret:env:SECRET}
      from_file: ${secret:file:key}
      from_own: ${secret:mine:key}
      from_vault: ${secret:vault:kv/db#user}
      from_default: ${secret:env:NOT_SET:-canary-default}
      from_no_source: ${secret:other:key:-canary-laptop}
      overridden: ${secret:mine:unused:-canary-overridden}
      server: {host: h, port: "${secret:mine:key}"}
      service: {name: n, mode: "${secret:file:key}", timeout: "${secret:env:SECRET}", tags: "${secret:mine:key}"}
      login: {user: u, password: "${secret:env:SHORT}"}
      flags: {f: {percentage: "${secret:mine:key}", allow: "${secret:file:key}"}}
    app-config.local.yaml: "overridden: plain\n"
    secrets/key: canary-file
  process_env: {VARIABLE: canary-variable, SECRET: canary-env, SHORT: canary-1}
  server: {"*": {status: 200, body: {data: {data: {user: canary-vault}}}}}
  load:
    secret_sources:
      - {kind: file, root: secrets}
      - {kind: custom, scheme: mine, id: my-store, answers: {key: {value: canary-own}}}
      - {kind: vault, addr: "http://<server>", auth: {kind: token, token: canary-token}}
  hidden: [canary]
  warnings: [[from_no_source]]
  expect:
    - {snapshot: , like: {from_own: "[MASKED]"}}
    - {get: "", like: {from_own: canary-own, from_vault: canary-vault, from_default: canary-default}}
    - {snapshot: , like: {from_own: "[MASKED]"}}
    - {explain: "", like: {value: {from_env: "[MASKED]"}}}
    - {explain: from_default, like: {value: "[MASKED]"}}
    - {explain: overridden, like: {overridden: [{value: "[MASKED]"}]}}
    - {get_int: password, error: type_mismatch}
    - {get_bool: api_token, error: type_mismatch}
    - {get_number: url, error: type_mismatch}
    - {get_duration: from_env, error: type_mismatch}
    - {get_list: from_file, error: type_mismatch}
    - {get_int: from_own, error: type_mismatch}
    - {get_bool: from_vault, error: type_mismatch}
    - {get_int: from_default, error: type_mismatch}
    - {get_int: from_no_source, error: type_mismatch}
    - {get: from_own.below, error: {reason: type_mismatch, path: from_own.below}}
    - {get: from_onw, error: missing}
    - {get_section: from_own, schema: server, error: validation_failed}
    - {get_section: server, schema: server, error: {reason: validation_failed, path: server.port}}
    - {get_section: service, schema: service, error: {reason: validation_failed, path: service.mode}}
    - {get_section: login, schema: login, error: {reason: validation_failed, mentions: [too short]}}
    - {on_section_change: login, schema: login, name: s, error: validation_failed}
    - {flags: , error: {reason: validation_failed, path: flags.f.percentage}}
    - {resolve_secret: key, scheme: file, like: {value: canary-file}}
    - {resolve_secret: kv/db, scheme: vault, like: {value: canary-vault}}
    - {resolve_secret: "kv/db#other", scheme: vault, error: secret_unresolved}

- name: in events, rejections and failures while it changes
  files: {app-config.yaml: "db: {user: \"${secret:file:user}\", port: \"${secret:file:port}\", host: h}\n", secrets/user: canary-old, secrets/port: "1"}
  load: {secret_sources: [{kind: file, root: secrets}]}
  hidden: [canary]
  expect:
    - {on_change: db.user, name: leaf, fail: true}
    - {on_section_change: db, schema: server, name: section}
    - {write: secrets/user, text: canary-new}
    - {events: leaf, like: [{old_value: canary-old, new_value: canary-new}]}
    - {events: section, like: [{new: {port: 1}}]}
    - {warnings: , mention: [[callback]]}
    - {write: secrets/port, text: canary-port}
    - {warnings: , mention: [[reload_rejected, db.port]]}
    - {refresh_secrets: , error: {reason: reload_rejected, cause: validation_failed}}
    - {status: , like: [{healthy: true}, {healthy: false}]}
    - {write: app-config.yaml, text: "db: ${secret:file:user:-canary-default\n"}
    - {warnings: , mention: [[parse_error]]}

- name: in a secret that does not fit its tag
  yaml: "a: !!int ${secret:env:A}\n"
  env: {A: canary-env}
  load: {eager_secrets: true}
  hidden: [canary]
  load_error: {reason: parse_error, path: a}

- name: in the default of a malformed reference
  yaml: "a: x ${secret:env:A:-canary-default}\nb: ${secret:Env:A:-canary-default}\n"
  hidden: [canary]
  load_error: {reason: parse_error, path: a}

- name: in the exception of one's own secret source
  yaml: "a: ${secret:mine:a:-canary-default}\n"
  load:
    eager_secrets: true
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {a: {fail: "cannot reach db://u:canary-url@h?token=canary-query"}}}]
  load_varies: true
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable, path: a, mentions: [cannot reach]}

- name: in a Vault layer
  server: {"*": {status: 200, body: {data: {data: {host: canary-host, port: canary-port}}}}}
  load:
    sources: [{kind: vault, path: kv/db, at: db}]
    secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: token, token: canary-token}}]
  hidden: [canary]
  expect:
    - {get: db.host, is: canary-host}
    - {snapshot: , is: {db: {host: "[MASKED]", port: "[MASKED]"}}}
    - {explain: db.host, like: {value: "[MASKED]"}}
    - {get_section: db, schema: server, error: {reason: validation_failed, path: db.port}}

- name: in the credentials of a source that has loaded
  server: {"*": {status: 200, body: {a: 1}}}
  load:
    sources:
      - {kind: http, url: "http://u:canary-url@<server>/a?sig=canary-query", headers: {X-Key: canary-header}}
      - {kind: http, url: "http://<server>/b", token: canary-token}
    secret_sources:
      - {kind: kubernetes, namespace: n, api_server: "http://<server>", token: canary-token}
  hidden: [canary]
  expect:
    - {source_ids: , is: ["http://<server>/a", "http://<server>/b"]}
    - {serve: {"*": {status: 401}}}
    - {reload: , error: {reason: reload_rejected, cause: source_unavailable}}

# The credentials of each client, against a closed port and against a server that quotes them back.

- name: etcd, unreachable
  server: {}
  load:
    sources:
      - {kind: etcd, endpoints: ["http://u:canary-url@<closed>"], prefix: /app, username: u, password: canary-password, timeout: 1}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["<closed>"]}

- name: etcd, at another kind of server
  server: {"*": {status: 403}}
  load:
    sources:
      - {kind: etcd, endpoints: ["http://u:canary-url@<server>"], prefix: /app, username: u, password: canary-password, timeout: 1}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["not gRPC"]}

- name: Consul, unreachable
  server: {}
  load:
    sources:
      - {kind: consul, address: "http://u:canary-url@<closed>", prefix: app, token: canary-token}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["<closed>"]}

- name: Consul, quoted back
  server: {"*": {status: 403}}
  load:
    sources:
      - {kind: consul, address: "http://u:canary-url@<server>", prefix: app, token: canary-token}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["403", "[MASKED]"]}

- name: a ConfigMap, unreachable
  server: {}
  load:
    sources:
      - {kind: kubernetes, namespace: n, name: app, api_server: "http://<closed>", token: canary-token}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: [cannot reach]}

- name: a ConfigMap, quoted back
  server: {"*": {status: 403}}
  load:
    sources:
      - {kind: kubernetes, namespace: n, name: app, api_server: "http://<server>", token: canary-token}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["403", "[MASKED]"]}

- name: HTTP, unreachable
  server: {}
  load:
    sources:
      - {kind: http, url: "http://u:canary-url@<closed>/a?sig=canary-query", headers: {X-Key: canary-header}}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["<closed>"]}

- name: HTTP, quoted back
  server: {"*": {status: 403}}
  load:
    sources:
      - {kind: http, url: "http://<server>/a?sig=canary-query", token: canary-token, headers: {X-Key: canary-header}}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["403"]}

- name: PostgreSQL, unreachable
  server: {}
  load:
    sources: [{kind: sql, url: "postgres://u:canary-url@<closed>/db?sslmode=disable", table: t, password: canary-password}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["<closed>"]}

- name: PostgreSQL, with a malformed address
  server: {}
  load:
    sources: [{kind: sql, url: "postgres://u:canary-url@<closed>/db?sslmode=canary-mode", table: t}]
  hidden: [canary]
  load_error: {reason: validation_failed}

- name: HTTP, with a malformed address
  server: {}
  load:
    sources: [{kind: http, url: "http://u:canary url@<closed>/a"}]
  hidden: [canary]
  load_error: {reason: validation_failed}

- name: a token that no header can hold
  server: {}
  load:
    sources: [{kind: consul, address: "http://<closed>", prefix: app, token: "canary\ntoken"}]
  hidden: [canary]
  load_error: {reason: source_unavailable}

- name: a Vault token, unreachable
  yaml: "a: ${secret:vault:kv/db:-canary-default}\n"
  server: {}
  load:
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://u:canary-url@<closed>", auth: {kind: token, token: canary-token}}]
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable}

- name: a Vault token, quoted back
  yaml: "a: ${secret:vault:kv/db:-canary-default}\n"
  server: {"*": {status: 403}}
  load:
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://u:canary-url@<server>", auth: {kind: token, token: canary-token}}]
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [you sent, "[MASKED]"]}

- name: an AppRole login, unreachable
  yaml: "a: ${secret:vault:kv/db:-canary-default}\n"
  load_varies: true
  server: {}
  load:
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://u:canary-url@<closed>", auth: {kind: approle, role_id: canary-role, secret_id: canary-secret}}]
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable}

- name: an AppRole login, quoted back
  yaml: "a: ${secret:vault:kv/db:-canary-default}\n"
  load_varies: true
  server: {"*": {status: 403}}
  load:
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://u:canary-url@<server>", auth: {kind: approle, role_id: canary-role, secret_id: canary-secret}}]
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [you sent, "[MASKED]"]}

- name: Vault's Kubernetes login, unreachable
  yaml: "a: ${secret:vault:kv/db:-canary-default}\n"
  files: {jwt: canary-jwt}
  load_varies: true
  server: {}
  load:
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://u:canary-url@<closed>", auth: {kind: kubernetes, role: app, jwt_path: jwt}}]
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable}

- name: Vault's Kubernetes login, quoted back
  yaml: "a: ${secret:vault:kv/db:-canary-default}\n"
  files: {jwt: canary-jwt}
  load_varies: true
  server: {"*": {status: 403}}
  load:
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://u:canary-url@<server>", auth: {kind: kubernetes, role: app, jwt_path: jwt}}]
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [you sent, "[MASKED]"]}

- name: a Kubernetes Secret, unreachable
  yaml: "a: ${secret:k8ssecret:db#user:-canary-default}\n"
  files: {token: "canary-token\n"}
  server: {}
  load:
    eager_secrets: true
    secret_sources: [{kind: kubernetes, namespace: n, api_server: "http://<closed>", token_file: token}]
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable}

- name: a Kubernetes Secret, quoted back
  yaml: "a: ${secret:k8ssecret:db#user:-canary-default}\n"
  files: {token: "canary-token\n"}
  server: {"*": {status: 403}}
  load:
    eager_secrets: true
    secret_sources: [{kind: kubernetes, namespace: n, api_server: "http://<server>", token_file: token}]
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [you sent, "[MASKED]"]}
