- name: no sources give an empty tree
  load: {sources: []}
  expect:
    - {get: "", is: {}}
    - {source_ids: , is: []}
    - {get: a, error: missing}

- name: no paths give an empty tree
  load: {paths: []}
  expect:
    - {get: "", is: {}}

- name: every kind of source, lowest first
  files: {a.yaml: "k: {a: 1, b: 1, c: 1, d: 1}\n", b.json: '{"k": {"b": 2, "c": 2, "d": 2}}'}
  load:
    sources:
      - {kind: yaml, path: a.yaml}
      - {kind: json, path: b.json}
      - {kind: memory, id: defaults, tree: {k: {c: 3, d: 3}}}
      - {kind: custom, id: mine, interpolate: false, tree: {k: {d: 4}}}
  expect:
    - {get: k, is: {a: 1, b: 2, c: 3, d: 4}}
    - {source_ids: , is: ["yaml:a.yaml", "json:b.json", defaults, mine]}

- name: which sources substitute
  files: {on.yaml: "a: ${V}\n", off.yaml: "b: ${V} $$ ${a.b}\n", on.json: '{"c": "${V}"}', off.json: '{"d": "${V}"}'}
  process_env: {V: v}
  load:
    sources:
      - {kind: yaml, path: on.yaml}
      - {kind: yaml, path: off.yaml, interpolate: false}
      - {kind: json, path: on.json}
      - {kind: json, path: off.json, interpolate: false}
      - {kind: memory, id: plain, tree: {e: "${V}"}}
      - {kind: memory, id: asked, interpolate: true, tree: {f: ["${V}"], "${V}": 1}}
      - {kind: custom, id: own-plain, interpolate: false, tree: {g: "${V}"}}
      - {kind: custom, id: own-asked, interpolate: true, tree: {h: "${V}"}}
  expect:
    - {get: "", is: {a: v, b: "${V} $$ ${a.b}", c: v, d: "${V}", e: "${V}", f: [v], "${V}": 1, g: "${V}", h: v}}

- name: nothing is substituted twice
  files: {a.yaml: "a: $${V} ${W}\n"}
  process_env: {V: v, W: "${V}"}
  load:
    sources:
      - {kind: yaml, path: a.yaml}
      - {kind: memory, id: m, interpolate: true, tree: {b: "$${V} ${W}"}}
      - {kind: custom, id: c, interpolate: true, tree: {c: "$${V} ${W}"}}
  expect:
    - {get: "", is: {a: "${V} ${V}", b: "${V} ${V}", c: "${V} ${V}"}}

- name: a secret reference is text when a file's substitution is off
  yaml: "a: ${secret:env:A}\n"
  load: {sources: [{kind: yaml, path: app-config.yaml, interpolate: false}]}
  expect:
    - {get_string: a, is: "${secret:env:A}"}

- name: host values arrive exactly
  load:
    sources:
      - kind: memory
        id: m
        tree: {a: [9223372036854775807, -9223372036854775808, 0.1, 2.0, .inf, .nan], b: [null, true, "", "é😀\0"], c: {}, d: []}
  expect:
    - {get: "", is: {a: [9223372036854775807, -9223372036854775808, 0.1, 2, .inf, .nan], b: [null, true, "", "é😀\0"], c: {}, d: []}}

- name: a dotted key in a host tree is one key
  load: {sources: [{kind: memory, id: m, tree: {a.b: 1, __proto__: {c: 2}}}]}
  expect:
    - {get_int: 'a\.b', is: 1}
    - {has: a, is: false}
    - {get_int: __proto__.c, is: 2}

- name: a null in a host tree replaces a map
  yaml: "a: {b: 1}\n"
  load: {sources: [{kind: yaml, path: app-config.yaml}, {kind: memory, id: m, tree: {a: null}}]}
  expect:
    - {get: "", is: {a: null}}

- name: an unset variable in a host tree
  load: {sources: [{kind: custom, id: mine, interpolate: true, tree: {a: [x, "${NOT_SET}"]}}]}
  load_error: {reason: env_unresolved, path: "a[1]", source_id: mine, mentions: [NOT_SET, mine]}

- name: a source of one's own that fails
  load: {sources: [{kind: custom, id: mine, interpolate: false, tree: {}, fail: the backend is asleep}]}
  load_error: {reason: source_unavailable, path: "", source_id: mine, mentions: [the backend is asleep]}
