- name: the first rule that applies decides
  yaml: |
    flags:
      killed: {killed: true, default: true, percentage: 100, allow: [vip], deny: [bot]}
      listed: {percentage: 100, allow: [vip, both], deny: [bot, both]}
      dark: {allow: [vip]}
      lit: {default: true, deny: [bot]}
      tiny: {default: true, percentage: 0.01}
      bare:
  expect:
    - {flags: }
    - {evaluate: killed, customer_id: vip, is: {key: killed, customer_id: vip, value: false, reason: kill_switch, version: 1}}
    - {evaluate: killed, customer_id: bot, like: {value: false, reason: kill_switch}}
    - {evaluate: killed, like: {value: false, reason: kill_switch}}
    - {evaluate: listed, customer_id: both, like: {value: false, reason: deny_list}}
    - {evaluate: lit, customer_id: bot, like: {value: false, reason: deny_list}}
    - {evaluate: listed, customer_id: vip, like: {value: true, reason: allow_list}}
    - {evaluate: dark, customer_id: vip, like: {value: true, reason: allow_list}}
    - {evaluate: listed, is: {key: listed, customer_id: "", value: false, reason: default_anonymous, version: 1}}
    - {evaluate: tiny, customer_id: "", like: {value: true, reason: default_anonymous}}
    - {evaluate: dark, customer_id: VIP, like: {value: false, reason: default}}
    - {evaluate: lit, customer_id: c, like: {value: true, reason: default}}
    - {evaluate: bare, customer_id: c, like: {value: false, reason: default}}
    - {evaluate: listed, customer_id: c, like: {value: true, reason: percentage}}
    - {evaluate: tiny, customer_id: c, like: {value: false, reason: percentage}}
    - {enabled: dark, customer_id: vip, is: true}
    - {enabled: dark, customer_id: c, is: false}
    - {enabled: lit, is: true}

- name: the known buckets
  yaml: "flags: {checkout_split_payment: {percentage: 58.53}, f: {percentage: 46.45}, new_ui: {percentage: 51.22}}\n"
  expect:
    - {flags: }
    - {enabled: checkout_split_payment, customer_id: customer-7, is: false}
    - {enabled: f, customer_id: c-0000000, is: false}
    - {enabled: new_ui, customer_id: клиент-1, is: false}
    - {set_flag: checkout_split_payment, definition: {percentage: 58.54}}
    - {set_flag: f, definition: {percentage: 46.46}}
    - {set_flag: new_ui, definition: {percentage: 51.23}}
    - {enabled: checkout_split_payment, customer_id: customer-7, is: true}
    - {enabled: f, customer_id: c-0000000, is: true}
    - {enabled: new_ui, customer_id: клиент-1, is: true}

- name: an unknown flag
  yaml: "flags: {new_ui: {}}\n"
  expect:
    - {flags: }
    - {evaluate: new_iu, error: {reason: missing, path: flags.new_iu, mentions: [new_ui]}}
    - {enabled: other, customer_id: c, error: {reason: missing, path: flags.other}}
    - {kill: other, error: {reason: missing, path: flags.other}}
    - {kill: other, killed: false, error: {reason: missing, path: flags.other}}
    - {flag_snapshot: now}
    - {enabled: other, from: now, error: {reason: missing, path: flags.other}}
    - {version: , is: 1}

- name: a key is a name, not a path
  yaml: "flags: {checkout.v2: {default: true}, \"a[0]\": {default: true}}\n"
  expect:
    - {flags: }
    - {enabled: checkout, error: missing}
    - {enabled: "a[0]", is: true}
    - {kill: checkout.v2}
    - {set_flag: b.c, definition: {default: true}}
    - {list_flags: , like: {flags: [{key: "a[0]"}, {key: b.c, default: true}, {key: checkout.v2, killed: true}]}}

- name: a section that is missing has no flags, until one is set
  yaml: "other: 1\n"
  expect:
    - {flags: }
    - {list_flags: , is: {version: 1, flags: []}}
    - {set_flag: f, definition: {default: true}}
    - {enabled: f, is: true}

- name: flags can be at any path, and the key is free until they are asked for
  yaml: "flags: [-O2]\nshop: {toggles: {f: {default: true}}}\n"
  expect:
    - {get_list: flags, is: [-O2]}
    - {flags: shop.toggles, name: shop}
    - {enabled: f, from: shop, is: true}
    - {set: flags, value: 3}
    - {flags: flags, error: validation_failed}

- name: substituted strings convert
  yaml: |
    flags:
      f:
        default: ${ON}
        percentage: ${SHARE}
        killed: ${KILLED:-no}
        allow: ["${VIP}", "${secret:env:OWNER}"]
  env: {ON: "TRUE", SHARE: "12.5", VIP: "007", OWNER: boss}
  expect:
    - {flags: }
    - {list_flags: , like: {flags: [{default: true, percentage: 12.5, killed: false, allow: ["007", boss]}]}}

