- name: files are watched from the first subscription
  yaml: "n: 0\n"
  expect:
    - {status: , like: [{watched: false}]}
    - {on_change: n, name: s}
    - {status: , is: [{source_id: "yaml:app-config.yaml", watched: true, healthy: true, last_error: null}]}

- name: the option watches from the load
  yaml: "n: 0\n"
  load: {watch: true}
  expect:
    - {get_int: n, is: 0}
    - {write: app-config.yaml, text: "n: 1\n"}
    - {get_int: n, is: 1, eventually: true}
    - {version: , is: 2}

- name: the option never watches
  yaml: "n: 0\n"
  load: {watch: false}
  expect:
    - {on_change: n, name: s, like: {active: false}}
    - {warnings: , mention: [[subscription_without_watch]]}
    - {write: app-config.yaml, text: "n: 1\n"}
    - {pause_ms: 50}
    - {get: n, is: 0}
    - {reload: }
    - {events: s, like: [{new_value: 1}]}

- name: a write in place, the same bytes, and a save by rename
  yaml: "n: 0\n"
  expect:
    - {on_change: "", name: s}
    - {write: app-config.yaml, text: "n: 1\n"}
    - {events: s, like: [{path: n, old_value: 0, new_value: 1, change_id: "2"}]}
    - {write: app-config.yaml, text: "n: 1\n"}
    - {pause_ms: 20}
    - {write: new.tmp, text: "n: 2\n"}
    - {rename: new.tmp, to: app-config.yaml}
    - {events: s, like: [{path: n, old_value: 1, new_value: 2, change_id: "3"}]}
    - {rename: app-config.yaml, to: app-config.yaml~}
    - {pause_ms: 20}
    - {write: app-config.yaml, text: "n: 3\n"}
    - {events: s, like: [{path: n, old_value: 2, new_value: 3, change_id: "4"}]}

- name: three swaps of a Kubernetes mount
  files:
    ..v0/app-config.yaml: "n: 0\n"
    ..data: {symlink: ..v0}
    app-config.yaml: {symlink: ..data/app-config.yaml}
  expect:
    - {on_change: "", name: s}
    - {write: ..v1/app-config.yaml, text: "n: 1\n"}
    - {symlink: ..data, to: ..v1}
    - {remove: ..v0}
    - {events: s, like: [{new_value: 1, change_id: "2"}]}
    - {write: ..v2/app-config.yaml, text: "n: 2\n"}
    - {symlink: ..data, to: ..v2}
    - {remove: ..v1}
    - {events: s, like: [{new_value: 2, change_id: "3"}]}
    - {write: ..v3/app-config.yaml, text: "n: 3\n"}
    - {symlink: ..data, to: ..v3}
    - {remove: ..v2}
    - {events: s, like: [{new_value: 3, change_id: "4"}]}

- name: a half-written file is not applied
  yaml: "a: 0\nb: 0\n"
  expect:
    - {on_change: "", name: s}
    - {begin_write: app-config.yaml, text: "a: 1\n"}
    - {pause_ms: 100}
    - {version: , is: 1}
    - {finish_write: "b: 1\n"}
    - {events: s, like: [{path: a, change_id: "2"}, {path: b, new_value: 1, change_id: "2"}]}

# One case, so that the three waits of 2 s run side by side.
- name: a layer that appears counts at once, and files that go or empty count after a while
  files: {app-config.yaml: "base: 0\n", app-config.prod.yaml: "prod: 0\n"}
  process_env: {DAGSTACK_ENV: prod}
  expect:
    - {on_change: base, name: base}
    - {on_change: local, name: local}
    - {on_change: prod, name: prod}
    - {write: app-config.local.yaml, text: "local: 1\n"}
    - {events: local, like: [{new_value: 1, source_id: "yaml:app-config.local.yaml"}]}
    - {remove: app-config.yaml}
    - {remove: app-config.local.yaml}
    - {write: app-config.prod.yaml, text: ""}
    - {pause_ms: 50}
    - {version: , is: 2}
    - {events: local, like: [{old_value: 1, new_value: null, source_id: "yaml:app-config.local.yaml"}]}
    - {events: prod, like: [{old_value: 0, new_value: null}]}
    - {warnings: , mention: [[reload_rejected, source_unavailable, app-config.yaml]]}
    - {get: "", is: {base: 0}}
    - {status: , like: [{healthy: false, last_error: source_unavailable}, {healthy: true}]}
    - {write: app-config.yaml, text: "base: 1\n"}
    - {events: base, like: [{new_value: 1}]}

