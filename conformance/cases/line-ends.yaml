- name: a number, a boolean or a duration may end in one line break
  load:
    sources:
      - kind: memory
        id: server
        tree: {count: "42\n", ratio: "0.5\r\n", flag: "true\n", wait: "250ms\n", twice: "42\n\n", before: "\n42", only: "\n"}
  expect:
    - {get_int: count, is: 42}
    - {get_number: ratio, is: 0.5}
    - {get_bool: flag, is: true}
    - {get_duration: wait, is: !ms 250}
    - {get_string: count, is: "42\n"}
    - {get_int: twice, error: {reason: type_mismatch, mentions: [line break]}}
    - {get_int: before, error: type_mismatch}
    - {get_bool: only, error: type_mismatch}

- name: so may a field of a section, while a string keeps it
  load: {sources: [{kind: memory, id: server, tree: {db: {host: "h\n", pool_size: "5\n"}}}]}
  expect:
    - {get_section: db, schema: pool, is: {host: "h\n", pool_size: 5}}

- name: so may a kill and a percentage
  load:
    sources:
      - {kind: memory, id: server, tree: {flags: {old: {default: true, killed: "true\n"}, new: {percentage: "100\n"}}}}
  expect:
    - {flags: }
    - {enabled: old, customer_id: c, is: false}
    - {enabled: new, customer_id: c, is: true}
