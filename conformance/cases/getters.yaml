- name: strings
  yaml: "text: abc\nempty: ''\nnumber: 1.5\nflag: true\nnothing: null\nlist: [a]\nmap: {}\n"
  expect:
    - {get_string: text, is: abc}
    - {get_string: empty, is: ""}
    - {get_string: number, error: type_mismatch}
    - {get_string: flag, error: type_mismatch}
    - {get_string: nothing, error: type_mismatch}
    - {get_string: list, error: type_mismatch}
    - {get_string: map, error: type_mismatch}

- name: integers
  yaml: |
    good: [-5, "42", "-007", "-0"]
    bad: ["+1", " 1", "1.0", "1e3", "0x1F", "1_000", "", "-", "١٢", "9223372036854775808", 1.5, 1e300, false, null]
  expect:
    - {get_int: "good[0]", is: -5}
    - {get_int: "good[1]", is: 42}
    - {get_int: "good[2]", is: -7}
    - {get_int: "good[3]", is: 0}
    - {get_int: "bad[0]", error: type_mismatch}
    - {get_int: "bad[1]", error: type_mismatch}
    - {get_int: "bad[2]", error: type_mismatch}
    - {get_int: "bad[3]", error: type_mismatch}
    - {get_int: "bad[4]", error: type_mismatch}
    - {get_int: "bad[5]", error: type_mismatch}
    - {get_int: "bad[6]", error: type_mismatch}
    - {get_int: "bad[7]", error: type_mismatch}
    - {get_int: "bad[8]", error: type_mismatch}
    - {get_int: "bad[9]", error: type_mismatch}
    - {get_int: "bad[10]", error: type_mismatch}
    - {get_int: "bad[11]", error: type_mismatch}
    - {get_int: "bad[12]", error: type_mismatch}
    - {get_int: "bad[13]", error: type_mismatch}

- name: integers past what a double holds
  yaml: "safe: 9007199254740991\nover: 9007199254740992\nunder: -9007199254740992\nlargest: '9223372036854775807'\n"
  expect:
    - {get_int: safe, is: 9007199254740991}
    - {get: over, is: 9007199254740992}
    - {get_int: over, is: 9007199254740992, node: {error: type_mismatch}}
    - {get_int: under, default: 1, is: -9007199254740992, node: {error: type_mismatch}}
    - {get_int: largest, is: 9223372036854775807, node: {error: type_mismatch}}

- name: numbers
  yaml: |
    good: [3, 0.1, "-1.50", "1E+2", "007", .inf, 5e-324]
    bad: [".5", "5.", "+1", "1e999", "inf", "Infinity", "0x10", "1,5", "", "1 ", true, null]
  expect:
    - {get_number: "good[0]", is: 3}
    - {get_number: "good[1]", is: 0.1}
    - {get_number: "good[2]", is: -1.5}
    - {get_number: "good[3]", is: 100}
    - {get_number: "good[4]", is: 7}
    - {get_number: "good[5]", is: .inf}
    - {get_number: "good[6]", is: 5.0e-324}
    - {get_number: "bad[0]", error: type_mismatch}
    - {get_number: "bad[1]", error: type_mismatch}
    - {get_number: "bad[2]", error: type_mismatch}
    - {get_number: "bad[3]", error: type_mismatch}
    - {get_number: "bad[4]", error: type_mismatch}
    - {get_number: "bad[5]", error: type_mismatch}
    - {get_number: "bad[6]", error: type_mismatch}
    - {get_number: "bad[7]", error: type_mismatch}
    - {get_number: "bad[8]", error: type_mismatch}
    - {get_number: "bad[9]", error: type_mismatch}
    - {get_number: "bad[10]", error: type_mismatch}
    - {get_number: "bad[11]", error: type_mismatch}

- name: booleans
  yaml: |
    good: [true, "tRuE", YES, "1", false, "FALSE", no, "0"]
    bad: [1, 0, on, off, y, "", " true", "01", null]
  expect:
    - {get_bool: "good[0]", is: true}
    - {get_bool: "good[1]", is: true}
    - {get_bool: "good[2]", is: true}
    - {get_bool: "good[3]", is: true}
    - {get_bool: "good[4]", is: false}
    - {get_bool: "good[5]", is: false}
    - {get_bool: "good[6]", is: false}
    - {get_bool: "good[7]", is: false}
    - {get_bool: "bad[0]", error: type_mismatch}
    - {get_bool: "bad[1]", error: type_mismatch}
    - {get_bool: "bad[2]", error: type_mismatch}
    - {get_bool: "bad[3]", error: type_mismatch}
    - {get_bool: "bad[4]", error: type_mismatch}
    - {get_bool: "bad[5]", error: type_mismatch}
    - {get_bool: "bad[6]", error: type_mismatch}
    - {get_bool: "bad[7]", error: type_mismatch}
    - {get_bool: "bad[8]", error: type_mismatch}

