# In the flag `layout`, c-1 is in bucket 2172, c-2 in 5029, c-4 in 9315 and 2 in 6957.
- name: the first rule that matches decides
  yaml: &layout |
    flags:
      layout:
        variants: {classic: Classic, compact: Compact, wizard: Wizard}
        default: classic
        rules:
          - when: {plan: enterprise, country: [DE, FR], app_version: {semver: ">=2.1.0"}}
            serve: wizard
          - split: {classic: 50, compact: 25, wizard: 25}
  expect:
    - {flags: }
    - answer: layout
      attributes: {plan: enterprise, country: FR, app_version: 2.10.0}
      is: {value: Wizard, variant: wizard, reason: rule_match, rule: 0}
    - answer: layout
      customer_id: c-1
      attributes: {plan: enterprise, country: FR, app_version: 2.1.0-rc.1}
      is: {value: Classic, variant: classic, reason: split, rule: 1}
    - {flag_value: layout, customer_id: c-2, is: Compact}
    - {flag_value: layout, customer_id: c-4, is: Wizard}
    - {answer: layout, is: {value: Classic, variant: classic, reason: default_anonymous, rule: null}}
    - {enabled: layout, error: {reason: type_mismatch, path: flags.layout}}
    - {enabled: layout, attributes: {plan: free}, error: {reason: type_mismatch, path: flags.layout}}

- name: a split's map is laid out by name, whatever its order, and its list as written
  yaml: |
    a: {layout: {variants: &v {wizard: 3, compact: 2, classic: 1}, default: classic, rules: [{split: {wizard: 25, compact: 25, classic: 50}}]}}
    b: {layout: {variants: *v, default: classic, rules: [{split: [{wizard: 50}, {compact: 25}, {classic: 25}]}]}}
    c: {layout: {variants: *v, default: classic, rules: [{split: {classic: 50, compact: 25, wizard: 25}, by: company.id}]}}
  expect:
    - {flags: a}
    - {flag_value: layout, customer_id: c-1, is: 1}
    - {flag_value: layout, customer_id: c-4, is: 3}
    - {flags: b}
    - {flag_value: layout, customer_id: c-1, is: 3}
    - {flag_value: layout, customer_id: c-4, is: 1}
    - {flags: c}
    - {flag_value: layout, customer_id: c-1, attributes: {company: {id: c-4}}, is: 3}
    - {flag_value: layout, attributes: {company: {id: 2}}, is: 2}
    - {answer: layout, customer_id: c-4, like: {value: 1, reason: default}}

- name: a boolean flag's rules come after its lists and before its percentage
  yaml: |
    flags:
      layout:
        deny: [bot]
        allow: [vip]
        percentage: 100
        rules:
          - {when: {plan: free}, serve: false}
          - {when: {plan: pro}, serve: on, description: All who pay}
          - {when: {plan: trial}, split: {off: 50, on: 50}}
  expect:
    - {flags: }
    - {answer: layout, customer_id: bot, attributes: {plan: pro}, is: {value: false, variant: "off", reason: deny_list, rule: null}}
    - {answer: layout, customer_id: vip, attributes: {plan: free}, like: {value: true, reason: allow_list}}
    - {answer: layout, customer_id: c, attributes: {plan: free}, is: {value: false, variant: "off", reason: rule_match, rule: 0}}
    - {enabled: layout, attributes: {plan: pro}, is: true}
    - {enabled: layout, customer_id: c-1, attributes: {plan: trial}, is: true}
    - {enabled: layout, customer_id: c-2, attributes: {plan: trial}, is: false}
    - {answer: layout, attributes: {plan: trial}, like: {value: false, reason: default_anonymous}}
    - {evaluate: layout, customer_id: c, like: {value: true, reason: percentage}}

