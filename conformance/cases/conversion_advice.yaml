- name: a duration in another notation says what to write
  yaml: "d: [PT5M, P1D, '01:30:00', '30', 30]\n"
  expect:
    - {get_duration: "d[0]", error: {reason: type_mismatch, mentions: [write 5m for PT5M]}}
    - {get_duration: "d[1]", error: {reason: type_mismatch, mentions: [ISO 8601]}}
    - {get_duration: "d[2]", error: {reason: type_mismatch, mentions: [write 1h30m for]}}
    - {get_duration: "d[3]", error: {reason: type_mismatch, mentions: [write 30s]}}
    - {get_duration: "d[4]", error: {reason: type_mismatch, mentions: [write 30s]}}

- name: a setting in another notation says what to write
  yaml: "name: shop\n"
  env: {APP_DEBUG: "Y", APP_TIMEOUT: PT5M}
  load: {schema: app, env_prefix: APP_}
  load_error: {reason: validation_failed, mentions: [write true or false, write 5m for PT5M]}

- name: a duration with a wrong unit says what was found
  yaml: "d: [7w, 1y, 5 s, 5sec, soon, 1h30, 1.2.3s, 999999d]\n"
  expect:
    - {get_duration: "d[0]", error: {reason: type_mismatch, mentions: [found weeks, write days]}}
    - {get_duration: "d[1]", error: {reason: type_mismatch, mentions: [months or years, 365d]}}
    - {get_duration: "d[2]", error: {reason: type_mismatch, mentions: [a space, 1h30m]}}
    - {get_duration: "d[3]", error: {reason: type_mismatch, mentions: [an unknown unit, 1h30m]}}
    - {get_duration: "d[4]", error: {reason: type_mismatch, mentions: [does not start with a number, 1h30m]}}
    - {get_duration: "d[5]", error: {reason: type_mismatch, mentions: [no unit, write 30s]}}
    - {get_duration: "d[6]", error: {reason: type_mismatch, mentions: [misplaced point]}}
    - {get_duration: "d[7]", error: {reason: type_mismatch, mentions: [too long, 292 years]}}

- name: every getter says what to write, and quotes nothing
  yaml: "word: ${WORD}\nratio: '1.5'\nhuge: '1e999'\n"
  env: {WORD: canary}
  hidden: [canary]
  expect:
    - {get_int: word, error: {reason: type_mismatch, mentions: [other characters, write only digits]}}
    - {get_int: ratio, error: {reason: type_mismatch, mentions: [a point, write only digits]}}
    - {get_number: word, error: {reason: type_mismatch, mentions: [other characters, "-0.5"]}}
    - {get_number: huge, error: {reason: type_mismatch, mentions: [too large]}}
    - {get_bool: word, error: {reason: type_mismatch, mentions: [an unknown word, write true or false]}}
    - {get_list: word, error: {reason: type_mismatch, mentions: ["[a, b]", "!!seq"]}}
    - {get_bytes: word, error: {reason: type_mismatch, mentions: [10MiB]}}

- name: a variable gives customer ids with commas between them, whether or not a file has the list
  yaml: "flags: {f: {default: true}}\nother: {g: {default: true, deny: '${IDS}'}}\nwrong: {h: {deny: 'a,b'}}\n"
  env: {APP_FLAGS_F_DENY: "a,007", IDS: "a, b"}
  load: {env_prefix: APP_}
  expect:
    - {flags: }
    - {enabled: f, customer_id: "007", is: false}
    - {enabled: f, customer_id: "7", is: true}
    - {flags: other}
    - {enabled: g, customer_id: b, is: false}
    - {flags: wrong, error: {reason: validation_failed, path: wrong.h.deny, mentions: ['write it as ["a", "b"]']}}
