# What a process reports of the entries that it follows. server-tests/tests/store has the other backends, and its ends.

- name: a layer reports what the transaction decided
  yaml: ""
  before:
    - {store_open: config, instance_name: web-1, labels: {zone: a}}
    - {store_register: db, schema: {}, seed: {host: h, port: 1}, is: 1}
    - {store_register: limit, schema: {}, seed: 1, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db, limit]}]}
  expect:
    - store_instances: db
      eventually: true
      is:
        - {labels: {zone: a}, name: web-1, needs_restart: false, rejected_revision: null, rejection: null, revision: 1,
           seat: web-1, state: accepted, token: null, unhealthy: null, unhealthy_revision: null}
    - {on_section_change: db, name: s, schema: server}
    - {store_set: db, value: {host: h, port: many}, is: 2}
    - {warnings: , mention: [["'db'", last good value]]}
    - store_instances: db
      eventually: true
      like: [{state: rejected, revision: 1, rejected_revision: 2, rejection: validation_failed at db.port}]
    - {store_instances: limit, like: [{state: accepted, revision: 1}]}
    - {store_rollback: db, revision: 1, is: 3}
    - {store_instances: db, like: [{state: accepted, revision: 3, rejected_revision: null}], eventually: true}
    - {close: }
    - {store_instances: db, is: [], eventually: true}
    - {store_instances: nothing, error: {reason: NOT_FOUND, path: ""}}

- name: a load that starts on an earlier revision reports that one
  before:
    - {store_open: config, instance_name: web-1}
    - {store_register: http, schema: {}, seed: {port: 80}, is: 1}
    - {store_set: http, value: {port: "${NOPE}", password: hunter2-canary}, is: 2}
  load: {sources: [{kind: store, store: store, ids: [http]}]}
  warnings: [["'http'", earlier revision]]
  hidden: [hunter2-canary]
  expect:
    - {store_instances: http, like: [{state: rejected, revision: 1, rejected_revision: 2}], eventually: true}

- name: a subscriber accepts a revision when its callback returns
  yaml: ""
  expect:
    - {store_open: config, instance_name: web-1}
    - {store_register: http, schema: {}, seed: {port: 80}, is: 1}
    - {store_get: http, is: {port: 80}}
    - {store_instances: http, is: []}
    - {store_subscribe: s, id: http, events: [updated]}
    - {store_instances: http, like: [{state: accepted, revision: 1}], eventually: true}
    - {store_set: http, value: {port: 81}, is: 2}
    - {store_events: s, like: [{revision: 2}]}
    - {store_instances: http, like: [{state: accepted, revision: 2}], eventually: true}
    - {store_register: http, schema: {}, description: only this is new, is: 3}
    - {store_instances: http, like: [{state: accepted, revision: 3}], eventually: true}
    - {store_set: http, value: {port: "${NOPE}"}, is: 4}
    - {warnings: , mention: [[not passed on, NOPE]]}
    - {store_instances: http, like: [{state: rejected, revision: 3, rejected_revision: 4}], eventually: true}
    - {store_unsubscribe: s}
    - {store_instances: http, is: [], eventually: true}

- name: a callback that fails has rejected the value, in later revisions too
  yaml: ""
  expect:
    - {store_open: config, instance_name: web-1}
    - {store_register: http, schema: {}, seed: {port: 80}, is: 1}
    - {store_subscribe: s, id: http, events: [updated], fail: true}
    - {store_set: http, value: {port: 81}, is: 2}
    - {store_events: s, like: [{revision: 2}]}
    - {warnings: , mention: [[callback]]}
    - store_instances: http
      eventually: true
      like: [{state: rejected, revision: 1, rejected_revision: 2, rejection: a subscriber's callback failed}]
    - {store_register: http, schema: {}, description: only this is new, is: 3}
    - {store_instances: http, like: [{state: rejected, revision: 1, rejected_revision: 3}], eventually: true}

- name: a subscriber that read before a write does not claim to run it
  yaml: ""
  expect:
    - {store_open: config, instance_name: web-1}
    - {store_register: http, schema: {}, seed: {port: 80}, is: 1}
    - {store_get: http, is: {port: 80}}
    - {store_set: http, value: {port: 81}, is: 2}
    - {store_subscribe: s, id: http}
    - {store_instances: http, like: [{state: pending, revision: 1}], eventually: true}
    - {store_get: http, is: {port: 81}}
    - {store_instances: http, like: [{state: accepted, revision: 2}], eventually: true}

- name: a complaint holds until the value changes, and shows no value or secret
  files: {secrets/password: hunter2-canary}
  before:
    - {store_open: config, instance_name: web-1, secret_sources: [{kind: file, root: secrets}]}
    - {store_register: db, schema: {}, seed: {host: pg-7, login: "${secret:file:password}"}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db]}]}
  hidden: [hunter2-canary]
  expect:
    - {store_report_unhealthy: , reason: "pg-7 refused\nhunter2-canary"}
    - store_instances: db
      eventually: true
      like: [{state: unhealthy, unhealthy: "[MASKED] refused [MASKED]", unhealthy_revision: 1}]
    - {store_register: db, schema: {}, description: only this is new, is: 2}
    - {store_instances: db, like: [{state: unhealthy, revision: 2, unhealthy_revision: 1}], eventually: true}
    - {store_set: db, value: {host: pg-8}, is: 3}
    - {store_instances: db, like: [{state: accepted, revision: 3, unhealthy: null}], eventually: true}
    - {store_report_unhealthy: , reason: slow}
    - {store_instances: db, like: [{state: unhealthy, unhealthy: slow}], eventually: true}
    - {store_report_healthy: }
    - {store_instances: db, like: [{state: accepted}], eventually: true}

