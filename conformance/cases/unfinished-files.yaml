- name: a reload refuses a file that the watcher sees being written
  yaml: "a: 0\nb: 0\n"
  expect:
    - {on_change: "", name: s}
    - {begin_write: app-config.yaml, text: "a: 1\n"}
    - {reload: , error: {reason: reload_rejected, cause: source_unavailable, mentions: [still being written]}}
    - {get: "", is: {a: 0, b: 0}}
    - {finish_write: "b: 1\n"}
    - {reload: }
    - {get: "", is: {a: 1, b: 1}}
    - {events: s, like: [{path: a, change_id: "2"}, {path: b, new_value: 1, change_id: "2"}]}
    - {status: , like: [{healthy: true}]}

- name: without a watcher, a reload sees the writers that began after an earlier change
  yaml: "a: 0\nb: 0\n"
  load: {watch: false}
  expect:
    - {write: app-config.yaml, text: "a: 1\nb: 1\n"}
    - {reload: }
    - {begin_write: app-config.yaml, text: "a: 2\n"}
    - {reload: , error: {reason: reload_rejected, cause: source_unavailable, mentions: [still being written]}}
    - {get: "", is: {a: 1, b: 1}}
    - {finish_write: "b: 2\n"}
    - {reload: }
    - {get: "", is: {a: 2, b: 2}}
    - {status: , like: [{healthy: true}]}
