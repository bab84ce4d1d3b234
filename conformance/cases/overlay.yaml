- name: set overrides, unset hides, reset shows again
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {set: db.port, value: 2}
    - {explain: db.port, like: {value: 2, source_id: overlay, line: null, overridden: [{value: 1, line: 1}]}}
    - {unset: db.port}
    - {has: db.port, is: false}
    - {get_int: db.port, error: {reason: missing, source_id: overlay}}
    - {get_int: db.port, default: 9, is: 9}
    - {explain: db.port, like: {absent: true, value: null, source_id: overlay, overridden: [{value: 1}]}}
    - {reset: db.port}
    - {get: db, is: {host: a, port: 1}}
    - {version: , is: 4}

- name: it survives reloads
  yaml: "a: 1\nb: 1\nc: 1\n"
  expect:
    - {set: a, value: mine}
    - {unset: b}
    - {write: app-config.yaml, text: "a: 2\nb: 2\nc: 2\n"}
    - {reload: }
    - {get: "", is: {a: mine, c: 2}}
    - {reset: ""}
    - {get: "", is: {a: 2, b: 2, c: 2}}

- name: a map merges over the sources, and replaces an earlier set
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {set: db, value: {port: 2, tls: true}}
    - {get: db, is: {host: a, port: 2, tls: true}}
    - {reset: db.port}
    - {get: db, is: {host: a, port: 1, tls: true}}
    - {set: db, value: {user: u}}
    - {get: db, is: {host: a, port: 1, user: u}}

- name: what is unset stays hidden under a later set
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {unset: db}
    - {set: db.port, value: 2}
    - {get: db, is: {port: 2}}
    - {set: db, value: {user: u}}
    - {get: db, is: {user: u}}
    - {reset: db}
    - {get: db, is: {host: a, port: 1}}

- name: values of every kind, taken as they are
  yaml: "a: 1\n"
  process_env: {HOST: h}
  expect:
    - {set: new.deep.key, value: [1, 1.5, true, null, {k: v}]}
    - {set: text, value: "${HOST}"}
    - {set: a, value: null}
    - {get: "", is: {a: null, new: {deep: {key: [1, 1.5, true, null, {k: v}]}}, text: "${HOST}"}}

- name: an item of a list can be set, and not added or unset
  yaml: "l: [{port: 1}, {port: 2}]\n"
  expect:
    - {set: "l[1].port", value: 3}
    - {unset: l.key}
    - {get: l, is: [{port: 1}, {port: 3}]}
    - {explain: "l[1].port", like: {value: 3, source_id: overlay}}
    - {set: "l[2]", value: 1, error: missing}
    - {unset: "l[0]", error: type_mismatch}
    - {set: "a..b", value: 1, error: parse_error}
    - {set: "", value: 1, error: type_mismatch}
    - {version: , is: 2}

- name: an override is one change, and ends with what was there before
  yaml: "a: 1\nb: 1\nc: 1\n"
  expect:
    - {set: a, value: 2}
    - {unset: b}
    - {on_change: "", name: s}
    - {override: outer, value: {a: 3, b: 3, new.key: 3}}
    - {events: s, like: [{path: a, change_id: "4"}, {path: b, change_id: "4"}, {path: new.key, change_id: "4"}]}
    - {unsubscribe: s}
    - {override: inner, value: {a: 4}}
    - {set: c, value: 5}
    - {get: a, is: 4}
    - {restore: inner}
    - {get: a, is: 3}
    - {restore: outer}
    - {get: "", is: {a: 2, c: 5}}

- name: overrides may end in any order
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {override: first, value: {db: {host: b, port: 2}}}
    - {override: second, value: {db.port: 3}}
    - {override: third, value: {db.port: 4, extra: 4}}
    - {restore: first}
    - {get: db, is: {host: a, port: 4}}
    - {restore: second}
    - {get: db, is: {host: a, port: 4}}
    - {restore: third}
    - {get: "", is: {db: {host: a, port: 1}}}

- name: an override is validated whole
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {on_section_change: db, schema: server, name: s}
    - {override: o, value: {db.host: b, db.port: none}, error: {reason: reload_rejected, path: db.port}}
    - {get: db.host, is: a}
