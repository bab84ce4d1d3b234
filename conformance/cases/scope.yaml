- name: a scope sees its section alone
  yaml: "db:\n  host: h\n  port: '5432'\n  wait: 1s\n  pool: {size: 5}\n  password: hunter2hunter2\nhost: outer\nother: 1\n"
  expect:
    - {get_string: host, is: outer}
    - {get_string: host, scope: [db], is: h}
    - {get_int: port, scope: [db], is: 5432}
    - {get_duration: wait, scope: [db], is: !ms 1000}
    - {has: other, scope: [db], is: false}
    - {get_int: other, scope: [db], default: 7, is: 7}
    - {get: "", scope: [db, pool], is: {size: 5}}
    - {get_int: size, scope: [db.pool], is: 5}
    - {get_int: other, scope: [""], is: 1}
    - {get_section: "", scope: [db], schema: server, is: {host: h, port: 5432}}
    - {snapshot: , scope: [db], is: {host: h, port: "5432", wait: 1s, pool: {size: 5}, password: "[MASKED]"}}
    - {explain: host, scope: [db], like: {value: h, line: 2}}

- name: errors keep the full path
  yaml: "a.b:\n  servers:\n    - {host: h, port: x}\n"
  expect:
    - {get: absent, scope: ['a\.b'], error: {reason: missing, path: 'a\.b.absent'}}
    - {get_int: port, scope: ['a\.b', "servers[0]"], error: {reason: type_mismatch, path: 'a\.b.servers[0].port'}}
    - {get_int: "[0].port", scope: ['a\.b.servers'], error: {reason: type_mismatch, path: 'a\.b.servers[0].port'}}
    - {get_int: "", scope: ['a\.b'], error: {reason: type_mismatch, path: 'a\.b'}}
    - {get_section: "", scope: ['a\.b'], schema: cluster, error: {reason: validation_failed, path: 'a\.b.servers[0].port'}}
    - {get: x..y, scope: ['a\.b'], error: parse_error}

- name: only a malformed path fails a scope
  yaml: "text: abc\n"
  expect:
    - {has: k, scope: [absent], is: false}
    - {get_int: k, scope: [absent], default: 1, is: 1}
    - {get: k, scope: [absent], error: {reason: missing, path: absent.k}}
    - {get: k, scope: [text], error: {reason: type_mismatch, path: text.k}}
    - {get_string: "", scope: [text], is: abc}
    - {has: k, scope: [a..b], error: {reason: parse_error, path: a..b}}

- name: a scope under a secret key stays masked
  yaml: "credentials:\n  inner: {value: hunter2hunter2}\n"
  hidden: [hunter2hunter2]
  expect:
    - {get_string: value, scope: [credentials.inner], is: hunter2hunter2}
    - {snapshot: , scope: [credentials, inner], is: {value: "[MASKED]"}}
    - {explain: value, scope: [credentials.inner], like: {value: "[MASKED]"}}
    - {printed: , scope: [credentials.inner], contains: []}
