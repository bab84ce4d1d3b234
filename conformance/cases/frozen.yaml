- name: a change is held back and logged, and the rest applies
  yaml: "server: {port: 1, name: a}\n"
  load: {frozen: [server.port]}
  expect:
    - {on_change: "", name: s}
    - {write: app-config.yaml, text: "\nserver: {port: 2, name: b}\n"}
    - {events: s, like: [{path: server.name}]}
    - {warnings: , mention: [[server.port, frozen]]}
    - {get: server, is: {port: 1, name: b}}
    - {explain: server.port, like: {value: 1, line: 1, pending: {value: 2, line: 2, source_id: "yaml:app-config.yaml"}}}
    - {write: app-config.yaml, text: "server: {port: 1, name: c}\n"}
    - {events: s, like: [{path: server.name}]}
    - {explain: server.port, is: {value: 1, source_id: "yaml:app-config.yaml", line: 1, column: 16, variables: [], overridden: []}}

- name: a subtree, a key that goes, and one that was absent
  yaml: "tls: {cert: a}\nport: 1\n"
  load: {frozen: [tls, port, late]}
  expect:
    - {write: app-config.yaml, text: "tls: {cert: a, ca: b}\nlate: 1\n"}
    - {reload: }
    - {warnings: , mention: [[tls], [port], [late]]}
    - {get: "", is: {tls: {cert: a}, port: 1}}
    - {version: , is: 1}
    - {explain: port, like: {value: 1, pending: {absent: true}}}
    - {explain: late, like: {absent: true, pending: {value: 1}}}

- name: set and unset are rejected, from above and below too
  yaml: "server: {tls: {cert: a}, name: a}\n"
  load: {frozen: [server.tls]}
  expect:
    - {set: server.tls, value: 1, error: {reason: reload_rejected, mentions: [frozen]}}
    - {set: server.tls.cert, value: b, error: reload_rejected}
    - {unset: server.tls, error: reload_rejected}
    - {unset: server, error: {reason: reload_rejected, path: server.tls}}
    - {set: server, value: {tls: {cert: b}}, error: {reason: reload_rejected, path: server.tls}}
    - {set: server, value: {name: b}}
    - {get: server, is: {tls: {cert: a}, name: b}}

- name: a pending secret is masked
  yaml: "password: first-s3cret\n"
  load: {frozen: [password]}
  hidden: [first-s3cret, second-s3cret]
  expect:
    - {write: app-config.yaml, text: "password: second-s3cret\n"}
    - {reload: }
    - {warnings: , mention: [[password]]}
    - {explain: password, like: {pending: {value: "[MASKED]"}}}
