- name: a refresh reaches a section's subscriber once, and a view keeps what it saw
  yaml: &login "db:\n  user: ${secret:mine:db#user}\n  password: ${secret:mine:db#password}\n"
  load: &mine
    eager_secrets: true
    secret_sources:
      - {kind: custom, scheme: mine, id: my-store, answers: {"db#user": {value: one}, "db#password": {value: first-password}}}
  hidden: [first-password]
  expect:
    - {view: before}
    - {on_change: db.password, name: leaf}
    - {refresh_secrets: }
    - {version: , is: 1}
    - {change_secret: "db#password", scheme: mine, answer: {value: second-password}}
    - {reload: }
    - {get: db.password, is: first-password}
    - {on_section_change: db, schema: login, name: section}
    - {change_secret: "db#user", scheme: mine, answer: {value: two}}
    - {refresh_secrets: }
    - {get: db, is: {user: two, password: second-password}}
    - {events: section, is: [{old: {user: one, password: first-password}, new: {user: two, password: second-password}}]}
    - {events: leaf, like: [{path: db.password, old_value: first-password, new_value: second-password, change_id: "2"}]}
    - {get: db.password, from: before, is: first-password}

- name: a failed refresh keeps every old value, and fails for as long as the source does
  yaml: "a: ${secret:mine:a:-default}\nb: ${secret:mine:b}\n"
  load:
    eager_secrets: true
    watch: false
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {a: {value: old}, b: {value: old}}}]
  expect:
    - {change_secret: a, scheme: mine, answer: {error: secret_backend_unavailable, details: it is sealed}}
    - {change_secret: b, scheme: mine, answer: {value: new}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: a, cause: secret_backend_unavailable, mentions: [sealed]}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: a, cause: secret_backend_unavailable}}
    - {get: "", is: {a: old, b: old}}
    - {status: , like: [{healthy: true}, {source_id: my-store, healthy: false, last_error: secret_backend_unavailable}]}
    - {change_secret: a, scheme: mine, answer: {value: new}}
    - {refresh_secrets: }
    - {get: "", is: {a: new, b: new}}
    - {version: , is: 2}
    - {status: , like: [{healthy: true}, {source_id: my-store, healthy: true, last_error: null}]}

- name: a variable that is unset keeps its secret's value, with a default or without
  yaml: "a: ${secret:env:A:-default}\nb: ${secret:env:B}\n"
  process_env: {A: a, B: b}
  load: {eager_secrets: true}
  expect:
    - {set_env: {A: null}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: a, cause: secret_unresolved}}
    - {set_env: {A: a, B: null}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: b, cause: secret_unresolved}}
    - {get: "", is: {a: a, b: b}}

- name: a deleted secret keeps its value and is unhealthy, while one that never existed has its default
  yaml: "a: ${secret:mine:a:-default}\nb: ${secret:mine:b:-default}\n"
  load:
    watch: false
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {a: {value: old}}}]
  expect:
    - {get: "", is: {a: old, b: default}}
    - {refresh_secrets: }
    - {change_secret: a, scheme: mine, answer: null}
    - {refresh_secrets: , error: {reason: reload_rejected, path: a, cause: secret_unresolved}}
    - {set: other, value: 1}
    - {reload: }
    - {get: "", is: {a: old, b: default, other: 1}}
    - {status: , like: [{healthy: true}, {source_id: my-store, healthy: false, last_error: secret_unresolved}]}
    - {change_secret: a, scheme: mine, answer: {value: new}}
    - {change_secret: b, scheme: mine, answer: {value: first}}
    - {refresh_secrets: }
    - {get: "", is: {a: new, b: first, other: 1}}
    - {status: , like: [{healthy: true}, {source_id: my-store, healthy: true, last_error: null}]}

- name: a subscribed section rejects a rotation
  yaml: *login
  load: *mine
  hidden: [tiny-pw]
  expect:
    - {on_section_change: db, schema: login, name: s}
    - {change_secret: "db#password", scheme: mine, answer: {value: tiny-pw}}
    - {refresh_secrets: , error: {reason: reload_rejected, cause: validation_failed, mentions: [too short]}}
    - {get: db.password, is: first-password}
    - {set: other, value: 1}
    - {change_secret: "db#password", scheme: mine, answer: {value: second-password}}
    - {refresh_secrets: }
    - {events: s, like: [{new: {password: second-password}}]}

- name: a frozen secret keeps its start-up value
  yaml: "key: ${secret:env:A}\n"
  process_env: {A: canary-first}
  load: {frozen: [key]}
  hidden: [canary]
  expect:
    - {set_env: {A: canary-second}}
    - {refresh_secrets: }
    - {get: key, is: canary-first}
    - {warnings: , mention: [[key]]}
    - {explain: key, like: {value: "[MASKED]"}}

- name: a reload fetches a new reference, and is rejected if it cannot
  yaml: "a: 1\n"
  load: *mine
  expect:
    - {write: app-config.yaml, text: "a: ${secret:mine:new}\n"}
    - {reload: , error: {reason: reload_rejected, path: a, cause: secret_unresolved}}
    - {get: a, is: 1}
    - {change_secret: new, scheme: mine, answer: {value: here}}
    - {reload: }
    - {get: a, is: here}