- name: an id that is a bare number is its text as written
  yaml: "flags: {f: {allow: [007, 42, 1.50, 1e3, 0x1F, +5, 12345678901234567890123]}}\n"
  expect:
    - {flags: }
    - {list_flags: , like: {flags: [{allow: ["+5", "007", "0x1F", "1.50", "12345678901234567890123", "1e3", "42"]}]}}
    - {enabled: f, customer_id: "007", is: true}
    - {enabled: f, customer_id: "7", is: false}

- name: a change of a bare number's spelling is a change of the id
  yaml: "flags: {f: {allow: [007]}}\n"
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "flags: {f: {allow: [7]}}\n"}
    - {reload: }
    - {enabled: f, customer_id: "7", is: true}
    - {enabled: f, customer_id: "007", is: false}

- name: each fault of a definition
  yaml: |
    empty_key: {"": {}}
    above: {f: {percentage: 101}}
    below: {f: {percentage: -1}}
    fine: {f: {percentage: 0.001}}
    nan: {f: {percentage: .nan}}
    words: {f: {percentage: half}}
    misspelt: {f: {kiled: true}}
    empty_id: {f: {deny: [a, ""]}}
    null_id: {f: {allow: [null]}}
    no_list: {f: {allow: vip}}
    no_map: {f: true}
  expect:
    - {flags: empty_key, error: {reason: validation_failed, path: 'empty_key[""]', line: 1}}
    - {flags: above, error: {reason: validation_failed, path: above.f.percentage, line: 2, mentions: [0 to 100]}}
    - {flags: below, error: {reason: validation_failed, path: below.f.percentage}}
    - {flags: fine, error: {reason: validation_failed, path: fine.f.percentage, mentions: [two decimals]}}
    - {flags: nan, error: {reason: validation_failed, path: nan.f.percentage}}
    - {flags: words, error: {reason: validation_failed, path: words.f.percentage}}
    - {flags: misspelt, error: {reason: validation_failed, path: misspelt.f.kiled, mentions: [killed]}}
    - {flags: empty_id, error: {reason: validation_failed, path: "empty_id.f.deny[1]"}}
    - {flags: null_id, error: {reason: validation_failed, path: "null_id.f.allow[0]"}}
    - {flags: no_list, error: {reason: validation_failed, path: no_list.f.allow}}
    - {flags: no_map, error: {reason: validation_failed, path: no_map.f}}

- name: flags follow their file, and a bad save leaves the old ones
  yaml: "flags: {f: {default: true}}\n"
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "flags: {f: {kiled: true}}\n"}
    - {warnings: , mention: [[reload_rejected, kiled]]}
    - {write: app-config.yaml, text: "flags: {f: {percentage: 101}}\n"}
    - {warnings: , mention: [[reload_rejected, percentage]]}
    - {reload: , error: {reason: reload_rejected, path: flags.f.percentage, cause: validation_failed}}
    - {evaluate: f, like: {value: true, version: 1}}
    - {write: app-config.yaml, text: "flags: {f: {killed: true}}\n"}
    - {evaluate: f, like: {reason: kill_switch, version: 2}, eventually: true}

- name: a kill in the flags' own file gets through while another file is invalid
  files: {app.yaml: "db: {host: h, port: 1}\n", flags.yaml: "flags: {f: {default: true}}\n"}
  load: {paths: [app.yaml, flags.yaml]}
  expect:
    - {flags: }
    - {write: app.yaml, text: "db: [\n"}
    - {warnings: , mention: [[parse_error]]}
    - {write: flags.yaml, text: "flags: {f: {default: true, killed: true}}\n"}
    - {enabled: f, is: false, eventually: true}

- name: layers merge a flag's fields
  files: {app-config.yaml: "flags: {f: {allow: [a], description: New}}\n", app-config.prod.yaml: "flags: {f: {percentage: 0.29}}\n"}
  process_env: {DAGSTACK_ENV: prod}
  expect:
    - {flags: }
    - list_flags:
      is: {version: 1, flags: [{key: f, default: false, percentage: 0.29, allow: [a], deny: [], killed: false, description: New}]}

- name: reviving restores the lists and the percentage, and a snapshot sees neither change
  yaml: "flags: {f: {percentage: 50, allow: [vip], deny: [bot]}}\n"
  expect:
    - {flags: }
    - {on_change: flags, name: s}
    - {flag_snapshot: before}
    - {kill: f}
    - {flag_snapshot: during}
    - {kill: f, killed: true}
    - {list_flags: , like: {version: 2, flags: [{killed: true, percentage: 50, allow: [vip], deny: [bot]}]}}
    - {reload: }
    - {evaluate: f, customer_id: vip, like: {reason: kill_switch, version: 2}}
    - {kill: f, killed: false}
    - {evaluate: f, customer_id: vip, like: {value: true, reason: allow_list, version: 3}}
    - {evaluate: f, customer_id: c-0000000, like: {value: true, reason: percentage}}
    - {evaluate: f, customer_id: vip, from: before, like: {value: true, version: 1}}
    - {enabled: f, customer_id: vip, from: during, is: false}
    - {list_flags: , from: before, like: {version: 1, flags: [{killed: false}]}}
    - {events: s, like: [{path: flags.f.killed, new_value: true, source_id: overlay}, {path: flags.f.killed, old_value: true}]}