- name: a layer whose callback fails has rejected that entry's value, until it changes
  before:
    - {store_open: config, instance_name: web-1}
    - {store_register: db, schema: {}, seed: {host: h, port: 1}, is: 1}
    - {store_register: limit, schema: {}, seed: 1, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db, limit]}]}
  expect:
    - {on_change: db.port, name: s, fail: true}
    - {store_set: db, value: {host: h, port: 2}, is: 2}
    - {events: s, like: [{new_value: 2}]}
    - {warnings: , mention: [[callback]]}
    - store_instances: db
      eventually: true
      like: [{state: rejected, revision: 2, rejected_revision: 2, rejection: a subscriber's callback failed}]
    - {store_instances: limit, like: [{state: accepted}]}
    - {store_register: db, schema: {}, description: only this is new, is: 3}
    - {store_instances: db, like: [{state: rejected, rejected_revision: 3}], eventually: true}
    - {store_set: db, value: {host: i, port: 2}, is: 4}
    - {store_instances: db, like: [{state: accepted, revision: 4, rejected_revision: null}], eventually: true}

- name: a section whose callback fails has rejected the value
  before:
    - {store_open: config, instance_name: web-1}
    - {store_register: db, schema: {}, seed: {host: h, port: 1}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db]}]}
  expect:
    - {on_section_change: db, name: s, schema: server, fail: true}
    - {store_set: db, value: {host: h, port: 2}, is: 2}
    - {events: s, like: [{new: {host: h, port: 2}}]}
    - {warnings: , mention: [[callback]]}
    - store_instances: db
      eventually: true
      like: [{state: rejected, rejected_revision: 2, rejection: a subscriber's callback failed}]

- name: a section that is invalid from the start has rejected the value
  before:
    - {store_open: config, instance_name: web-1}
    - {store_register: db, schema: {}, seed: {host: h, port: many}, is: 1}
    - {store_register: limit, schema: {}, seed: 1, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db, limit]}]}
  expect:
    - {on_section_change: db, name: s, schema: server, error: {reason: validation_failed, path: db.port}}
    - store_instances: db
      eventually: true
      like: [{state: rejected, rejected_revision: 1, rejection: validation_failed at db.port}]
    - {store_instances: limit, like: [{state: accepted}]}
    - {store_set: db, value: {host: h, port: 1}, is: 2}
    - {store_instances: db, like: [{state: accepted, revision: 2, rejected_revision: null}], eventually: true}

- name: a complaint shows neither the previous value nor one with JSON's escapes
  before:
    - {store_open: config, instance_name: web-1}
    - {store_register: db, schema: {}, seed: {password: hq7Zk29xLw}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db]}]}
  expect:
    - {store_set: db, value: {password: "Bv4méTp/8<1😀Rc"}, is: 2}
    - {store_instances: db, like: [{state: accepted, revision: 2}], eventually: true}
    - {store_report_unhealthy: , reason: 'from hq7Zk29xLw to "Bv4m\u00e9Tp\/8\u003C1\ud83d\ude00Rc" in C:\users\u12'}
    - store_instances: db
      eventually: true
      like: [{unhealthy: 'from [MASKED] to "[MASKED]" in C:\users\u12'}]

- name: a store that does not report is no instance
  yaml: ""
  expect:
    - {store_open: config, report: false}
    - {store_open: config, store: other, instance_name: other}
    - {store_register: http, schema: {}, seed: 1, is: 1}
    - {store_subscribe: s, id: http}
    - {store_report_unhealthy: , reason: slow}
    - {store_subscribe: t, store: other, id: http}
    - {store_instances: http, like: [{name: other}], eventually: true}
    - {store_close: , store: other}

- name: a name or a label that cannot be shown is refused
  yaml: ""
  expect:
    - {store_open: config, instance_name: "a\nb", error: {reason: ADAPTER_ERROR, path: "", mentions: [instance_name]}}
    - {store_open: config, labels: {"a=b": c}, error: {reason: ADAPTER_ERROR, path: "", mentions: ["'='"]}}