- name: each test of an attribute
  yaml: |
    flags:
      equal: {rules: [{when: {x: [a, 5, 1.5, true]}, serve: true}]}
      other: {rules: [{when: {x: {not: [a, b]}}, serve: true}]}
      range: {rules: [{when: {x: {gte: 10, lt: "${TOP:-20}"}}, serve: true}]}
      open: {rules: [{when: {x: {gt: 1, lte: 2}}, serve: true}]}
      text: {rules: [{when: {x: {starts_with: [ann, bo], ends_with: .org, contains: "@", not: {contains: test}}}, serve: true}]}
      version: {rules: [{when: {x: {semver: ">= 1.2, <2 !=1.4.0"}}, serve: true}]}
      time: {rules: [{when: {x: {after: 2025-01-01, before: "2025-01-01T02:00:00+01:00"}}, serve: true}]}
      now: {rules: [{when: {$now: {after: 2020-01-01, not: {after: 9999-01-01}}}, serve: true}]}
      id: {rules: [{when: [{$customer_id: [007, 8]}, {$customer_id: {starts_with: qa-}}], serve: true}]}
      many: {rules: [{when: {a: 1, b: 2, c: 3, d: 4, e: true}, serve: true}]}
  expect:
    - {flags: }
    - {enabled: equal, attributes: {x: a}, is: true}
    - {enabled: equal, attributes: {x: 5}, is: true}
    - {enabled: equal, attributes: {x: 1.5}, is: true}
    - {enabled: equal, attributes: {x: true}, is: true}
    - {enabled: equal, attributes: {x: [z, a]}, is: true}
    - {enabled: equal, attributes: {x: A}, is: false}
    - {enabled: equal, attributes: {x: "5"}, is: false}
    - {enabled: equal, attributes: {x: "true"}, is: false}
    - {enabled: equal, attributes: {x: 1}, is: false}
    - {enabled: equal, attributes: {x: null}, is: false}
    - {enabled: equal, attributes: {x: {a: a}}, is: false}
    - {enabled: equal, attributes: {x: []}, is: false}
    - {enabled: other, attributes: {x: c}, is: true}
    - {enabled: other, attributes: {x: [c]}, is: true}
    - {enabled: other, attributes: {x: []}, is: true}
    - {enabled: other, attributes: {x: a}, is: false}
    - {enabled: other, attributes: {x: [c, b]}, is: false}
    - {enabled: other, attributes: {x: 5}, is: false}
    - {enabled: other, attributes: {x: null}, is: false}
    - {enabled: range, attributes: {x: 10}, is: true}
    - {enabled: range, attributes: {x: 19.5}, is: true}
    - {enabled: range, attributes: {x: 20}, is: false}
    - {enabled: range, attributes: {x: 9}, is: false}
    - {enabled: range, attributes: {x: "15"}, is: false}
    - {enabled: range, attributes: {x: true}, is: false}
    - {enabled: open, attributes: {x: 2}, is: true}
    - {enabled: open, attributes: {x: 1}, is: false}
    - {enabled: text, attributes: {x: ann@x.org}, is: true}
    - {enabled: text, attributes: {x: cy@x.org}, is: false}
    - {enabled: text, attributes: {x: bo@x.com}, is: false}
    - {enabled: text, attributes: {x: bo.org}, is: false}
    - {enabled: text, attributes: {x: bo@test.org}, is: false}
    - {enabled: text, attributes: {x: 5}, is: false}
    - {enabled: version, attributes: {x: v1.2.0}, is: true}
    - {enabled: version, attributes: {x: 1.10.3+b7}, is: true}
    - {enabled: version, attributes: {x: 1.4.0}, is: false}
    - {enabled: version, attributes: {x: 2.0.0}, is: false}
    - {enabled: version, attributes: {x: 1.2.0-beta}, is: false}
    - {enabled: version, attributes: {x: latest}, is: false}
    - {enabled: version, attributes: {x: 1.5}, is: false}
    - {enabled: time, attributes: {x: 2025-01-01}, is: true}
    - {enabled: time, attributes: {x: "2024-12-31T19:30:00.5-05:00"}, is: true}
    - {enabled: time, attributes: {x: 1735689601}, is: true}
    - {enabled: time, attributes: {x: "2025-01-01T01:00:00Z"}, is: false}
    - {enabled: time, attributes: {x: 2024-12-31}, is: false}
    - {enabled: time, attributes: {x: "2025-01-01T00:30:00"}, is: false}
    - {enabled: other, attributes: {}, is: false}
    - {enabled: now, is: true}
    - {enabled: id, customer_id: "007", is: true}
    - {enabled: id, customer_id: "7", is: false}
    - {enabled: id, customer_id: qa-1, is: true}
    - {enabled: many, attributes: {e: true, d: 4, c: 3, b: 2, a: 1, unread: [{}]}, is: true}
    - {enabled: many, attributes: {e: true, d: 5, c: 3, b: 2, a: 1}, is: false}