- name: set replaces the whole definition, and this process's own kill
  yaml: "flags: {f: {default: true, percentage: 50, allow: [vip], deny: [bot], description: Old}}\n"
  expect:
    - {flags: }
    - {kill: f}
    - {set_flag: f, definition: {allow: [new]}}
    - list_flags:
      is: {version: 3, flags: [{key: f, default: false, percentage: 0, allow: [new], deny: [], killed: false, description: ""}]}
    - {set_flag: f, definition: {allow: [new], killed: true}}
    - {enabled: f, customer_id: new, is: false}
    - {kill: f, killed: false}
    - {enabled: f, customer_id: new, is: true}
    - {reset: flags.f}
    - {list_flags: , like: {flags: [{percentage: 50, allow: [vip]}]}}

- name: a bad definition is rejected, through set as well
  yaml: "flags: {f: {default: true}}\n"
  expect:
    - {flags: }
    - {set_flag: f, definition: {percentage: 101}, error: {reason: reload_rejected, path: flags.f.percentage, cause: validation_failed}}
    - {set_flag: f, definition: {allow: [""]}, error: {reason: reload_rejected, cause: validation_failed}}
    - {set_flag: "", definition: {}, error: {reason: reload_rejected, cause: validation_failed}}
    - {set: flags.f.kiled, value: true, error: {reason: reload_rejected, cause: validation_failed}}
    - {evaluate: f, like: {value: true, version: 1}}

- name: neither call hides a source's kill
  yaml: "flags: {f: {killed: true}}\n"
  expect:
    - {flags: }
    - {kill: f, killed: false, error: {reason: reload_rejected, path: flags.f, source_id: "yaml:app-config.yaml"}}
    - {set_flag: f, definition: {default: true, killed: false}}
    - {evaluate: f, like: {value: false, reason: kill_switch}}

- name: nor one that comes later
  load: {watch: false, sources: [{kind: custom, id: shared, interpolate: false, tree: {flags: {a: {default: true}, b: {}}}}]}
  expect:
    - {flags: }
    - {kill: a}
    - {kill: a, killed: false}
    - {set_flag: b, definition: {default: true, killed: false}}
    - {set_flag: c, definition: {default: true}}
    - {change_source: shared, tree: {flags: {a: {killed: true}, b: {killed: "yes"}, c: {killed: true}}}}
    - {reload: }
    - {list_flags: , like: {flags: [{killed: true}, {killed: true}, {killed: true}]}}
    - {kill: b, killed: false, error: {reason: reload_rejected, source_id: shared}}
    - {change_source: shared, tree: {}}
    - {reload: }
    - {list_flags: , like: {flags: [{key: b, killed: false}, {key: c, killed: false}]}}

- name: flags answer after a close, and cannot be changed
  yaml: "flags: {f: {default: true}}\n"
  expect:
    - {flags: }
    - {close: }
    - {kill: f, error: reload_rejected}
    - {enabled: f, is: true}

- name: the rollback check finds the one payment that the old code cannot read, before and after the kill
  yaml: "flags: {split: {percentage: 100}}\n"
  expect:
    - {flags: }
    - &check
      check_rollback:
      records: [{id: p-1, amount_cents: 500}, {id: p-2, intent_id: i-9}, {id: p-3, amount_cents: 0, intent_id: i-3}]
      needs: amount_cents
      id: id
      is: [{index: 1, id: p-2}]
    - {kill: split}
    - *check
    - {check_rollback: , records: [{}, {a: 1}, {}], needs: a, is: [{index: 0, id: null}, {index: 2, id: null}]}
    - {check_rollback: , records: [], needs: a, is: []}

- name: an id keeps its spelling through a variable, and a list may come as JSON text
  yaml: "flags:\n  tagged:\n    percentage: 100\n    deny: !!seq ${D}\n  flat: {percentage: 100, deny: '${J}'}\n"
  env: {D: "[007]", J: '["x"]'}
  expect:
    - {flags: }
    - {evaluate: tagged, customer_id: "007", like: {reason: deny_list}}
    - {evaluate: tagged, customer_id: "7", like: {reason: percentage}}
    - {evaluate: flat, customer_id: x, like: {reason: deny_list}}

- name: a kill outlasts an override around it
  yaml: "flags: {f: {default: true}}\n"
  expect:
    - {flags: }
    - {override: test, value: {flags.f: {percentage: 50}}}
    - {kill: f}
    - {restore: test}
    - {evaluate: f, like: {reason: kill_switch}}
    - {kill: f, killed: false}
    - {enabled: f, is: true}
