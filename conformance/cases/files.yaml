- name: booleans and nulls of the core schema only
  yaml: "a: [true, True, TRUE, false, False, FALSE]\nb: [yes, no, on, off, y, tRue]\nc: [null, Null, NULL, ~, nil]\nd:\n"
  expect:
    - {get: a, is: [true, true, true, false, false, false]}
    - {get: b, is: ["yes", "no", "on", "off", "y", "tRue"]}
    - {get: c, is: [null, null, null, null, nil]}
    - {get: d, is: null}

- name: spellings of integers
  yaml: "a: [0755, 0o755, 0x1F, +7, -7, -0, 089]\nb: [1_000, 0b11, -0x1F, 0X1F, 0o8, 12:30, 2024-01-01T00:00:00Z]\n"
  expect:
    - {get: a, is: ["0755", 493, 31, 7, -7, 0, 89]}
    - {get: b, is: ["1_000", "0b11", "-0x1F", "0X1F", "0o8", "12:30", "2024-01-01T00:00:00Z"]}

- name: a whole float is an integer while that is exact
  yaml: "a: [5.0, -0.0, 1e3, 5., 9007199254740991.0]\nb: [1.5, .5, -1e-7, 1e300, 9007199254740992.0]\n"
  expect:
    - {get: a, is: [5, 0, 1000, 5, 9007199254740991]}
    - {get: b, is: [1.5, 0.5, -1.0e-7, 1.0e+300, 9007199254740992.0]}

- name: infinity and NaN
  yaml: "a: [.inf, -.inf, +.INF, .nan, .NaN]\nb: [inf, NaN, 1e999]\n"
  expect:
    - {get: a, is: [.inf, -.inf, .inf, .nan, .nan]}
    - {get: b, is: ["inf", "NaN", "1e999"]}

- name: integers are exact in 64 bits and text beyond
  yaml: |
    a: [9007199254740993, 9223372036854775807, -9223372036854775808, 0x7FFFFFFFFFFFFFFF]
    b: [9223372036854775808, -9223372036854775809, 0xFFFFFFFFFFFFFFFF]
  expect:
    - {get: a, is: [9007199254740993, 9223372036854775807, -9223372036854775808, 9223372036854775807]}
    - {get: b, is: ["9223372036854775808", "-9223372036854775809", "0xFFFFFFFFFFFFFFFF"]}

- name: quoted and block scalars are strings
  yaml: "a: '1'\nb: \"true\"\nc: |-\n  null\nd: >\n  one\n  two\ne: ''\n"
  expect:
    - {get: "", is: {a: "1", b: "true", c: "null", d: "one two\n", e: ""}}

- name: core tags
  yaml: "a: !!str 12\nb: !!int '12'\nc: !!float '1.5'\nd: !!bool 'true'\ne: !!null ''\nf: !!seq [1]\ng: !!map {k: 1}\nh: ! 12\n"
  expect:
    - {get: "", is: {a: "12", b: 12, c: 1.5, d: true, e: null, f: [1], g: {k: 1}, h: "12"}}

- name: keys keep their case, their text and their order
  yaml: "z: 1\nKey: 2\nkey: 3\n404: 4\ntrue: 5\n1.10: 6\n0x1F: 7\n~: 8\n007: 9\n"
  expect:
    - {get: "", in_order: {z: 1, Key: 2, key: 3, "404": 4, "true": 5, "1.10": 6, "0x1F": 7, "~": 8, "007": 9}}
    - {has: KEY, is: false}

- name: keys that mean something to a host are only keys
  yaml: "__proto__: {polluted: 1}\nconstructor: 2\n__class__: 3\ntoJSON: 4\n"
  expect:
    - {get: "", is: {__proto__: {polluted: 1}, constructor: 2, __class__: 3, toJSON: 4}}
    - {snapshot: , is: {__proto__: {polluted: 1}, constructor: 2, __class__: 3, toJSON: 4}}
    - {get_int: __proto__.polluted, is: 1}
    - {has: polluted, is: false}

- name: NUL and other unusual characters cross every binding
  yaml: '{"k\0ey": "a\0b", line: "\L\P\N", astral: "😀", é: "\uFFFD\uFEFF"}'
  expect:
    - {get_string: "k\0ey", is: "a\0b"}
    - {has: k, is: false}
    - {get: "", is: {"k\0ey": "a\0b", line: "\L\P\N", astral: "😀", é: "\uFFFD\uFEFF"}}

- name: the first merged map wins, and own keys beat both
  yaml: "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc:\n  y: 3\n  <<: [*a, *b]\nd: {<<: {k: 1}}\n"
  expect:
    - {get: c, is: {x: 1, y: 3, z: 2}}
    - {get: d, is: {k: 1}}

- name: a merge is shallow
  yaml: "a: &a {inner: {x: 1, y: 1}}\nb:\n  <<: *a\n  inner: {x: 2}\n"
  expect:
    - {get: b, is: {inner: {x: 2}}}

- name: a quoted merge key is a key
  yaml: "'<<': {a: 1}\n"
  expect:
    - {get: "", is: {"<<": {a: 1}}}

- name: an alias takes the latest anchor of its name
  yaml: "a: &x 1\nb: *x\nc: &x [2]\nd: *x\n"
  expect:
    - {get: "", is: {a: 1, b: 1, c: [2], d: [2]}}