- name: segments are shared, and a change to one reaches every flag that uses it
  yaml: |
    flags:
      $segments:
        eu: [{country: [DE, FR]}]
        paying_eu: [{$segment: eu, plan: pro}, {$customer_id: vip}]
      inside: {rules: [{when: {$segment: paying_eu}, serve: true}]}
      outside: {rules: [{when: {$segment: {not: [eu]}}, serve: true}]}
  expect:
    - {flags: }
    - {enabled: inside, attributes: {country: DE, plan: pro}, is: true}
    - {enabled: inside, customer_id: vip, is: true}
    - {enabled: inside, attributes: {country: US, plan: pro}, is: false}
    - {enabled: outside, attributes: {country: US}, is: true}
    - {enabled: outside, attributes: {}, is: false}
    - {enabled: $segments, error: missing}
    - {set: flags.$segments.eu, value: [{country: US}]}
    - {enabled: inside, attributes: {country: US, plan: pro}, is: true}
    - {unset: flags.$segments.eu, error: {reason: reload_rejected, path: "flags.$segments.paying_eu[0].$segment"}}

- name: variants of each type, and a default for an unknown flag
  yaml: |
    flags:
      ratio: {variants: {low: 0.5, high: 2}, default: low}
      limits: {variants: {small: {rows: 10, tags: [a]}}, default: small}
      switch: {variants: {yes: true}, default: yes}
  expect:
    - {flags: }
    - {flag_value: ratio, otherwise: 9, is: 0.5}
    - {flag_value: limits, is: {rows: 10, tags: [a]}}
    - {enabled: switch, is: true}
    - {flag_value: absent, otherwise: plain, is: plain}
    - {enabled: absent, otherwise: true, is: true}
    - {enabled: absent, otherwise: false, is: false}
    - {flag_value: ratios, error: {reason: missing, path: flags.ratios, mentions: ["'ratio'"]}}
    - {answer: absent, error: missing}
    - {kill: switch}
    - {answer: switch, is: {value: false, variant: null, reason: kill_switch, rule: null}}

- name: a kill gives the default variant, also from rejected content
  yaml: *layout
  load: {watch: false}
  expect:
    - {flags: }
    - {kill: layout}
    - {answer: layout, customer_id: c-4, is: {value: Classic, variant: classic, reason: kill_switch, rule: null}}
    - {kill: layout, killed: false}
    - {flag_value: layout, customer_id: c-4, is: Wizard}
    - write: app-config.yaml
      text: "flags: {$segments: {killed: true}, layout: {killed: true, variants: {a: 1}, default: b}}"
    - {reload: , error: reload_rejected}
    - {answer: layout, customer_id: c-4, like: {value: Classic, reason: kill_switch}}

- name: a variable kills a flag with variants
  yaml: *layout
  process_env: {RULESCASE_FLAGS_LAYOUT_KILLED: "true"}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: RULESCASE_}]}
  expect:
    - {flags: }
    - {answer: layout, customer_id: c-4, like: {value: Classic, reason: kill_switch}}

