# Staged rollouts. The store `store` is the one instance, and `operator` is none.

- name: a rollout is paused, resumed, aborted and promoted
  yaml: ""
  expect:
    - {store_open: config, author: ada, instance_name: web}
    - {store_open: config, store: operator, author: bob, report: false}
    - {store_register: http, schema: {}, seed: {port: 80}, is: 1}
    - {store_rollout: http, is: null}
    - {store_start_rollout: http, value: {port: 81}, percents: [100], error: {reason: CONFLICT, path: "", mentions: [no instance]}}
    - {store_subscribe: s, id: http}
    - {store_instances: http, like: [{revision: 1}], eventually: true}
    - {store_start_rollout: http, value: {port: 81}, percents: [50, 10], error: {reason: SCHEMA_INVALID, path: "", mentions: [must rise]}}
    - {store_start_rollout: http, value: {port: 81}, percents: [10], if_revision: 7, error: {reason: CONFLICT, path: ""}}
    - {store_start_rollout: http, value: {port: 81}, percents: [10, 100], bake: 3600, if_revision: 1, is: 2}
    - store_rollout: http
      is: {began: 2, by: ada, state: running, stages: [10%, 100%], stage: 0, bake_seconds: 3600, step: started,
        cause: stage 1 of 2 (10%) reaches 1 of 1}
    - {store_get: http, is: {port: 81}}
    - {store_get: http, raw: true, is: {port: 80}}
    - {store_get: http, store: operator, is: {port: 80}}
    - {store_set: http, value: {port: 82}, error: {reason: CONFLICT, path: "", mentions: [abort it first]}}
    - {store_pause_rollout: http, store: operator, is: 3}
    - {store_pause_rollout: http, store: operator, is: 3}
    - {store_resume_rollout: http, store: operator, is: 4}
    - {store_abort_rollout: http, store: operator, is: 5}
    - {store_events: s, like: [{revision: 2, new_value: {port: 81}}, {revision: 5, old_value: {port: 81}, new_value: {port: 80}}]}
    - {store_abort_rollout: http, error: {reason: CONFLICT, path: "", mentions: [no rollout]}}
    - {store_start_rollout: http, value: {port: 82}, percents: [100], is: 6}
    - {store_promote_rollout: http, is: 7}
    - {store_events: s, like: [{revision: 6, new_value: {port: 82}}]}
    - {store_get: http, store: operator, is: {port: 82}}
    - store_history: http
      like:
        - {action: register}
        - {by: ada, value: {port: 80}, rollout: {step: started}}
        - {by: bob, rollout: {step: paused, state: paused}}
        - {rollout: {step: resumed, state: running}}
        - {rollout: {step: aborted, cause: bob aborted it at stage 1 of 2 (10%)}}
        - {rollout: {step: started, began: 6, bake_seconds: 60}}
        - {value: {port: 82}, rollout: {step: promoted}}

- name: a value that a section rejects is rolled back, and a good one goes first to a label
  yaml: ""
  before:
    - {store_open: config, instance_name: web, labels: {ring: "0"}}
    - {store_register: db, schema: {}, seed: {host: h, port: 1}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [db]}]}
  expect:
    - {on_section_change: db, name: s, schema: server}
    - {store_instances: db, like: [{revision: 1}], eventually: true}
    - {store_start_rollout: db, value: {host: h, port: many}, percents: [100], bake: 0.001, is: 2}
    - {warnings: , mention: [["'db'", last good value, port]]}
    - {store_rollout: db, like: {state: rolled_back, step: rolled_back}, eventually: true}
    - {status: , like: [{healthy: true}], eventually: true}
    - {store_start_rollout: db, value: {host: h, port: 2}, first_to: ring=0, bake: 0.001, is: 4}
    - {store_rollout: db, like: {state: promoted, stages: [ring=0]}, eventually: true}
    - {events: s, like: [{new: {port: 2}}]}
    - {store_get: db, raw: true, is: {host: h, port: 2}}

- name: a flag that only the new value has is killed whole, less the rules that the old side cannot have
  yaml: ""
  expect:
    - {store_open: config, instance_name: web}
    - {store_register: flags, schema: {properties: {theme: {required: [description]}}}, seed: {old: {default: true}}, is: 1}
    - {store_subscribe: s, id: flags}
    - {store_instances: flags, like: [{revision: 1}], eventually: true}
    - store_start_rollout: flags
      value:
        $segments: &segments {staff: [{team: ours}]}
        old: {default: true}
        theme: {description: Colours, variants: &variants {a: red, b: blue}, default: a}
        beta: {description: Beta, rules: &rules [{when: {$segment: staff}, serve: true}]}
      percents: [100]
      bake: 3600
      is: 2
    - store_set: flags
      value:
        $segments: *segments
        old: {default: true}
        theme: &theme {description: Colours, variants: *variants, default: a, killed: true}
        beta: {description: Beta, rules: *rules}
      is: 3
    - store_set: flags
      value: {$segments: *segments, old: {default: true}, theme: *theme, beta: {description: Beta, rules: *rules, killed: true}}
      is: 4
    - {store_rollout: flags, like: {state: running, step: killed}}
    - {store_get: flags, raw: true, is: {old: {default: true}, theme: *theme, beta: {description: Beta, killed: true}}}
    - {store_events: s, like: [{revision: 2}, {revision: 3}, {revision: 4}]}
