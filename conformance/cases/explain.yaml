- name: the winner, then each lower layer
  files:
    app-config.yaml: "db:\n  host: base\n  port: 1\n"
    app-config.local.yaml: "\ndb: {host: '${LOCAL_HOST:-local}'}\n"
    app-config.prod.yaml: "# production\n\ndb:\n    host: ${HOST}.${ZONE:-a}.${HOST}\n"
  env: {DAGSTACK_ENV: prod, HOST: h}
  expect:
    - explain: db.host
      is:
        value: h.a.h
        source_id: "yaml:app-config.prod.yaml"
        line: 4
        column: 11
        variables: [HOST, ZONE]
        overridden:
          - {value: local, source_id: "yaml:app-config.local.yaml", line: 2, column: 12, variables: [LOCAL_HOST], overridden: []}
          - {value: base, source_id: "yaml:app-config.yaml", line: 2, column: 9, variables: [], overridden: []}
    - {explain: db.port, is: {value: 1, source_id: "yaml:app-config.yaml", line: 3, column: 9, variables: [], overridden: []}}

- name: maps, lists and bare keys are placed at their key
  yaml: "top:\n  map:\n    k: 1\n  list:\n    - a\n    - b\n  bare:\n"
  expect:
    - {explain: top.map, like: {value: {k: 1}, line: 2, column: 3}}
    - {explain: top.list, like: {value: [a, b], line: 4, column: 3}}
    - {explain: "top.list[1]", like: {value: b, line: 6, column: 7}}
    - {explain: top.bare, like: {value: null, line: 7, column: 3}}

- name: a merged map, and a replaced list
  files: {app-config.yaml: "m: {a: 1}\nl: [1, 2]\n", app-config.local.yaml: "m: {b: 2}\nl: [3]\n"}
  expect:
    - {explain: m, like: {value: {a: 1, b: 2}, source_id: "yaml:app-config.local.yaml", overridden: [{value: {a: 1}}]}}
    - {explain: l, like: {value: [3], overridden: [{value: [1, 2]}]}}
    - {explain: "l[1]", error: missing}

- name: a bare key that changed nothing is not the source
  files: {app-config.yaml: "m:\n  a: 1\n", app-config.local.yaml: "m:\n"}
  expect:
    - {explain: m.a, like: {source_id: "yaml:app-config.yaml", line: 2, overridden: []}}
    - {explain: m, like: {source_id: "yaml:app-config.yaml"}}

- name: a merged key is placed where it is written
  yaml: "base: &base\n  pool: 5\nprod:\n  <<: *base\n"
  expect:
    - {explain: prod.pool, like: {value: 5, line: 2, column: 9}}

- name: JSON has positions, and a host tree has none
  files: {c.json: "{\n  \"a\": 9007199254740993\n}"}
  load: {sources: [{kind: json, path: c.json}, {kind: memory, id: m, tree: {a: 2}}]}
  expect:
    - explain: a
      like:
        source_id: m
        line: null
        column: null
        overridden: [{value: 9007199254740993, source_id: "json:c.json", line: 2, column: 8}]

- name: paths fail as they do for a getter
  yaml: "a: 1\n"
  expect:
    - {explain: b, error: missing}
    - {explain: a.b, error: type_mismatch}