- name: a saved file's new reference is fetched before anyone hears of it
  yaml: "a: 1\nb: 1\n"
  load: *mine
  expect:
    - {on_change: "", name: s}
    - {write: app-config.yaml, text: "a: ${secret:mine:db#user}\nb: 2\n"}
    - {events: s, like: [{path: a, new_value: one, change_id: "2"}, {path: b, change_id: "2"}]}

- name: an expired secret is fetched again with no call
  yaml: "a: ${secret:mine:a}\n"
  load:
    eager_secrets: true
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {a: {value: old, version: v1, expires_in: 0.2}}}]
  expect:
    - {on_change: a, name: s}
    - {resolve_secret: a, scheme: mine, is: {value: old, version: v1, expires: true}}
    - {change_secret: a, scheme: mine, answer: {value: new}}
    - {events: s, like: [{old_value: old, new_value: new}]}

- name: each swap of a mount is heard once, with its files together
  files:
    app-config.yaml: "db:\n  user: ${secret:file:user}\n  password: ${secret:file:password}\n"
    secrets/..v0/user: "zero\n"
    secrets/..v0/password: "password-zero\n"
    secrets/..data: {symlink: ..v0}
    secrets/user: {symlink: ..data/user}
    secrets/password: {symlink: ..data/password}
  load: {secret_sources: [{kind: file, root: secrets}]}
  expect:
    - {on_section_change: db, schema: login, name: s}
    - {write: secrets/..v1/user, text: "one\n"}
    - {write: secrets/..v1/password, text: "password-first\n"}
    - {symlink: secrets/..data, to: ..v1}
    - {remove: secrets/..v0}
    - {events: s, is: [{old: {user: zero, password: password-zero}, new: {user: one, password: password-first}}]}
    - {write: secrets/..v2/user, text: "two\n"}
    - {write: secrets/..v2/password, text: "password-second\n"}
    - {symlink: secrets/..data, to: ..v2}
    - {remove: secrets/..v1}
    - {events: s, like: [{new: {user: two, password: password-second}}]}
    - {version: , is: 3}
    - {status: , like: [{healthy: true}, {source_id: "file:secrets", watched: true, healthy: true}]}

- name: a rotation in Vault is heard, after an outage that keeps the old value
  yaml: "a: ${secret:vault:kv/db}\n"
  server: {"*": {status: 200, body: {data: {data: {value: old}}}}}
  load: {secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: token, token: hvs.x}, poll_interval: 1}]}
  expect:
    - {on_change: a, name: s}
    - {serve: {/v1/kv/data/db: {status: 503, body: {errors: [Vault is sealed]}}}}
    - {warnings: , mention: [[keeps its old value, sealed]]}
    - {get: a, is: old}
    - {serve: {/v1/kv/data/db: {status: 200, body: {data: {data: {value: new}}}}}}
    - {events: s, like: [{old_value: old, new_value: new}]}

- name: secrets that are deleted from Vault and from Kubernetes keep their values
  yaml: "a: ${secret:vault:kv/db:-default}\nb: ${secret:k8ssecret:db#user:-default}\n"
  server:
    /v1/kv/data/db: {status: 200, body: {data: {data: {value: old}}}}
    /api/v1/namespaces/shop/secrets/db: {status: 200, body: {kind: Secret, metadata: {resourceVersion: "7"}, data: {user: YXBw}}}
  load:
    eager_secrets: true
    watch: false
    secret_sources:
      - {kind: vault, addr: "http://<server>", auth: {kind: token, token: t}}
      - {kind: kubernetes, namespace: shop, api_server: "http://<server>", token: t}
  expect:
    - serve:
        "*": &gone {status: 404, body: {errors: []}}
        /v1/kv/data/db: *gone
        /api/v1/namespaces/shop/secrets/db: {status: 404, body: {kind: Status, details: {name: db}}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: a, cause: secret_unresolved}}
    - {get: "", is: {a: old, b: app}}
    - status:
      like: [{healthy: true}, {healthy: false, last_error: secret_unresolved}, {healthy: false, last_error: secret_unresolved}]

- name: a field that another key refers to is fetched with the other fields of its secret
  yaml: "db:\n  user: ${secret:mine:db#user}\n  password: ${secret:mine:db#password}\nname: ${ref:db.user}\n"
  load:
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {"db#user": {value: one}, "db#password": {value: first}}}]
  expect:
    - {change_secret: "db#user", scheme: mine, answer: {value: two}}
    - {change_secret: "db#password", scheme: mine, answer: {value: second}}
    - {get: db, is: {user: one, password: first}}

- name: a new field of a secret in use is fetched with the others
  yaml: "user: ${secret:mine:db#user}\n"
  load:
    watch: false
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {"db#user": {value: one}, "db#password": {value: first}}}]
  expect:
    - {get: user, is: one}
    - {change_secret: "db#user", scheme: mine, answer: {value: two}}
    - {change_secret: "db#password", scheme: mine, answer: {value: second}}
    - {write: app-config.yaml, text: "user: ${secret:mine:db#user}\npassword: ${secret:mine:db#password}\n"}
    - {reload: }
    - {get: "", is: {user: two, password: second}}
