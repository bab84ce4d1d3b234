- name: targetingKey in a rule is the customer id, and never an attribute
  yaml: |
    flags:
      f: {rules: [{when: {targetingKey: [u2, 007]}, serve: true}]}
      split: {rules: [{by: targetingKey, split: {on: 100, off: 0}}]}
    nested: {f: {rules: [{when: {targetingKey.a: 1}, serve: true}]}}
  expect:
    - {flags: }
    - {enabled: f, customer_id: u2, is: true}
    - {enabled: f, customer_id: "007", is: true}
    - {enabled: f, customer_id: u1, attributes: {targetingKey: u2}, is: false}
    - {enabled: split, customer_id: u1, is: true}
    - {enabled: split, attributes: {targetingKey: u1}, is: false}
    - {flags: nested, error: {reason: validation_failed, path: 'nested.f.rules[0].when.targetingKey\.a', mentions: [customer id]}}

- name: text in a test of equality is read as the attribute's type
  yaml: |
    flags:
      seats: {rules: [{when: {x: "${N:-5}"}, serve: true}]}
      other: {rules: [{when: {x: {not: ["${N:-5}", "1.5"]}}, serve: true}]}
      beta: {rules: [{when: {x: "${BETA:-yes}"}, serve: true}]}
      listed: {rules: [{when: {x: "${LIST}", $customer_id: "${IDS}", y: {ends_with: "${IDS}"}}, serve: true}]}
      written: {rules: [{when: {x: [NO, "01234", "true"]}, serve: true}]}
  env: {LIST: "[5, 6]", IDS: '["a", "b"]'}
  expect:
    - {flags: }
    - {enabled: seats, attributes: {x: 5}, is: true}
    - {enabled: seats, attributes: {x: "5"}, is: true}
    - {enabled: seats, attributes: {x: 6}, is: false}
    - {enabled: other, attributes: {x: 6}, is: true}
    - {enabled: other, attributes: {x: 1.5}, is: false}
    - {enabled: other, attributes: {x: true}, is: false}
    - {enabled: beta, attributes: {x: true}, is: true}
    - {enabled: beta, attributes: {x: false}, is: false}
    - {enabled: listed, customer_id: b, attributes: {x: 6, y: cab}, is: true}
    - {enabled: written, attributes: {x: true}, is: true}
    - {enabled: written, attributes: {x: false}, is: false}
    - {enabled: written, attributes: {x: 1234}, is: false}

- name: a variable over an operand or a variant keeps its type
  yaml: |
    flags:
      $segments: {big: [{seats: [5, 5.5]}]}
      f: {rules: [{when: {seats: 5, beta: false, country: DE, $customer_id: 1}, serve: true}]}
      g: {rules: [{when: {$segment: big}, serve: true}]}
      rows: {variants: {a: 1, b: 2}, default: a}
      d: {state: ENABLED, variants: {"true": true, "false": false}, targeting: {and: [true, {"===": [{var: x}, 5]}]}}
  process_env:
    OPERAND_FLAGS__F__RULES__0__WHEN__SEATS: "6"
    OPERAND_FLAGS__F__RULES__0__WHEN__BETA: "1"
    OPERAND_FLAGS__F__RULES__0__WHEN__COUNTRY: '["FR", "NL"]'
    OPERAND_FLAGS__F__RULES__0__WHEN__$CUSTOMER_ID: "1.10"
    OPERAND_FLAGS__$SEGMENTS__BIG__0__SEATS: "6,7"
    OPERAND_FLAGS_ROWS_VARIANTS_A: "9"
    OPERAND_FLAGS__D__TARGETING__AND__0: "no"
  load: {path: app-config.yaml, sources: [{kind: env, prefix: OPERAND_}]}
  expect:
    - {flags: }
    - {enabled: f, customer_id: "1.10", attributes: {seats: 6, beta: true, country: NL}, is: true}
    - {enabled: f, customer_id: "1.10", attributes: {seats: "6", beta: true, country: NL}, is: false}
    - {enabled: g, attributes: {seats: 7}, is: true}
    - {enabled: g, attributes: {seats: "7"}, is: false}
    - {flag_value: rows, is: 9}
    - {enabled: d, attributes: {x: 5}, is: false}

- name: flagd's operators read a variable's text as they need it, and a written string as flagd does
  yaml: |
    base: &base {state: ENABLED, variants: {"true": true, "false": false}}
    flags:
      same: {<<: *base, targeting: {"===": ["${N:-5}", {var: x}]}}
      written: {<<: *base, targeting: {"===": ["5", {var: x}]}}
      beta: {<<: *base, targeting: {"==": [{var: x}, "${BETA:-true}"]}}
      among: {<<: *base, targeting: {in: [{var: x}, "${LIST}"]}}
      has: {<<: *base, targeting: {contains_all: [{var: x}, ["${N:-5}", 6]]}}
      gate: {<<: *base, targeting: {if: ["${OPEN:-false}", false, {"!": "${OPEN:-false}"}]}}
      share: {<<: *base, targeting: {fractional: [["true", "${N:-5}"], ["false", 0]]}}
  env: {LIST: '["DE", "FR"]'}
  expect:
    - {flags: }
    - {enabled: same, attributes: {x: 5}, is: true}
    - {enabled: same, attributes: {x: "5"}, is: true}
    - {enabled: same, attributes: {x: 6}, is: false}
    - {enabled: written, attributes: {x: 5}, is: false}
    - {enabled: beta, attributes: {x: true}, is: true}
    - {enabled: beta, attributes: {x: false}, is: false}
    - {enabled: among, attributes: {x: FR}, is: true}
    - {enabled: among, attributes: {x: F}, is: false}
    - {enabled: has, attributes: {x: [6, 5]}, is: true}
    - {enabled: gate, is: true}
    - {enabled: share, customer_id: c, is: true}

- name: a split goes by no float that may have been rounded
  yaml: "flags: {f: {rules: [{by: company, split: {on: 100, off: 0}}]}}"
  expect:
    - {flags: }
    - {enabled: f, attributes: {company: 9007199254740991}, is: true}
    - {enabled: f, attributes: {company: "9007199254740993"}, is: true}
    - {enabled: f, attributes: {company: 1.0e+30}, is: false}

- name: a flat name sets any field that a flag does not have yet
  yaml: |
    acl: {allow: [a]}
    flags:
      f: {percentage: 100}
      g: {}
      h: {default: false}
      d: {state: ENABLED, variants: {a: 1, b: 2}}
  process_env:
    FIELDS_FLAGS_F_DENY: '["b"]'
    FIELDS_FLAGS__G_PERCENTAGE: "100"
    FIELDS_FLAGS_H_RULES: '[{"serve": true}]'
    FIELDS_FLAGS_D_DEFAULT_VARIANT: b
    FIELDS__ACL_DENY: x
  load: {path: app-config.yaml, sources: [{kind: env, prefix: FIELDS_}]}
  expect:
    - {flags: }
    - {answer: f, customer_id: b, like: {reason: deny_list}}
    - {enabled: g, customer_id: b, is: true}
    - {enabled: h, is: true}
    - {flag_value: d, is: 2}
    - {get: acl_deny, is: x}
