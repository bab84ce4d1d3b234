- name: a 70 MB file
  yaml: [{repeat: "# 45678901234567890123456789012345678901234567890123456789012345678\n", times: 1030000}]
  bounded: true
  load_error: {reason: parse_error, path: "", mentions: [64 MiB]}

- name: an alias bomb of lists
  yaml: ["l0: &l0 [x, x]\n", {repeat: "l<i+1>: &l<i+1> [*l<i>, *l<i>, *l<i>, *l<i>]\n", times: 40}]
  bounded: true
  load_error: {reason: parse_error, mentions: ["1,000,000"]}

- name: an alias bomb of merges
  yaml: ["m0: &m0 {k: x}\n", {repeat: "m<i+1>: &m<i+1> {a: {<<: *m<i>}, b: {<<: *m<i>}}\n", times: 50}]
  bounded: true
  load_error: {reason: parse_error, mentions: ["1,000,000"]}

- name: a 1 MB string aliased 20,000 times
  yaml: ["s: &s ", {repeat: x, times: 1000000}, "\nl:\n", {repeat: "- *s\n", times: 20000}]
  bounded: true
  load_error: {reason: parse_error, mentions: [64 MiB]}

- name: a long key aliased 20,000 times
  yaml: ["s: &s\n  ? ", {repeat: x, times: 1000000}, "\n  : 1\nl:\n", {repeat: "- *s\n", times: 20000}]
  bounded: true
  load_error: {reason: parse_error, mentions: [64 MiB]}

- name: an alias bomb in a variable
  yaml: "a: !!seq ${BOMB}\n"
  process_env:
    BOMB: >-
      [&a [x, x, x, x, x, x, x, x], &b [*a, *a, *a, *a, *a, *a, *a, *a], &c [*b, *b, *b, *b, *b, *b, *b, *b],
      &d [*c, *c, *c, *c, *c, *c, *c, *c], &e [*d, *d, *d, *d, *d, *d, *d, *d], &f [*e, *e, *e, *e, *e, *e, *e, *e],
      &g [*f, *f, *f, *f, *f, *f, *f, *f], &h [*g, *g, *g, *g, *g, *g, *g, *g], [*h, *h, *h, *h, *h, *h, *h, *h]]
  bounded: true
  load_error: {reason: parse_error, path: a}

- name: substitution that adds more than 64 MiB
  yaml: ["a: ", {repeat: "${V}", times: 700000}]
  process_env: {V: "1234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789"}
  bounded: true
  load_error: {reason: parse_error, path: a, mentions: [64 MiB]}

- name: 50,000 levels of flow lists
  yaml: ["a: ", {repeat: "[", times: 50000}, {repeat: "]", times: 50000}]
  bounded: true
  load_error: {reason: parse_error, mentions: ["128"]}

- name: 50,000 levels of block lists
  yaml: ["a:\n", {repeat: "- ", times: 50000}, x]
  bounded: true
  load_error: {reason: parse_error, mentions: ["128"]}

- name: 50,000 levels of JSON
  files: {c.json: [{repeat: '{"a":', times: 50000}, "1", {repeat: "}", times: 50000}]}
  load: {paths: [c.json]}
  bounded: true
  load_error: {reason: parse_error, mentions: ["128"]}

- name: 129 levels
  yaml: [{repeat: "{a: ", times: 129}, "1", {repeat: "}", times: 129}]
  load_error: {reason: parse_error, mentions: ["128"]}

- name: 128 levels
  yaml: [{repeat: "{a: ", times: 128}, "1", {repeat: "}", times: 128}]
  expect:
    - {get: "", like: {a: {a: {}}}}
    - {snapshot: , like: {a: {a: {}}}}
    - {canonical_json: "", contains: ['{"a":{"a":1}}']}

- name: depth reached through aliases
  yaml: ["l0: &l0 [x]\n", {repeat: "l<i+1>: &l<i+1> [*l<i>]\n", times: 200}]
  load_error: {reason: parse_error, mentions: ["128"]}

- name: many aliases within the limits
  yaml: ["base: &base {a: 1, b: [1, 2, 3]}\n", {repeat: "k<i>: *base\n", times: 20000}]
  expect:
    - {get: k19999, is: {a: 1, b: [1, 2, 3]}}

- name: a map of 500,000 keys
  yaml: [{repeat: "key<i>: <i>\n", times: 500000}]
  expect:
    - {get_int: key0, is: 0}
    - {get_int: key499999, is: 499999}
    - {get: key500000, error: missing}
    - {explain: key499999, like: {line: 500000}}

- name: a 1 MB string
  yaml: ["a: start", {repeat: é, times: 500000}, end]
  expect:
    - {get_string: a, contains: [starté, éend]}