- name: files with no content are empty layers
  files: {empty.yaml: "", comment.yaml: "# nothing\n", marker.yaml: "---\n", markers.yaml: "---\n...\n---\n", base.yaml: "a: 1\n"}
  load: {paths: [base.yaml, empty.yaml, comment.yaml, marker.yaml, markers.yaml]}
  expect:
    - {get: "", is: {a: 1}}

- name: empty documents around the real one
  yaml: "---\n# licence\n---\na: 1\n...\n---\n"
  expect:
    - {get: "", is: {a: 1}}

- name: a duplicate key names both lines
  yaml: "db:\n  port: 1\n\n\n\n\n  port: 2\n"
  load_error: {reason: parse_error, path: db.port, source_id: "yaml:app-config.yaml", line: 7, column: 3, mentions: [duplicate, "2", "7"]}

- name: keys with the same text are duplicates
  yaml: "1: a\n'1': b\n"
  load_error: {reason: parse_error, path: "1", line: 2}

- name: a list for a root
  yaml: "- a\n"
  load_error: {reason: parse_error, path: "", line: 1, column: 1, mentions: [map, app-config.yaml]}

- name: a scalar for a root
  yaml: "just words\n"
  load_error: {reason: parse_error, path: "", line: 1, column: 1, mentions: [map]}

- name: a second document
  yaml: "a: 1\n---\nb: 2\n"
  load_error: {reason: parse_error, path: "", mentions: [document]}

- name: a local tag
  yaml: "a:\n  b: !include other.yaml\n"
  load_error: {reason: parse_error, path: a.b, line: 2, mentions: [tag]}

- name: a tag of another schema
  yaml: "a: !!python/object:decimal.Decimal {}\n"
  load_error: {reason: parse_error, path: a, line: 1, mentions: [tag]}

- name: text that does not fit its tag
  yaml: "a: !!int twelve\n"
  load_error: {reason: parse_error, path: a, line: 1}

- name: a list as a key
  yaml: "a:\n  [x]: 1\n"
  load_error: {reason: parse_error, line: 2, column: 3, mentions: [key]}

- name: a map as a key, as an unquoted template makes
  yaml: "a: {{ name }}\n"
  load_error: {reason: parse_error, line: 1, mentions: [key]}

- name: a recursive alias
  yaml: "a: &x\n  b: *x\n"
  load_error: {reason: parse_error, line: 2, column: 6, mentions: [alias]}

- name: an undefined alias
  yaml: "a: 1\nb: *nowhere\n"
  load_error: {reason: parse_error, line: 2, column: 4}

- name: merging a scalar
  yaml: "a:\n  <<: 1\n"
  load_error: {reason: parse_error, line: 2, mentions: ["<<"]}

- name: merging a list that holds a scalar
  yaml: "m: &m {k: 1}\na:\n  <<: [*m, 1]\n"
  load_error: {reason: parse_error, line: 3, mentions: ["<<"]}

- name: bad syntax has a place and no path
  yaml: "a:\n  b: 1\n c: 2\n"
  load_error: {reason: parse_error, path: "", source_id: "yaml:app-config.yaml", line: 3, mentions: [app-config.yaml]}

- name: a tab for indentation
  yaml: "a:\n\tb: 1\n"
  load_error: {reason: parse_error, path: "", line: 2}

- name: JSON
  files:
    c.json: "{\n\t\"a\": [1, 2.0, 1.5e1, -0.25, true, null],\n\t\"b\":{\"c\":\"\\u00e9\\/\\n\"},\"big\":9007199254740993, \"huge\": 12345678901234567890123\n}"
  load: {paths: [c.json]}
  expect:
    - {get: "", in_order: {a: [1, 2, 15, -0.25, true, null], b: {c: "é/\n"}, big: 9007199254740993, huge: "12345678901234567890123"}}
    - {source_ids: , is: ["json:c.json"]}

- name: a JSON file with a duplicate key
  files: {c.json: "{\"a\": 1,\n \"a\": 2}"}
  load: {paths: [c.json]}
  load_error: {reason: parse_error, path: a, source_id: "json:c.json", line: 2, column: 2}

- name: a JSON file with an unquoted key
  files: {c.json: "{a: 1}"}
  load: {paths: [c.json]}
  load_error: {reason: parse_error, line: 1, mentions: [JSON]}

- name: binary data is its base64 text
  yaml: "a: !!binary aGk=\nb: !!binary 1234\nc: !!binary |\n  aGVs\n  bG8=\n"
  expect:
    - {get: "", is: {a: aGk=, b: "1234", c: "aGVs\nbG8=\n"}}

- name: a JSON file with an unquoted word
  files: {c.json: '{"a": word}'}
  load: {paths: [c.json]}
  load_error: {reason: parse_error, line: 1}

- name: a source's kind beats the file's extension
  files: {really-yaml.json: "a: 1\n", really-json.conf: '{"b": 2}'}
  load: {sources: [{kind: yaml, path: really-yaml.json}, {kind: json, path: really-json.conf}]}
  expect:
    - {get: "", is: {a: 1, b: 2}}
    - {source_ids: , is: ["yaml:really-yaml.json", "json:really-json.conf"]}

- name: a JSON key may be longer than a YAML key
  files: {long.json: ['{"', {repeat: k, times: 5000}, '": 1, "b": 2}']}
  load: {paths: [long.json]}
  expect:
    - {get_int: b, is: 2}