- name: a higher layer's rules replace the lower ones whole
  files:
    app-config.yaml: *layout
    over.yaml: "flags: {layout: {rules: [{split: {compact: 100}}]}}"
  load: {paths: [app-config.yaml, over.yaml]}
  expect:
    - {flags: }
    - {flag_value: layout, customer_id: c-1, attributes: {plan: enterprise, country: DE, app_version: 3.0.0}, is: Compact}
    - {set: "flags.layout.rules[0].split", value: {wizard: 100}, error: {reason: reload_rejected, path: "flags.layout.rules[0].split"}}

- name: set replaces variants and rules whole, and list gives them back
  yaml: *layout
  expect:
    - {flags: }
    - {set_flag: layout, definition: {variants: {a: 1, b: 2}, defaultVariant: a, rules: [{when: {x: 1}, serve: b}]}}
    - {flag_value: layout, attributes: {x: 1}, is: 2}
    - list_flags:
      is:
        version: 2
        flags:
          - {key: layout, default: a, percentage: 0, allow: [], deny: [], killed: false, description: "",
             variants: {a: 1, b: 2}, rules: [{when: {x: 1}, serve: b}]}
    - {set_flag: layout, definition: {default: true}}
    - {answer: layout, customer_id: c-4, is: {value: true, variant: "on", reason: default, rule: null}}
    - {set_flag: layout, definition: {variants: {a: 1}}, error: {reason: reload_rejected, path: flags.layout}}
    - {reset: flags.layout}
    - {flag_value: layout, customer_id: c-4, is: Wizard}

- name: a hook hears of each evaluation through its own flags and their snapshots
  yaml: "flags: {plain: {default: true}, size: {variants: {s: 1}, default: s}}"
  expect:
    - {flags: }
    - {flag_hook: first}
    - {flag_hook: second, from: first}
    - {flag_snapshot: request, from: first}
    - {enabled: plain, is: true}
    - {enabled: plain, from: first, customer_id: a, is: true}
    - {evaluate: plain, from: request, like: {value: true}}
    - {flag_value: size, from: second, customer_id: b, is: 1}
    - {flag_value: absent, from: request, otherwise: 2, is: 2}
    - {flag_value: absent, from: first, error: missing}
    - exposures:
      is:
        - [first, plain, a, "on", default]
        - [first, plain, "", "on", default_anonymous]
        - [first, size, b, s, default]
        - [second, size, b, s, default]
        - [first, absent, "", null, unknown_flag]

- name: a flag's name does not mask its variants, and a secret in a rule is fetched and never shown
  yaml: |
    flags:
      password_reset: {variants: {a: by-mail}, default: a}
      partner: {rules: [{when: {code: "${secret:env:CODE}"}, serve: true}]}
    bad: {f: {variants: {a: 1}, default: "${secret:env:CODE}"}}
    api_keys: {variants: {a: hidden-by-name}, default: a}
  env: {CODE: opens-the-door}
  hidden: [opens-the-door, hidden-by-name]
  expect:
    - {flags: }
    - {enabled: partner, attributes: {code: opens-the-door}, is: true}
    - {snapshot: , like: {flags: {password_reset: {variants: {a: by-mail}}}}}
    - {flags: bad, error: {reason: validation_failed, path: bad.f.default}}

