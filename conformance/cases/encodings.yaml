- name: UTF-16, little-endian
  yaml: [{utf16le: "\uFEFFa: é😀\r\nb: 2\r\n"}]
  expect:
    - {get: "", is: {a: é😀, b: 2}}

- name: UTF-16, big-endian
  yaml: [{utf16be: "\uFEFFa: é😀\nb: 2\n"}]
  expect:
    - {get: "", is: {a: é😀, b: 2}}

- name: JSON in UTF-16 and in UTF-8 with a byte-order mark
  files: {a.json: [{utf16le: "\uFEFF{\"a\": \"é\"}"}], b.json: "\uFEFF{\"b\": 1}"}
  load: {paths: [a.json, b.json]}
  expect:
    - {get: "", is: {a: é, b: 1}}

- name: a byte-order mark alone
  yaml: "\uFEFF"
  expect:
    - {get: "", is: {}}

- name: carriage returns alone end lines
  yaml: "a: 1\rb: |\r  x\r  y\rc: 3"
  expect:
    - {get: "", is: {a: 1, b: "x\ny\n", c: 3}}
    - {explain: c, like: {line: 5, column: 4}}

- name: columns count characters, after the byte-order mark
  yaml: "\uFEFFéé😀: 1\r\nb: 2\r\n"
  expect:
    - {explain: éé😀, like: {line: 1, column: 6}}
    - {explain: b, like: {line: 2, column: 4}}

- name: escaped surrogate pairs combine
  files: {a.yaml: 'a: "\uD83D\uDE00"', b.json: '{"b\ud83d\ude00": "\ud83d\ude00"}'}
  load: {paths: [a.yaml, b.json]}
  expect:
    - {get: "", is: {a: 😀, b😀: 😀}}

- name: a lone escaped surrogate
  yaml: 'a: "\uD83D"'
  load_error: {reason: parse_error, line: 1}

- name: Latin-1
  yaml: ["a: 1\nb: caf", {bytes: [0xE9]}, "\n"]
  load_error: {reason: parse_error, path: "", source_id: "yaml:app-config.yaml", mentions: [UTF-8]}

- name: UTF-8 cut short
  yaml: ["a: ", {bytes: [0xF0, 0x9F]}]
  load_error: {reason: parse_error, path: "", mentions: [UTF-8]}

- name: UTF-16 with a lone surrogate
  yaml: [{utf16le: "\uFEFFa: "}, {bytes: [0x3D, 0xD8]}, {utf16le: "x\n"}]
  load_error: {reason: parse_error, path: "", mentions: [UTF-16]}

- name: UTF-16 without a byte-order mark
  yaml: [{utf16le: "a: 1\n"}]
  load_error: {reason: parse_error, path: ""}

- name: a NUL byte does not cut the file short
  yaml: "a: 1\n\0\nb: 2\n"
  load_error: {reason: parse_error, path: ""}

- name: a file name beyond ASCII, with a space
  files: {"répertoire 😀/c.yaml": "a: 1\n", "répertoire 😀/c.local.yaml": "b: 2\n"}
  load: {path: "répertoire 😀/c.yaml"}
  expect:
    - {get: "", is: {a: 1, b: 2}}
    - {source_ids: , is: ["yaml:répertoire 😀/c.yaml", "yaml:répertoire 😀/c.local.yaml"]}
