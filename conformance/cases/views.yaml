- name: a view stays, and the config and its scopes follow
  yaml: "db: {host: a, port: 1}\n"
  expect:
    - {version: , is: 1}
    - {view: first}
    - {hold_scope: db, name: db}
    - {get_int: port, from: db, is: 1}
    - {get_int: db.port, is: 1}
    - {write: app-config.yaml, text: "db: {host: b, port: 2}\n"}
    - {reload: }
    - {view: second}
    - {set: db.port, value: 3}
    - {version: , is: 3}
    - {get_int: db.port, is: 3}
    - {get_int: port, from: db, is: 3}
    - {version: , from: first, is: 1}
    - {get_int: db.port, from: first, is: 1}
    - {get_int: port, from: first, scope: [db], is: 1}
    - {version: , from: second, is: 2}
    - {get_section: db, schema: server, from: second, is: {host: b, port: 2}}

- name: a view has every getter
  yaml: "s: text\ni: 1\nn: 1.5\nb: true\nl: [1]\nd: 2s\n"
  expect:
    - {view: v}
    - {write: app-config.yaml, text: "other: 1\n"}
    - {reload: }
    - {has: s, is: false}
    - {has: s, from: v, is: true}
    - {get_string: s, from: v, is: text}
    - {get: i, from: v, is: 1}
    - {get_number: n, from: v, is: 1.5}
    - {get_bool: b, from: v, is: true}
    - {get_list: l, from: v, is: [1]}
    - {get_duration: d, from: v, is: !ms 2000}
    - {get_int: other, from: v, default: 7, is: 7}
    - {explain: i, from: v, like: {value: 1, line: 2}}
    - {snapshot: , from: v, like: {s: text}}

- name: an equal tree raises no version and calls no one
  yaml: "a: 1\nb: {x: [1, 2], y: 2}\n"
  load: {watch: false}
  expect:
    - {on_change: "", name: s}
    - {warnings: , mention: [[subscription_without_watch]]}
    - {reload: }
    - {write: app-config.yaml, text: "# reordered\nb: {y: 2, x: [1, 2]}\n\na: 1\n"}
    - {reload: }
    - {explain: a, like: {line: 4}}
    - {set: a, value: 1}
    - {explain: a, like: {source_id: overlay}}
    - {unset: absent}
    - {reset: a}
    - {version: , is: 1}

- name: reads go on after close, and changes do not
  yaml: "a: 1\n"
  expect:
    - {on_change: a, name: s}
    - {view: v}
    - {close: }
    - {close: }
    - {write: app-config.yaml, text: "a: 2\n"}
    - {reload: , error: {reason: reload_rejected, mentions: [closed]}}
    - {set: a, value: 3, error: {reason: reload_rejected, path: ""}}
    - {unsubscribe: s}
    - {status: , like: [{watched: false}]}
    - {get_int: a, is: 1}
    - {get_int: a, from: v, is: 1}
