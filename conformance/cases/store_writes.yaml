- name: a mask is never stored over a secret
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: db, schema: {}, seed: {password: hunter2}, is: 1}
    - {store_set: db, value: {password: "[MASKED]"}, error: {reason: SCHEMA_INVALID, path: password}}
    - {store_set: db, value: {url: "pg://app:[MASKED]@other"}, error: {reason: SCHEMA_INVALID, path: url}}
    - {store_register: db, schema: {}, initial_value: ["[MASKED]"], error: SCHEMA_INVALID}
    - {store_get: db, is: {password: hunter2}}

- name: a duration is written as a section reads it
  yaml: ""
  expect:
    - {store_open: config}
    - store_register: api
      schema:
        properties:
          pydantic: {type: string, format: duration}
          optional: {anyOf: [{type: string, format: duration}, {type: "null"}]}
          zod: {type: number, format: duration, maximum: 60000}
      seed: {pydantic: 30s, optional: null, zod: 1m}
      is: 1
    - {store_get: api, is: {pydantic: 30s, optional: null, zod: 1m}}
    - {store_set: api, value: {pydantic: "30"}, error: {reason: SCHEMA_INVALID, path: pydantic, mentions: [1h30m]}}
    - {store_set: api, value: {pydantic: 30}, error: {reason: SCHEMA_INVALID, path: pydantic}}
    - {store_set: api, value: {optional: soon}, error: {reason: SCHEMA_INVALID, path: optional}}
    - {store_set: api, value: {pydantic: "${WAIT:soon}"}, error: {reason: SCHEMA_INVALID, path: pydantic}}
    - {store_set: api, value: {zod: 30}, error: {reason: SCHEMA_INVALID, path: zod}}
    - {store_set: api, value: {zod: 2m}, error: {reason: SCHEMA_INVALID, path: zod, mentions: [at most]}}
    - {store_set: api, value: {pydantic: "${WAIT}", optional: "${WAIT}s", zod: "${WAIT:5s}"}, is: 2}

- name: text that only looks like its format is refused
  yaml: ""
  expect:
    - {store_open: config}
    - store_register: job
      schema:
        properties:
          at: {type: string, format: date-time}
          daily: {type: string, format: time}
          host: {type: string, format: ipvanyaddress}
          key: {type: string, format: uuid4}
          net: {type: string, format: ipv4network}
          url: {type: string, format: uri}
      seed: {at: "2024-02-29 10:00", daily: "23:59:01.5+0100", host: "::1", net: 10.0.0.0/8, url: "http://a"}
      is: 1
    - store_set: job
      value: {at: "2023-02-29T10:00", daily: "25:00", host: localhost, key: none, net: 10.0.0.0/33, url: "https://"}
      error: {reason: SCHEMA_INVALID, path: "at,daily,host,key,net,url"}

- name: an entry of flags takes only flags that compile
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: flags, schema: {}, seed: {a: {percentge: 50}}, error: {reason: SCHEMA_INVALID, path: a.percentge}}
    - {store_register: flags, schema: {}, seed: {a: {percentage: 50}}, is: 1}
    - {store_set: flags, value: {a: {percentage: 33.333}}, error: {reason: SCHEMA_INVALID, path: a.percentage}}
    - {store_set: flags, value: {a: {percentage: "${SHARE:101}"}}, error: {reason: SCHEMA_INVALID, path: a.percentage}}
    - {store_set: flags, value: {a: {kiled: "${KILL}"}}, error: {reason: SCHEMA_INVALID, mentions: [a.kiled, killed]}}
    - {store_set: flags, value: {a: {killed: true}, b: {killed: "${KILL}", allow: ["${WHO}"]}}, is: 2}
    - {store_register: rollouts, schema: {}, metadata: {kind: flags}, seed: {a: true}, error: SCHEMA_INVALID}
    - {store_register: switches, schema: {}, seed: {a: true}, is: 1}
    - {store_register: flags, schema: {}, metadata: {kind: switches}, initial_value: {a: true}, is: 3}

- name: a store's file means the customer id that it spells
  yaml: ""
  files: {config/flags.yaml: "value: {a: {allow: [007, 8]}}\n"}
  expect:
    - {store_open: config}
    - {store_get: flags, is: {a: {allow: ["007", 8]}}}

- name: a rollback does not undo a kill
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: flags, schema: {}, seed: {f: {percentage: 5}}, is: 1}
    - {store_set: flags, value: {f: {percentage: 50, killed: true}}, is: 2}
    - {store_set: flags, value: {f: {percentage: 60, killed: true}}, is: 3}
    - {store_rollback: flags, revision: 1, error: {reason: CONFLICT, mentions: ["undo the kill of 'f'"]}}
    - {store_rollback: flags, revision: 2, is: 4}
    - {store_set: flags, value: {f: {percentage: 50}}, is: 5}
    - {store_rollback: flags, revision: 1, is: 6}

- name: nor in an entry that has flags among other settings, nor for a template that a reader may switch off
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: shop, schema: {}, seed: {size: 1, flags: {f: {percentage: 5}}}, is: 1}
    - {store_set: shop, value: {size: 2, flags: {f: {killed: "${K:true}"}}}, is: 2}
    - {store_set: shop, value: {size: 3, flags: {f: {killed: true}}}, is: 3}
    - {store_rollback: shop, revision: 1, error: {reason: CONFLICT, mentions: ["undo the kill of 'flags.f'"]}}
    - {store_rollback: shop, revision: 2, error: {reason: CONFLICT}}
    - {store_set: shop, value: {size: 3, flags: {f: {killed: true, reason: outage}}}, is: 4}
    - {store_rollback: shop, revision: 1, error: {reason: CONFLICT}}
