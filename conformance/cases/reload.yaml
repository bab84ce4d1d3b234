- name: reload reads files and variables again
  yaml: "a: ${A}\nb: 1\n"
  process_env: {A: one}
  expect:
    - {set_env: {A: two}}
    - {get: a, is: one}
    - {reload: }
    - {get: a, is: two}
    - {write: app-config.local.yaml, text: "b: 2\n"}
    - {reload: }
    - {get: b, is: 2}
    - {source_ids: , is: ["yaml:app-config.yaml", "yaml:app-config.local.yaml"]}
    - {remove: app-config.local.yaml}
    - {reload: }
    - {get: b, is: 1}
    - {source_ids: , is: ["yaml:app-config.yaml"]}
    - {version: , is: 4}

- name: set uses the content already fetched
  yaml: "a: 1\nb: 1\n"
  expect:
    - {write: app-config.yaml, text: "a: 2\nb: 1\n"}
    - {set: b, value: 2}
    - {get: "", is: {a: 1, b: 2}}

- name: a source that cannot be read changes nothing
  yaml: "a: 1\n"
  expect:
    - {write: app-config.yaml, text: "a: 2\nb: [\n"}
    - {reload: , error: {reason: reload_rejected, cause: parse_error, source_id: "yaml:app-config.yaml"}}
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {status: , is: [{source_id: "yaml:app-config.yaml", watched: false, healthy: false, last_error: parse_error}]}
    - {write: app-config.yaml, text: "a: ${UNSET}\n"}
    - {reload: , error: {reason: reload_rejected, cause: env_unresolved, path: a, line: 1, mentions: [UNSET]}}
    - {remove: app-config.yaml}
    - {reload: , error: {reason: reload_rejected, cause: source_unavailable}}
    - {get: a, is: 1}
    - {version: , is: 1}
    - {write: app-config.yaml, text: "a: 3\n"}
    - {reload: }
    - {get: a, is: 3}
    - {status: , is: [{source_id: "yaml:app-config.yaml", watched: false, healthy: true, last_error: null}]}

- name: one failing section rejects the whole change, and no one hears of it
  yaml: "db: {host: a, port: 1}\napi: {name: x, port: 80}\nother: 1\n"
  load: {watch: false}
  expect:
    - {on_section_change: db, schema: server, name: db}
    - {on_section_change: api, schema: service, name: api}
    - {on_change: "", name: all}
    - {warnings: , mention: [[db], [api], [subscription_without_watch]]}
    - {set: api.port, value: 70000, error: {reason: reload_rejected, cause: validation_failed}}
    - {unset: db.host, error: {reason: reload_rejected, cause: validation_failed}}
    - {unset: db, error: {reason: reload_rejected, cause: missing}}
    - {write: app-config.yaml, text: "db: {host: b, port: 2}\napi: {name: x, port: 0}\nother: 2\n"}
    - {reload: , error: {reason: reload_rejected, cause: validation_failed, path: api.port, line: 2}}
    - {get: "", is: {db: {host: a, port: 1}, api: {name: x, port: 80}, other: 1}}
    - {version: , is: 1}

- name: one bad file does not block another source
  files: {base.yaml: "a: 1\n", switch.yaml: "kill: false\n"}
  load: {paths: [base.yaml, switch.yaml]}
  expect:
    - {write: base.yaml, text: "a: [\n"}
    - {reload: , error: reload_rejected}
    - {write: switch.yaml, text: "kill: true\n"}
    - {reload: }
    - {set: b, value: 1}
    - {get: "", is: {a: 1, kill: true, b: 1}}
    - {status: , like: [{healthy: false, last_error: parse_error}, {healthy: true, last_error: null}]}

- name: a later change tries rejected content again
  yaml: "db: {host: a, port: 1}\nother: 1\n"
  expect:
    - {on_section_change: db, schema: server, name: s}
    - {write: app-config.yaml, text: "db: {host: b, port: none}\nother: 2\n"}
    - {warnings: , mention: [[reload_rejected, db.port]]}
    - {status: , like: [{healthy: false, last_error: validation_failed}]}
    - {set: extra, value: 1}
    - {get: other, is: 1}
    - {set: db.port, value: 2}
    - {get: other, is: 2}
    - {status: , like: [{healthy: true}]}
    - {events: s, is: [{old: {host: a, port: 1}, new: {host: b, port: 2}}]}

- name: a rejection shows no secret
  yaml: "login: {user: u, password: long-enough-to-pass}\n"
  hidden: [hunter2, long-enough-to-pass]
  expect:
    - {on_section_change: login, schema: login, name: s}
    - {set: login.password, value: hunter2, error: {reason: reload_rejected, path: login, cause: validation_failed}}
    - {write: app-config.yaml, text: "login: {user: u, password: hunter2}\n"}
    - {warnings: , mention: [[reload_rejected, login]]}
