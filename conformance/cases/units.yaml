- name: sizes
  yaml: "s: [512, '512', 0, 10MiB, 1.5GB, 10 kB, 10kb, 2Gi, 1TiB, 7B, 1.1KiB, '${SIZE}', 1e3]\n"
  env: {SIZE: "4KiB\n"}
  expect:
    - {get_bytes: "s[0]", is: 512}
    - {get_bytes: "s[1]", is: 512}
    - {get_bytes: "s[2]", is: 0}
    - {get_bytes: "s[3]", is: 10485760}
    - {get_bytes: "s[4]", is: 1500000000}
    - {get_bytes: "s[5]", is: 10000}
    - {get_bytes: "s[6]", is: 10000}
    - {get_bytes: "s[7]", is: 2147483648}
    - {get_bytes: "s[8]", is: 1099511627776}
    - {get_bytes: "s[9]", is: 7}
    - {get_bytes: "s[10]", is: 1126}
    - {get_bytes: "s[11]", is: 4096}
    - {get_bytes: "s[12]", is: 1000}
    - {get_bytes: absent, default: 5, is: 5}
    - {get_int: "s[3]", error: type_mismatch}

- name: what is not a size, and what to write instead
  yaml: "s: [512m, -1, -1MB, 8PiB, 1.5, '1.024', '1,5GB', MB, '', 10 megs, true, null, 0640, 1.2.3MB]\n"
  expect:
    - {get_bytes: "s[0]", error: {reason: type_mismatch, mentions: [ambiguous, MB, MiB]}}
    - {get_bytes: "s[1]", error: {reason: type_mismatch, mentions: [negative]}}
    - {get_bytes: "s[2]", error: {reason: type_mismatch, mentions: [negative]}}
    - {get_bytes: "s[3]", error: {reason: type_mismatch, mentions: [below 8PiB]}}
    - {get_bytes: "s[4]", error: {reason: type_mismatch, mentions: [10MiB]}}
    - {get_bytes: "s[5]", error: type_mismatch}
    - {get_bytes: "s[6]", error: type_mismatch}
    - {get_bytes: "s[7]", error: type_mismatch}
    - {get_bytes: "s[8]", error: type_mismatch}
    - {get_bytes: "s[9]", error: {reason: type_mismatch, mentions: [10MiB]}}
    - {get_bytes: "s[10]", error: type_mismatch}
    - {get_bytes: "s[11]", default: 5, error: type_mismatch}
    - {get_bytes: "s[12]", error: {reason: type_mismatch, mentions: [octal]}}
    - {get_bytes: "s[13]", error: type_mismatch}

- name: a schema's sizes
  yaml: "a: {body: 10MiB, cache: 1.5GB}\nb: {body: 7}\nc: {body: 10M}\nd:\n  body: 1\n  cache: 1.5\n"
  expect:
    - {get_section: a, schema: sizes, is: {body: 10485760, cache: 1500000000}}
    - {get_section: b, schema: sizes, is: {body: 7, cache: null}}
    - {get_section: c, schema: sizes, error: {reason: validation_failed, path: c.body, line: 3, mentions: [MiB]}}
    - {get_section: d, schema: sizes, error: {reason: validation_failed, path: d.cache, line: 6, mentions: [10MiB]}}

- name: days
  yaml: "d: [7d, 1d12h, 0.5d]\ns: {wait: 2d}\n"
  expect:
    - {get_duration: "d[0]", is: !ms 604800000}
    - {get_duration: "d[1]", is: !ms 129600000}
    - {get_duration: "d[2]", is: !ms 43200000}
    - {get_section: s, schema: optionals, like: {wait: !ms 172800000}}

- name: a unit that durations lack says what to write
  yaml: "d: [7w, 1y, 10 s, 5min]\ns: {wait: 1d2w}\n"
  expect:
    - {get_duration: "d[0]", error: {reason: type_mismatch, mentions: [7d for each week]}}
    - {get_duration: "d[1]", error: {reason: type_mismatch, mentions: [365d]}}
    - {get_duration: "d[2]", error: {reason: type_mismatch, mentions: [no space]}}
    - {get_duration: "d[3]", error: {reason: type_mismatch, mentions: ["ms, s, m, h and d"]}}
    - {get_section: s, schema: optionals, error: {reason: validation_failed, path: s.wait, mentions: [7d for each week]}}
