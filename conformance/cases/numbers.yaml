- name: a leading zero that changes the value leaves text
  yaml: "mode: 0640\nminus: -010\ntagged: !!int 0755\nlist: [&a 010, *a]\n"
  expect:
    - {get: "", is: {mode: "0640", minus: "-010", tagged: "0755", list: ["010", "010"]}}
    - {get_string: mode, is: "0640"}
    - {get_int: mode, error: {reason: type_mismatch, line: 1, mentions: [write 0o640 or 640]}}
    - {get_int: mode, default: 1, error: type_mismatch}
    - {get_number: mode, error: {reason: type_mismatch, mentions: [write 0o640 or 640]}}
    - {get_int: minus, error: {reason: type_mismatch, mentions: [write -8 or -10]}}
    - {get_int: tagged, error: type_mismatch}
    - {get_int: "list[1]", error: type_mismatch}

- name: a leading zero with one reading is a number
  yaml: "n: [007, 00, 089, 0o640, 010.5]\nquoted: '0640'\n"
  expect:
    - {get: n, is: [7, 0, 89, 416, 10.5]}
    - {get_int: quoted, is: 640}

- name: a variable's digits stay decimal
  yaml: "a: ${N}\nb: !!int ${N}\nc: !!seq ${L}\nd: !!map ${M}\n"
  env: {N: "0640", L: "[0640]", M: "{mode: 0640}"}
  expect:
    - {get_int: a, is: 640}
    - {get: "", is: {a: "0640", b: 640, c: [640], d: {mode: 640}}}

- name: a number with two readings in a section
  yaml: "a: {text: 0640}\nb: {count: 0640}\nc: {ratio: 0640}\nd: {id: 0640}\n"
  expect:
    - {get_section: a, schema: optionals, like: {text: "0640"}}
    - {get_section: b, schema: optionals, error: {reason: type_mismatch, path: b.count, line: 2, mentions: [write 0o640 or 640]}}
    - {get_section: c, schema: optionals, error: {reason: type_mismatch, path: c.ratio}}
    - {get_section: d, schema: optionals, error: {reason: type_mismatch, path: d.id}}

- name: the two readings of a secret are not offered
  yaml: "password: 0731245\nsecret: {count: 0731245}\n"
  hidden: ["731245"]
  expect:
    - {get_int: password, error: {reason: type_mismatch, mentions: [leading zero]}}
    - {get_section: secret, schema: optionals, error: {reason: type_mismatch, path: secret.count}}

- name: a flag's percentage with two readings
  yaml: "flags: {f: {percentage: 010}}\n"
  expect:
    - {flags: , error: {reason: validation_failed, path: flags.f.percentage, mentions: [write 0o10 or 10]}}

- name: an integer is not rounded to a float
  yaml: |
    odd: {ratio: 9007199254740993}
    text: {ratio: "9007199254740993"}
    long: {ratio: 12345678901234567890123}
    exact: [9007199254740994, 18446744073709551616, 100000000000000000000000, 9007199254740993.0]
  expect:
    - {get_number: odd.ratio, error: {reason: type_mismatch, mentions: [would round]}}
    - {get_section: odd, schema: optionals, error: {reason: validation_failed, path: odd.ratio, mentions: [would round]}}
    - {get_section: text, schema: optionals, error: {reason: validation_failed, path: text.ratio}}
    - {get_section: long, schema: optionals, error: {reason: validation_failed, path: long.ratio}}
    - {get_number: "exact[0]", is: 9007199254740994.0}
    - {get_number: "exact[1]", is: 18446744073709551616.0}
    - {get_number: "exact[2]", is: 1.0e+23}
    - {get_number: "exact[3]", is: 9007199254740992.0}

- name: other text for the same number is a change
  yaml: "tag: 1.1\n"
  load: {watch: false}
  expect:
    - {write: app-config.yaml, text: "tag: 1.10\n"}
    - {reload: }
    - {version: , is: 2}
    - {write: app-config.yaml, text: "tag: 1.10  # the same\n"}
    - {reload: }
    - {version: , is: 2}
