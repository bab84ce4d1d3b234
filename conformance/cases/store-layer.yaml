# A store's layer is an ordinary source, whose entries are accepted or rejected each on its own.

- name: a rejected entry holds back no other, and no kill of its own
  yaml: ""
  before:
    - {store_open: config}
    - {store_register: db, schema: {}, seed: {host: h, port: 1}, is: 1}
    - {store_register: limit, schema: {}, seed: 1, is: 1}
    - {store_register: flags, schema: {}, seed: {f: {default: true}}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db, limit, flags]}]}
  expect:
    - {flags: }
    - {on_section_change: db, name: s, schema: server}
    - {store_set: db, value: {host: h, port: many}, is: 2}
    - {warnings: , mention: [["'db'", last good value, port]]}
    - {store_set: limit, value: 2, is: 2}
    - {get_int: limit, is: 2, eventually: true}
    - {store_set: flags, value: {f: {default: true, killed: true, description: "${NOPE}"}}, is: 2}
    - {warnings: , mention: [["'flags'", NOPE]]}
    - {enabled: f, is: false}
    - {get_int: db.port, is: 1}
    - {store_set: db, value: {host: h, port: 2}, is: 3}
    - {events: s, like: [{new: {port: 2}}]}
    - {status: , like: [{healthy: false}]}
    - {store_set: flags, value: {f: {default: true}}, is: 3}
    - {status: , like: [{healthy: true}], eventually: true}
    - {enabled: f, is: true}

- name: a load starts on the newest revision that it can read
  files: {secrets/other: x}
  before:
    - {store_open: config, secret_sources: [{kind: file, root: secrets}]}
    - {store_register: http, schema: {}, seed: {port: 80}, is: 1}
    - {store_set: http, value: {port: 81}, is: 2}
    - {store_set: http, value: {port: "${secret:file:port}"}, is: 3}
    - {store_set: http, value: {port: "${NOPE}"}, is: 4}
    - {store_register: flags, schema: {}, seed: {f: {default: true}}, is: 1}
    - {store_set: flags, value: {f: {killed: true, description: "${NOPE}"}}, is: 2}
  load: {sources: [{kind: store, store: store, ids: [http, flags]}]}
  warnings: [["'http'", earlier revision, NOPE], ["'flags'", earlier revision]]
  expect:
    - {get_int: http.port, is: 81}
    - {status: , like: [{healthy: false}]}
    - {flags: }
    - {enabled: f, is: false}
    - {store_set: http, value: {port: 82}, is: 5}
    - {get_int: http.port, is: 82, eventually: true}

- name: an entry's secret rotates, takes its schema's type, and must fit it
  files: {secrets/port: "80", others/port: "1"}
  before:
    - {store_open: config, secret_sources: [{kind: file, root: secrets}]}
    - {store_register: http, schema: {properties: {port: {type: integer, maximum: 999}}}, seed: {port: "${secret:file:port}"}, is: 1}
  load:
    sources: [{kind: memory, id: own, tree: {port: "${secret:file:port}"}}, {kind: store, store: store, ids: [http]}]
    secret_sources: [{kind: file, root: others}]
  expect:
    - {get: http.port, is: 80}
    - {get: port, is: "1"}
    - {write: secrets/port, text: "81"}
    - {get: http.port, is: 81, eventually: true}
    - {write: secrets/port, text: "1000"}
    - {warnings: , mention: [[reload_rejected, schema]]}
    - {get: http.port, is: 81}
    - {snapshot: , is: {port: "[MASKED]", http: {port: "[MASKED]"}}}

- name: a change whose secret is not there yet goes in when it is
  files: {secrets/other: x}
  before:
    - {store_open: config, secret_sources: [{kind: file, root: secrets}]}
    - {store_register: db, schema: {}, seed: {key: old}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db]}]}
  expect:
    - {store_set: db, value: {key: "${secret:file:key}"}, is: 2}
    - {warnings: , mention: [["'db'", "file:key"]]}
    - {write: secrets/key, text: new}
    - {get: db.key, is: new, eventually: true}

- name: an entry cannot name the configuration's own secret sources
  files: {secrets/key: canary-51c0}
  before:
    - {store_open: config, secrets: true}
    - {store_register: db, schema: {}, seed: {key: "${secret:file:key}"}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db]}], secret_sources: [{kind: file, root: secrets}]}
  load_error: {reason: source_unavailable, mentions: [scheme]}