- name: lists
  yaml: "mixed: [1, '2', null, {a: [3]}]\nempty: []\ntext: a,b\nmap: {}\nnothing:\n"
  expect:
    - {get_list: mixed, is: [1, "2", null, {a: [3]}]}
    - {get_list: empty, is: []}
    - {get_list: text, error: type_mismatch}
    - {get_list: map, error: type_mismatch}
    - {get_list: nothing, error: type_mismatch}
    - {get_list: absent, error: missing}

- name: durations
  yaml: "d: [250ms, 1h30m, 1.5s, 2m0.5s, 1500us, 7µs, 7μs, 3000ns, +5s, .5h, 0s, '0', 8760h]\n"
  expect:
    - {get_duration: "d[0]", is: !ms 250}
    - {get_duration: "d[1]", is: !ms 5400000}
    - {get_duration: "d[2]", is: !ms 1500}
    - {get_duration: "d[3]", is: !ms 120500}
    - {get_duration: "d[4]", is: !ms 1.5}
    - {get_duration: "d[5]", is: !ms 0.007}
    - {get_duration: "d[6]", is: !ms 0.007}
    - {get_duration: "d[7]", is: !ms 0.003}
    - {get_duration: "d[8]", is: !ms 5000}
    - {get_duration: "d[9]", is: !ms 1800000}
    - {get_duration: "d[10]", is: !ms 0}
    - {get_duration: "d[11]", is: !ms 0}
    - {get_duration: "d[12]", is: !ms 31536000000}

- name: a negative duration
  yaml: "d: -1m30s\n"
  expect:
    - {get_duration: d, is: !ms -90000, rust: {error: type_mismatch}}

- name: what is not a duration
  yaml: "d: [30, '30', 1w, 1 s, 1S, ms, '', 1h30, PT1S, 3000000h, null]\n"
  expect:
    - {get_duration: "d[0]", error: {reason: type_mismatch, mentions: [duration]}}
    - {get_duration: "d[1]", error: type_mismatch}
    - {get_duration: "d[2]", error: type_mismatch}
    - {get_duration: "d[3]", error: type_mismatch}
    - {get_duration: "d[4]", error: type_mismatch}
    - {get_duration: "d[5]", error: type_mismatch}
    - {get_duration: "d[6]", error: type_mismatch}
    - {get_duration: "d[7]", error: type_mismatch}
    - {get_duration: "d[8]", error: type_mismatch}
    - {get_duration: "d[9]", error: type_mismatch}
    - {get_duration: "d[10]", error: type_mismatch}

- name: a default stands in for what is missing
  yaml: "nothing: null\nlist: []\n"
  expect:
    - {get: absent, default: d, is: d}
    - {get_list: absent, default: [d], is: [d]}
    - {get_string: absent, default: d, is: d}
    - {get_string: absent, default: "", is: ""}
    - {get_int: nothing.below, default: 0, is: 0}
    - {get_number: "list[0]", default: 0.5, is: 0.5}
    - {get_bool: absent.below, default: false, is: false}
    - {get_duration: absent, default: !ms 250, is: !ms 250}
    - {get_string: absent, error: missing}

- name: a default does not replace an empty or false value
  yaml: "text: ''\nzero: 0\nflag: false\nwait: 0s\n"
  expect:
    - {get_string: text, default: d, is: ""}
    - {get: zero, default: d, is: 0}
    - {get_int: zero, default: 1, is: 0}
    - {get_number: zero, default: 0.5, is: 0}
    - {get_bool: flag, default: true, is: false}
    - {get_duration: wait, default: !ms 1, is: !ms 0}

- name: a default does not cover null or a wrong type
  yaml: "nothing: null\ntext: abc\n"
  expect:
    - {get: nothing, default: d, is: null}
    - {get_list: text, default: [], error: type_mismatch}
    - {get_string: nothing, default: d, error: type_mismatch}
    - {get_int: nothing, default: 1, error: type_mismatch}
    - {get_int: text, default: 1, error: type_mismatch}
    - {get_int: text.below, default: 1, error: type_mismatch}
    - {get_number: text, default: 0.5, error: type_mismatch}
    - {get_bool: text, default: true, error: type_mismatch}
    - {get_duration: text, default: !ms 1, error: type_mismatch}

- name: one answer does not colour the next
  yaml: "a: '1'\n"
  expect:
    - {get_int: a, is: 1}
    - {get_bool: a, is: true}
    - {get_string: a, is: "1"}
    - {get: a, is: "1"}
    - {get_list: a, error: type_mismatch}
    - {get_int: b, default: 1, is: 1}
    - {get_int: b, default: 2, is: 2}
    - {has: b, is: false}
