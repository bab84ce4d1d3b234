- name: one event for each changed leaf at or under the path
  yaml: "db: {host: a, pool: {size: 1}, tags: [x, y], old: 1}\ndbx: 1\n"
  expect:
    - {on_change: db, name: db, is: {path: db, active: true, inactive_reason: null}}
    - {on_change: db.pool.size, name: leaf}
    - {on_change: db.host, name: unchanged}
    - {write: app-config.yaml, text: "db: {host: a, pool: {size: 2}, tags: [x, z], new: {k: 1}}\ndbx: 2\n"}
    - events: db
      is:
        - &size {path: db.pool.size, old_value: 1, new_value: 2, added: false, removed: false, source_id: &file "yaml:app-config.yaml", change_id: "2"}
        - {path: db.tags, old_value: [x, y], new_value: [x, z], added: false, removed: false, source_id: *file, change_id: "2"}
        - {path: db.new.k, old_value: null, new_value: 1, added: true, removed: false, source_id: *file, change_id: "2"}
        - {path: db.old, old_value: 1, new_value: null, added: false, removed: true, source_id: *file, change_id: "2"}
    - {events: leaf, is: [*size]}

- name: a path that does not exist yet, and a map that becomes a value
  yaml: "a: 1\n"
  expect:
    - {on_change: later, name: s}
    - {set: later, value: {x: 1}}
    - {set: later, value: 2}
    - events: s
      like:
        - {path: later.x, new_value: 1, source_id: overlay, change_id: "2"}
        - {path: later, old_value: null, new_value: 2, change_id: "3"}
        - {path: later.x, old_value: 1, new_value: null, change_id: "3"}

- name: a section's callback gets validated objects, only when it changed
  yaml: "db: {host: a, port: '1'}\nother: 1\n"
  expect:
    - {on_section_change: db, schema: server, name: s, is: {path: db, active: true, inactive_reason: null}}
    - {set: other, value: 2}
    - {set: db.port, value: "2"}
    - {events: s, is: [{old: {host: a, port: 1}, new: {host: a, port: 2}}]}

- name: a removed key or item is gone from the next section
  yaml: "api: {name: x, tags: [a, b], limits: {read: 1, write: 2}, primary: {host: h, port: 1}}\n"
  expect:
    - {on_section_change: api, schema: service, name: s}
    - {write: app-config.yaml, text: "api: {name: x, tags: [a], limits: {read: 1}}\n"}
    - events: s
      is:
        - old: {name: x, port: 8080, debug: false, ratio: 0.5, timeout: !ms 30000, retries: 3, mode: dev, weights: [], zones: {}, extra: null,
                tags: [a, b], limits: {read: 1, write: 2}, primary: {host: h, port: 1}}
          new: &new {name: x, port: 8080, debug: false, ratio: 0.5, timeout: !ms 30000, retries: 3, mode: dev, weights: [], zones: {}, extra: null,
                tags: [a], limits: {read: 1}, primary: null}
    - {get_section: api, schema: service, is: *new}

- name: with nothing to watch it is inactive, and still validates and hears
  load: {sources: [{kind: custom, id: own, interpolate: false, tree: {db: {host: a, port: 1}}}]}
  expect:
    - on_section_change: db
      schema: server
      name: s
      is: {path: db, active: false, inactive_reason: subscription_without_watch}
    - {warnings: , mention: [[subscription_without_watch, db]]}
    - {set: db.port, value: none, error: reload_rejected}
    - {set: db.port, value: 2}
    - {change_source: own, tree: {db: {host: b, port: 1}}}
    - {reload: }
    - {events: s, like: [{new: {host: a, port: 2}}, {new: {host: b, port: 2}}]}

- name: a section that is invalid now registers nothing
  yaml: "db: {host: a, port: none}\n"
  expect:
    - {on_section_change: db, schema: server, name: s, error: {reason: validation_failed, path: db.port, line: 1}}
    - {on_section_change: absent, schema: server, name: t, error: missing}
    - {on_change: "a..b", name: u, error: parse_error}
    - {status: , like: [{watched: false}]}
    - {set: db.port, value: worse}
    - {set: db.port, value: 1}

- name: changes come in order
  yaml: "n: 0\n"
  expect:
    - {on_change: n, name: s}
    - {set: n, value: 1}
    - {set: n, value: 2}
    - {set: n, value: 3}
    - {reset: n}
    - events: s
      like:
        - {old_value: 0, new_value: 1, change_id: "2"}
        - {old_value: 1, new_value: 2, change_id: "3"}
        - {old_value: 2, new_value: 3, change_id: "4"}
        - {old_value: 3, new_value: 0, change_id: "5", source_id: "yaml:app-config.yaml"}

- name: a failing callback is logged, and stops nothing
  yaml: "n: 0\n"
  expect:
    - {on_change: n, name: failing, fail: true}
    - {on_change: n, name: other}
    - {set: n, value: 1}
    - {set: n, value: 2}
    - {events: failing, like: &both [{new_value: 1}, {new_value: 2}]}
    - {events: other, like: *both}
    - {warnings: , mention: [[callback], [callback]]}

- name: a callback may set
  yaml: "a: 0\nb: 0\n"
  expect:
    - {on_change: "", name: s, then: {set: b, value: 1}}
    - {set: a, value: 1}
    - {events: s, like: [{path: a, change_id: "2"}, {path: b, change_id: "3"}]}
    - {version: , is: 3}

- name: unsubscribing stops a change that is under way
  yaml: "m: {a: 0, b: 0, c: 0}\n"
  expect:
    - {on_change: m, name: s, then: {unsubscribe: s}}
    - {set: m, value: {a: 1, b: 1, c: 1}}
    - {events: s, like: [{path: m.a}]}
    - {set: m.a, value: 2}

- name: unsubscribing is idempotent, and ends validation
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {on_section_change: db, schema: server, name: gone}
    - {on_change: db, name: stays}
    - {unsubscribe: gone}
    - {unsubscribe: gone}
    - {set: db.port, value: 2}
    - {set: db.port, value: none}
    - {events: stays, like: [{new_value: 2}, {new_value: none}]}

- name: an event holds a secret and does not print it
  yaml: "db: {password: first-s3cret}\n"
  hidden: [first-s3cret, second-s3cret, third-s3cret]
  expect:
    - {on_change: db, name: s}
    - {set: db.password, value: second-s3cret}
    - {set: db.users, value: [{name: u, token: third-s3cret}]}
    - {events: s, like: [{old_value: first-s3cret, new_value: second-s3cret}, {new_value: [{token: third-s3cret}]}]}

- name: added and removed tell an absent value from null
  yaml: "a: 1\n"
  expect:
    - {on_change: b, name: s}
    - {set: b, value: null}
    - {set: b, value: 1}
    - {set: b, value: null}
    - {reset: b}
    - events: s
      like:
        - {old_value: null, new_value: null, added: true, removed: false}
        - {old_value: null, new_value: 1, added: false, removed: false}
        - {old_value: 1, new_value: null, added: false, removed: false}
        - {old_value: null, new_value: null, added: false, removed: true}