- name: a bad file is logged once, and blocks no other
  files: {base.yaml: "a: 1\n", switch.yaml: "kill: false\n"}
  load: {paths: [base.yaml, switch.yaml]}
  expect:
    - {on_change: "", name: s}
    - {write: base.yaml, text: "a: [\n"}
    - {warnings: , mention: [[reload_rejected, parse_error, base.yaml]]}
    - {write: base.yaml, text: "a: [\n"}
    - {write: switch.yaml, text: "kill: true\n"}
    - {events: s, like: [{path: kill, new_value: true, source_id: "yaml:switch.yaml"}]}
    - {write: base.yaml, text: "a: 2\n"}
    - {events: s, like: [{path: a, old_value: 1, new_value: 2}]}

- name: a later change of working directory does not matter
  files: {configs/app.yaml: "n: 0\n", elsewhere/configs/app.yaml: "n: wrong\n"}
  chdir: .
  load: {sources: [{kind: directory, files: [app.yaml]}]}
  expect:
    - {chdir: elsewhere}
    - {reload: }
    - {on_change: n, name: s}
    - {write: configs/app.yaml, text: "n: 1\n"}
    - {events: s, like: [{old_value: 0, new_value: 1}]}

- name: a user's source that fails does not show a secret in use
  load:
    sources: [{kind: custom, id: own, interpolate: true, tree: {key: "${secret:ring:a}"}}]
    secret_sources: [{kind: custom, scheme: ring, id: ring, answers: {a: {value: plum-tart-88}}}]
    eager_secrets: true
  hidden: [plum-tart-88]
  expect:
    - {change_source: own, fail: plum-tart-88 is wrong}
    - {reload: , error: {reason: reload_rejected, cause: source_unavailable, source_id: own, mentions: ["[MASKED] is wrong"]}}

- name: a user's source is watched, may fail, and is closed
  load: {sources: [{kind: custom, id: own, interpolate: false, watch: true, tree: {n: 0}}]}
  expect:
    - {source_calls: own, is: {watch: 0, close: 0}}
    - {on_change: n, name: s, like: {active: true}}
    - {on_change: other, name: t}
    - {source_calls: own, is: {watch: 1, close: 0}, eventually: true}
    - {change_source: own, tree: {n: 1}, push: true}
    - {events: s, like: [{new_value: 1, source_id: own}]}
    - {change_source: own, fail: the line is down, push: true}
    - {warnings: , mention: [[reload_rejected, the line is down]]}
    - {status: , is: [{source_id: own, watched: true, healthy: false, last_error: source_unavailable}]}
    - {reload: , error: {reason: reload_rejected, cause: source_unavailable, source_id: own}}
    - {change_source: own, tree: {n: 2}, push: true}
    - {events: s, like: [{old_value: 1, new_value: 2}]}
    - {close: }
    - {close: }
    - {source_calls: own, is: {watch: 1, close: 1}, eventually: true}
    - {change_source: own, tree: {n: 3}, push: true}

- name: a user's source that changed before the watch began is not missed
  load: {sources: [{kind: custom, id: own, interpolate: false, watch: true, tree: {n: 0}}]}
  expect:
    - {change_source: own, tree: {n: 1}}
    - {on_change: n, name: s}
    - {events: s, like: [{old_value: 0, new_value: 1}]}
