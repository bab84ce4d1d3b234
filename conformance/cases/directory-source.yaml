- name: the files that are present, in order
  files: {configs/base.yaml: "a: base\nb: base\n", configs/user.json: '{"b": "user"}', configs/unlisted.yaml: "c: 1\n"}
  chdir: .
  load: {sources: [{kind: directory, files: [base.yaml, late.yaml, user.json]}]}
  expect:
    - {get: "", is: {a: base, b: user}}
    - {source_ids: , is: ["yaml:configs/base.yaml", "json:configs/user.json"]}
    - {on_change: "", name: s}
    - {write: configs/late.yaml, text: "a: late\nb: late\n"}
    - {events: s, like: [{path: a, new_value: late, source_id: "yaml:configs/late.yaml"}]}

- name: the first directory that exists
  files: &two {second/app.yaml: "from: second\n", third/app.yaml: "from: third\n"}
  chdir: .
  load: &choice {sources: [{kind: directory, files: [app.yaml], dir_env: CONF_DIR, dirs: [first, second, third]}]}
  expect:
    - {get: from, is: second}

- name: the variable wins
  files: *two
  chdir: .
  process_env: {CONF_DIR: third}
  load: *choice
  expect:
    - {get: from, is: third}

- name: a variable that names no directory does not fall back
  files: *two
  chdir: .
  process_env: {CONF_DIR: absent}
  load: *choice
  load_error: {reason: source_unavailable, mentions: [absent/app.yaml]}

- name: no directory
  chdir: .
  load: *choice
  load_error: {reason: source_unavailable, mentions: [CONF_DIR, first, third]}

- name: none of the files
  files: {configs/other.yaml: "a: 1\n"}
  chdir: .
  load: {sources: [{kind: directory, files: [a.yaml, b.yaml]}]}
  load_error: {reason: source_unavailable, mentions: [a.yaml, b.yaml]}
