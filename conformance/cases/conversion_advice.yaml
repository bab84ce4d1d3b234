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
