# `make conformance-flagd` compares the operators with flagd's own evaluator. These cases are about the rest.
- name: a flagd file loads unchanged
  files:
    flags.json: &file |
      {
        "$schema": "https://flagd.dev/schema/v0/flags.json",
        "metadata": {"team": "web"},
        "$evaluators": {"staff": {"ends_with": [{"var": "email"}, "@example.com"]}},
        "flags": {
          "color": {
            "state": "ENABLED", "variants": {"red": "#f00", "blue": "#00f"}, "defaultVariant": "red", "owner": "web",
            "targeting": {"if": [{"$ref": "staff"}, "blue", {"var": "wish"}]}
          },
          "fast": {"state": "ENABLED", "variants": {"true": true, "false": false}, "defaultVariant": "true"},
          "paused": {"state": "DISABLED", "variants": {"on": true, "off": false}, "defaultVariant": "on"},
          "open": {"state": "ENABLED", "variants": {"one": 1}, "defaultVariant": null}
        }
      }
  load: {paths: [flags.json]}
  expect:
    - {flags: }
    - {answer: color, attributes: {email: a@example.com}, is: {value: "#00f", variant: blue, reason: rule_match, rule: null}}
    - {answer: color, attributes: {email: 5}, like: {variant: red, reason: default}}
    - {answer: color, attributes: {wish: green}, is: {value: null, variant: null, reason: targeting_error, rule: null}}
    - {flag_value: color, attributes: {wish: green}, otherwise: grey, is: grey}
    - {evaluate: fast, like: {value: true, reason: static}}
    - {answer: paused, is: {value: null, variant: null, reason: disabled, rule: null}}
    - {enabled: paused, is: false}
    - {enabled: paused, otherwise: true, is: true}
    - {answer: open, like: {value: null, reason: default}}
    - {flag_value: open, otherwise: 7, is: 7}

- name: a kill turns a boolean flag off and gives any other its default, also from rejected content
  files: {flags.json: *file}
  load: {paths: [flags.json], watch: false}
  expect:
    - {flags: }
    - {kill: paused}
    - {enabled: paused, otherwise: true, is: false}
    - write: flags.json
      text: '{"flags": {"fast": {"killed": true, "state": "?"}, "color": {"killed": true}}}'
    - {reload: , error: reload_rejected}
    - {answer: fast, is: {value: false, variant: "false", reason: kill_switch, rule: null}}
    - {answer: color, attributes: {email: a@example.com}, like: {variant: red, reason: kill_switch}}

- name: a list of flags is read as a map, so layers and kills find each by its key
  files:
    flags.json: '{"flags": [{"key": "a", "state": "ENABLED", "variants": {"on": true}, "defaultVariant": "on"}]}'
    over.yaml: "flags: {a: {killed: true}}"
  load: {paths: [flags.json, over.yaml]}
  expect:
    - {flags: }
    - {evaluate: a, like: {value: false, reason: kill_switch}}

- name: a kill in a list of flags gets through beside an item that is no flag
  files:
    flags.json: '{"flags": [{"key": "a", "state": "ENABLED", "variants": {"on": true}, "defaultVariant": "on"}]}'
  load: {paths: [flags.json], watch: false}
  expect:
    - {flags: }
    - {write: flags.json, text: '{"flags": [{"state": "ENABLED"}, {"key": "a", "killed": true}]}'}
    - {reload: , error: reload_rejected}
    - {evaluate: a, like: {value: false, reason: kill_switch}}

- name: a higher layer's rule replaces the lower one whole
  files:
    flags.json: *file
    rule.yaml: "flags: {color: {targeting: {var: pick}}}"
  load: {paths: [flags.json, rule.yaml]}
  expect:
    - {flags: }
    - {get: flags.color.targeting, is: {var: pick}}
    - {flag_value: color, attributes: {pick: blue}, is: "#00f"}
    - {set: flags.color.targeting, value: {cat: [blue]}, error: {reason: reload_rejected, path: flags.color.targeting}}

- name: a higher layer's evaluator replaces the lower one whole, and an empty rule ends the targeting
  files:
    flags.json: *file
    evaluator.yaml: "$evaluators: {staff: {'==': [{var: role}, staff]}}"
    none.yaml: ""
  load: {paths: [flags.json, evaluator.yaml, none.yaml], watch: false}
  expect:
    - {flags: }
    - {flag_value: color, attributes: {role: staff}, is: "#00f"}
    - {write: evaluator.yaml, text: "$evaluators: {staff: {'!': {var: role}}}"}
    - {reload: }
    - {flag_value: color, attributes: {role: staff}, is: "#f00"}
    - {write: none.yaml, text: "flags: {color: {targeting: {}}}"}
    - {reload: }
    - {answer: color, like: {variant: red, reason: static}}

- name: a variable changes one operand of a rule
  files: {flags.json: *file}
  process_env: {FLAGDCASE_FLAGS__COLOR__TARGETING__IF__1: red}
  load: {paths: [flags.json], sources: [{kind: env, prefix: FLAGDCASE_}]}
  expect:
    - {get: flags.color.targeting, is: {if: [{$ref: staff}, red, {var: wish}]}}

