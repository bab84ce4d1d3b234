- name: every form, set
  yaml: "a: ${V}\nb: ${env:V}\nc: ${V:-d}\nd: ${env:V:-d}\ne: ${V:?why}\nf: <${V}|${V}>\n"
  env: {V: v}
  expect:
    - {get: "", is: {a: v, b: v, c: v, d: v, e: v, f: <v|v>}}

- name: defaults, unset and empty
  yaml: "a: ${U:-d}\nb: ${E:-d}\nc: ${env:E:-d}\nd: ${U:-}\ne: ${env:E}\nf: ${U:--1}\n"
  env: {E: ""}
  expect:
    - {get: "", is: {a: d, b: d, c: d, d: "", e: "", f: "-1"}}

- name: a default is literal and ends at the matching brace
  yaml: |
    a: '${U:-{"k": {"n": 1}}}!'
    b: ${U:-http://h:1/p?x=1}
    c: "${U:- two words }"
    d: ${U:-$$x}
    e: ${U:-a:-b}
  expect:
    - {get: "", is: {a: '{"k": {"n": 1}}!', b: "http://h:1/p?x=1", c: " two words ", d: $$x, e: "a:-b"}}

- name: names, and spaces around them
  yaml: "a: ${lower_1}\nb: ${_X}\nc: ${ V }\nd: ${ U :-d}\ne: ${v:-other}\n"
  env: {lower_1: "1", _X: "2", V: "3"}
  expect:
    - {get: "", is: {a: "1", b: "2", c: "3", d: d, e: other}}

- name: what cannot be a reference is unchanged
  yaml: "a: $V\nb: ${1}${23}\nc: ${{ github.sha }}\nd: costs 5$\ne: $\nf: $(pwd)\n"
  env: {V: v}
  expect:
    - {get: "", is: {a: $V, b: "${1}${23}", c: "${{ github.sha }}", d: costs 5$, e: $, f: $(pwd)}}

- name: dollars pair from the left
  yaml: "a: $$${V}\nb: $$$${V}\nc: $${a.b}\nd: $$$\n"
  env: {V: v}
  expect:
    - {get: "", is: {a: $v, b: "$${V}", c: "${a.b}", d: $$}}

- name: every style of scalar is substituted
  yaml: "a: '${V}'\nb: \"${V}\"\nc: |\n  ${V}\n  # ${V}\nd: >-\n  ${V}\n  ${V}\n"
  env: {V: v}
  expect:
    - {get: "", is: {a: v, b: v, c: "v\n# v\n", d: v v}}

- name: the result is a string, whatever it spells
  yaml: "a: ${A}\nb: ${B}\nc: ${C}\nd: ${D}\ne: ${E}\nf: ${F}\n"
  env: {A: "null", B: "[1, 2]", C: "*x", D: " é😀 ", E: "-----BEGIN-----\r\nabc\n-----END-----\n", F: "${secret:env:A}"}
  expect:
    - {get: "", is: {a: "null", b: "[1, 2]", c: "*x", d: " é😀 ", e: "-----BEGIN-----\r\nabc\n-----END-----\n", f: "${secret:env:A}"}}

- name: an aliased value is substituted once
  yaml: "a: &x ${V}\nb: *x\nc: &m {k: $$$$}\nd: {<<: *m}\n"
  env: {V: $$}
  expect:
    - {get: "", is: {a: $$, b: $$, c: {k: $$}, d: {k: $$}}}

- name: unquoted references in flow collections
  yaml: "a: {host: ${H}, port: ${P:-80}, url: http://${H}:${P:-80}/}\nb: [${U:-x,y}, '${H}', [${H}]] # ${NOT}\n"
  env: {H: h}
  expect:
    - {get: a, is: {host: h, port: "80", url: "http://h:80/"}}
    - {get: b, is: ["x,y", h, [h]]}

- name: a tag on an unquoted reference in a flow collection
  yaml: "a: [!!int ${N}]\nb: {c: !!bool ${U:-true}, d: !!seq ${L}}\n"
  env: {N: "7", L: "[1]"}
  expect:
    - {get: "", is: {a: [7], b: {c: true, d: [1]}}}

- name: references in JSON, quoted and bare
  files: {c.json: '{"a": "${V}", "b": ${V}, "c": [${U:-1}], "${V}": 1}'}
  load: {paths: [c.json]}
  env: {V: 'say "0123"'}
  expect:
    - {get: "", is: {a: 'say "0123"', b: 'say "0123"', c: ["1"], "${V}": 1}}

- name: tags give typed values
  yaml: |
    a: !!int ${N}
    b: !!float ${N}.5
    c: !!bool ${B}
    d: !!str ${N}
    e: !!null ${U:-null}
    f: !!seq ${L}
    g: !!map ${M}
    h: !!seq ${U:-[]}
  env: {N: "12", B: "false", L: "[a, 1, '${N}']", M: "{a: 1, b: [x]}"}
  expect:
    - {get: "", is: {a: 12, b: 12.5, c: false, d: "12", e: null, f: [a, 1, "${N}"], g: {a: 1, b: [x]}, h: []}}

- name: a map from a variable merges like any other
  files: {app-config.yaml: "labels: {a: 0, z: 0}\n", app-config.local.yaml: "labels: !!map ${M}\n"}
  env: {M: '{"a": 1}'}
  expect:
    - {get: labels, is: {a: 1, z: 0}}

- name: a variable that is not an integer
  yaml: "a:\n  port: !!int ${P}\n"
  env: {P: eighty-eighty}
  hidden: [eighty-eighty]
  load_error: {reason: parse_error, path: a.port, line: 2, mentions: [P]}

- name: a variable that is not a list
  yaml: "a: !!seq ${HOSTS}\n"
  env: {HOSTS: "first-host, second-host"}
  hidden: [first-host]
  load_error: {reason: parse_error, path: a, mentions: [HOSTS]}

- name: a variable that is a map with a duplicate key
  yaml: "a: !!map ${LABELS}\n"
  env: {LABELS: "{private-name: 1, private-name: 2}"}
  hidden: [private-name]
  load_error: {reason: parse_error, path: a}

- name: a list tag needs one whole reference
  yaml: "a: !!seq '[${A}, b]'\n"
  env: {A: "x, injected"}
  load_error: {reason: parse_error, path: a}

- name: an unset variable has a place
  yaml: "a: 1\nb:\n  c: x${NOT_SET}\n"
  env: {}
  load_error: {reason: env_unresolved, path: b.c, source_id: "yaml:app-config.yaml", line: 3, column: 6, mentions: [NOT_SET, "app-config.yaml:3"]}

- name: a required variable that is empty gives its reason
  yaml: "a: ${DB_URL:?ask the platform team}\n"
  env: {DB_URL: ""}
  load_error: {reason: env_unresolved, path: a, mentions: [DB_URL, ask the platform team]}

- name: an unset variable counts even when overridden
  files: {app-config.yaml: "a: ${NOT_SET}\n", app-config.local.yaml: "a: 1\n"}
  load_error: {reason: env_unresolved, path: a}

- name: one error lists every unset variable of every layer
  files: {app-config.yaml: "z: ${FIRST}${SECOND}\na: [ok, '${THIRD}']\n", app-config.local.yaml: "\n\nb: !!int ${FOURTH}\n"}
  load_error:
    reason: env_unresolved
    path: z
    mentions: [FIRST, SECOND, THIRD, FOURTH, "app-config.yaml:1", "app-config.yaml:2", "app-config.local.yaml:3"]

- name: the path of a load error is escaped
  yaml: "a.b:\n  'c[0]': ${NOT_SET}\n"
  load_error: {reason: env_unresolved, path: 'a\.b.c\[0]'}

- {name: a default without its dash, yaml: "a: ${PORT:8080}", load_error: {reason: parse_error, path: a, line: 1, mentions: ["${PORT:-"]}}
- {name: no name, yaml: "a: ${}", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}
- {name: a dash without its colon, yaml: "a: ${A-b}", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}
- {name: a dotted name, yaml: "a: ${a.b}", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}
- {name: a name that starts with a digit, yaml: "a: ${1A}", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}
- {name: the shell's alternative value, yaml: "a: ${A:+x}", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}
- {name: no closing brace, yaml: "a: x ${A", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}
- {name: no closing brace after a default, yaml: "a: ${A:-{x}", load_error: {reason: parse_error, path: a, mentions: ["$${"]}}

- name: a secret reference whose scheme has no source
  yaml: "a: ${secret:vault:kv/db?version=2#password}\n"
  load_error: {reason: secret_unresolved, path: a, line: 1}

- {name: a secret reference inside other text, yaml: "a: x${secret:env:A}", load_error: {reason: parse_error, path: a}}
- {name: a secret reference without a path, yaml: "a: ${secret:env}", load_error: {reason: parse_error, path: a}}

- name: the env option hides the process environment
  yaml: "a: ${A}\nb: ${B:-unset}\n"
  process_env: {A: process, B: process}
  load: {path: app-config.yaml, env: {A: option}}
  expect:
    - {get: "", is: {a: option, b: unset}}

- name: an empty env option hides it too
  yaml: "a: ${A}\n"
  process_env: {A: process}
  load: {paths: [app-config.yaml], env: {}}
  load_error: {reason: env_unresolved, path: a}

- name: a file source's own env option
  yaml: "a: ${A}\nb: ${B:-unset}\n"
  process_env: {A: process, B: process}
  load: {sources: [{kind: yaml, path: app-config.yaml, env: {A: option}}]}
  expect:
    - {get: "", is: {a: option, b: unset}}

- name: names that a host object inherits are not variables
  yaml: "a: ${constructor:-unset}\nb: ${toString:-unset}\nc: ${__proto__:-unset}\n"
  env: {}
  expect:
    - {get: "", is: {a: unset, b: unset, c: unset}}