- name: each mistake is refused at its place
  yaml: |
    mixed: {f: {variants: {a: 1, b: x}, default: a}}
    undecided: {f: {variants: {a: 1}}}
    shares: {f: {variants: {a: 1}, default: a, percentage: 5}}
    served: {f: {variants: {wizard: 1}, default: wizard, rules: [{serve: wizzard}]}}
    both: {f: {rules: [{serve: true, split: {on: 100}}]}}
    field: {f: {rules: [{whenn: {a: 1}, serve: true}]}}
    sum: {f: {rules: [{split: {on: 10, off: 80}}]}}
    empty: {f: {rules: [{when: {}, serve: true}]}}
    bare: {f: {rules: [{when: null, serve: true}]}}
    operator: {f: {rules: [{when: {a: {start_with: x}}, serve: true}]}}
    prefix: {f: {rules: [{when: {a: {starts_with: ""}}, serve: true}]}}
    version: {f: {rules: [{when: {a: {semver: ^1.2.0}}, serve: true}]}}
    zone: {f: {rules: [{when: {a: {after: "2030-01-01T09:00:00"}}, serve: true}]}}
    segment: {f: {rules: [{when: {$segment: eu}, serve: true}]}}
    merging: {$segments: {eu: {country: DE}}}
  expect:
    - {flags: mixed, error: {reason: validation_failed, path: "mixed.f.variants.b", line: 1, mentions: ["of one type"]}}
    - {flags: undecided, error: {reason: validation_failed, path: "undecided.f", line: 2, mentions: ["needs a 'default'"]}}
    - {flags: shares, error: {reason: validation_failed, path: "shares.f.percentage", line: 3, mentions: ["use a rule"]}}
    - {flags: served, error: {reason: validation_failed, path: "served.f.rules[0].serve", line: 4, mentions: ["'wizard'"]}}
    - {flags: both, error: {reason: validation_failed, path: "both.f.rules[0]", line: 5, mentions: ["either"]}}
    - {flags: field, error: {reason: validation_failed, path: "field.f.rules[0].whenn", line: 6, mentions: ["'when'"]}}
    - {flags: sum, error: {reason: validation_failed, path: "sum.f.rules[0].split", line: 7, mentions: ["add up to 100"]}}
    - {flags: empty, error: {reason: validation_failed, path: "empty.f.rules[0].when", line: 8, mentions: ["at least one test"]}}
    - {flags: bare, error: {reason: validation_failed, path: "bare.f.rules[0].when", line: 9, mentions: ["a condition"]}}
    - {flags: operator, error: {reason: validation_failed, path: "operator.f.rules[0].when.a.start_with", line: 10, mentions: ["'starts_with'"]}}
    - {flags: prefix, error: {reason: validation_failed, path: "prefix.f.rules[0].when.a.starts_with", line: 11, mentions: ["not empty"]}}
    - {flags: version, error: {reason: validation_failed, path: "version.f.rules[0].when.a.semver", line: 12, mentions: ["comparisons"]}}
    - {flags: zone, error: {reason: validation_failed, path: "zone.f.rules[0].when.a.after", line: 13, mentions: ["its zone"]}}
    - {flags: segment, error: {reason: validation_failed, path: "segment.f.rules[0].when.$segment", line: 14, mentions: ["no such segment"]}}
    - {flags: merging, error: {reason: validation_failed, path: "merging.$segments.eu", line: 15, mentions: ["a list of conditions"]}}

- name: segments that are too deep, too large or circular are refused
  files:
    app-config.yaml:
      - "deep:\n  $segments:\n"
      - {repeat: "    s<i>: [{$segment: s<i+1>}]\n", times: 20000}
      - "large:\n  $segments:\n    s0: [{a: 1}]\n"
      - {repeat: "    s<i+1>: [{$segment: [s<i>, s<i>, s<i>]}]\n", times: 12}
      - "circle: {$segments: {a: [{$segment: b}], b: [{$segment: a}]}}\n"
  expect:
    - {flags: deep, error: {reason: validation_failed, path: "deep.$segments.s21[0]", mentions: [64 levels]}}
    - {flags: large, error: {reason: validation_failed, path: "large.$segments.s7[0].$segment[2]", mentions: ["10,000 parts"]}}
    - {flags: circle, error: {reason: validation_failed, path: "circle.$segments.b[0].$segment", mentions: [refers to itself]}}