- name: a rule that computes its variables' names gets every attribute
  yaml: |
    flags:
      f: {state: ENABLED, variants: {a: 1, b: 2}, defaultVariant: a, targeting: {var: {cat: [by_, {var: kind}]}}}
  expect:
    - {flags: }
    - {flag_value: f, attributes: {kind: plan, by_plan: b}, is: 2}

- name: the rules in a loop's written list are evaluated
  yaml: |
    flags:
      f:
        state: ENABLED
        variants: {"true": true, "false": false}
        targeting: {some: [[{var: home}, {var: work}], {"==": [{var: ""}, DE]}]}
  expect:
    - {flags: }
    - {enabled: f, attributes: {work: DE}, is: true}

- name: an inner loop takes an outer attribute that is no list for an empty one, as flagd does
  yaml: |
    flags:
      f:
        state: ENABLED
        variants: {"true": true, "false": false}
        targeting: {all: [[1], {"!": {filter: [{var: tags}, true]}}]}
  expect:
    - {flags: }
    - {enabled: f, attributes: {tags: {a: 1}}, is: true}

- name: the older hashing can be chosen for a file or a flag
  yaml: |
    metadata: {fractionalHashing: text}
    flags:
      older: &flag
        state: ENABLED
        variants: {a: a, b: b, c: c, d: d}
        targeting: {fractional: [[a, 25], [b, 25], [c, 25], [d, 25]]}
      by_mail: {<<: *flag, targeting: {fractional: [{var: email}, [a, 25], [b, 25], [c, 25], [d, 25]]}}
      newer: {<<: *flag, metadata: {fractionalHashing: cbor}}
  expect:
    - {flags: }
    # These are the answers of flagd's Node evaluator 4.0.1.
    - {flag_value: older, customer_id: c-1, is: b}
    - {flag_value: older, customer_id: c-2, is: c}
    - {flag_value: older, customer_id: c-3, is: c}
    - {flag_value: older, customer_id: c-4, is: a}
    - {flag_value: by_mail, attributes: {email: ann@example.com}, is: d}
    - {flag_value: by_mail, attributes: {email: bo@example.com}, is: a}

- name: a rule that would run without bound gives the caller's default
  files:
    app-config.yaml:
      - "flags:\n  f:\n    state: ENABLED\n    variants: {a: 1}\n    targeting:\n      reduce:\n        - ["
      - {repeat: "<i>, ", times: 100}
      - "]\n        - {cat: [{var: accumulator}, {var: accumulator}]}\n        - a\n"
  expect:
    - {flags: }
    - {answer: f, like: {reason: targeting_error}}

- name: each mistake is refused at its place
  yaml: |
    state: {f: {state: "ON", variants: {a: 1}}}
    variant: {f: {state: ENABLED, variants: {a: 1}, defaultVariant: b}}
    kill: {f: {state: ENABLED, variants: {a: 1}, kiled: true}}
    own: {f: {state: ENABLED, variants: {a: 1}, rules: []}}
    operator: {f: {state: ENABLED, variants: {a: 1}, targeting: {if: [{start_with: [a, b]}, a]}}}
    count: {f: {state: ENABLED, variants: {a: 1}, targeting: {in: [a]}}}
    two: {f: {state: ENABLED, variants: {a: 1}, targeting: {var: a, cat: [b]}}}
    weight: {f: {state: ENABLED, variants: {a: 1}, targeting: {fractional: [[a, 0.5]]}}}
    reference: {f: {state: ENABLED, variants: {a: 1}, targeting: {$ref: staff}}}
    hashing: {f: {state: ENABLED, variants: {a: 1}, metadata: {fractionalHashing: old}}}
    circle: {$evaluators: {a: {$ref: a}}}
  expect:
    - {flags: state, error: {reason: validation_failed, path: "state.f.state", line: 1, mentions: ["ENABLED or DISABLED"]}}
    - {flags: variant, error: {reason: validation_failed, path: "variant.f.defaultVariant", line: 2, mentions: ["no such variant"]}}
    - {flags: kill, error: {reason: validation_failed, path: "kill.f.kiled", line: 3, mentions: ["'killed'"]}}
    - {flags: own, error: {reason: validation_failed, path: "own.f.rules", line: 4, mentions: ["'targeting'"]}}
    - {flags: operator, error: {reason: validation_failed, path: "operator.f.targeting.if[0].start_with", line: 5, mentions: ["'starts_with'"]}}
    - {flags: count, error: {reason: validation_failed, path: "count.f.targeting.in", line: 6, mentions: ["2 operands"]}}
    - {flags: two, error: {reason: validation_failed, path: "two.f.targeting", line: 7, mentions: ["one operator"]}}
    - {flags: weight, error: {reason: validation_failed, path: "weight.f.targeting.fractional[0][1]", line: 8, mentions: ["whole weight"]}}
    - {flags: reference, error: {reason: validation_failed, path: "reference.f.targeting.$ref", line: 9, mentions: ["no such evaluator"]}}
    - {flags: hashing, error: {reason: validation_failed, path: "hashing.f.metadata.fractionalHashing", line: 10, mentions: ["cbor or text"]}}
    - {flags: circle, error: {reason: validation_failed, path: "circle.$evaluators.a.$ref", line: 11, mentions: ["refers to itself"]}}
