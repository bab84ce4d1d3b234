- name: keys, indices and the whole list
  yaml: "servers:\n  - {port: 1}\n  - {port: 2}\ngrid: [[1, 2], [3]]\n"
  expect:
    - {get: "servers[1].port", is: 2}
    - {get: "grid[0][1]", is: 2}
    - {get: "servers[*]", is: [{port: 1}, {port: 2}]}
    - {get_list: "grid[1][*]", is: [3]}
    - {get: "", is: {servers: [{port: 1}, {port: 2}], grid: [[1, 2], [3]]}}
    - {has: "", is: true}

- name: escapes and unusual keys
  yaml: |
    a.b: 1
    'c[0]': 2
    'd\e': 3
    'f]': 4
    two words: 5
    '*': 6
    '0': 7
    '': {'': 8, k: 9}
  expect:
    - {get: 'a\.b', is: 1}
    - {get: 'c\[0]', is: 2}
    - {get: 'd\\e', is: 3}
    - {get: "f]", is: 4}
    - {get: two words, is: 5}
    - {get: "*", is: 6}
    - {get: "0", is: 7}
    - {get: '[""][""]', is: 8}
    - {get: '[""].k', is: 9}
    - {get: a.b, error: missing}
    - {get_string: 'a\.b', error: type_mismatch}
    - {get_string: '[""].k', error: type_mismatch}

- name: malformed paths
  yaml: "a: [{b: 1}]\n"
  expect:
    - {get: .a, error: parse_error}
    - {get: a., error: parse_error}
    - {get: ".", error: parse_error}
    - {get: "a[", error: parse_error}
    - {get: "a[]", error: parse_error}
    - {get: "a[x]", error: parse_error}
    - {get: "a[0", error: parse_error}
    - {get: "a[+0]", error: parse_error}
    - {get: "a[ 0]", error: parse_error}
    - {get: "a[0]b", error: parse_error}
    - {get: 'a\', error: parse_error}
    - {get_int: "a[-1]", default: 1, error: parse_error}
    - {get: absent..b, error: parse_error}
    - {explain: a..b, error: parse_error}
    - {get_section: a..b, schema: server, error: parse_error}

- name: missing, or the wrong shape on the way
  yaml: "map: {k: 1}\nlist: [1]\nnothing: null\ntext: abc\n"
  expect:
    - {get: map.absent.deeper, error: missing}
    - {get: "list[1]", error: missing}
    - {get: "list[4294967296]", error: missing}
    - {get: nothing.k, error: missing}
    - {get: "nothing[0]", error: missing}
    - {get: text.length, error: type_mismatch}
    - {get: "text[0]", error: type_mismatch}
    - {get: "map[0]", error: type_mismatch}
    - {get: "map[*]", error: type_mismatch}
    - {get: list.0, error: type_mismatch}
    - {get: list.length, error: type_mismatch}

- name: has never fails
  yaml: "a: {nothing: null, zero: 0, no: false, list: [null]}\n"
  expect:
    - {has: a.nothing, is: true}
    - {has: a.zero, is: true}
    - {has: a.no, is: true}
    - {has: "a.list[0]", is: true}
    - {has: "a.list[1]", is: false}
    - {has: a.nothing.k, is: false}
    - {has: a.zero.k, is: false}
    - {has: a..zero, is: false}
    - {has: "a[", is: false}
