- name: by name or by path, in any spelling and at any depth
  yaml: |
    licenceCode: hunter2-a
    shop: {partners: {acme: {code: hunter2-b, city: Oslo}}, code: shown}
    people: [{tax-id: hunter2-c}]
    card: {number: hunter2-d, is_default: true, expires_in: 3}
    url: https://h/?licence_code=hunter2-e&page=2
    env: [{name: LICENCE_CODE, value: hunter2-f}]
    header: Licence ${LICENCE_CODE}
  env: {LICENCE_CODE: hunter2-g}
  load: {masked_keys: [licence_code, partners.*.code, people.tax_id, card]}
  hidden: [hunter2]
  expect:
    - snapshot:
      is:
        licenceCode: &m "[MASKED]"
        shop: {partners: {acme: {code: *m, city: Oslo}}, code: shown}
        people: [{tax-id: *m}]
        card: {number: *m, is_default: *m, expires_in: *m}
        url: https://h/?licence_code=[MASKED]&page=2
        env: [{name: LICENCE_CODE, value: *m}]
        header: *m
    - {snapshot: , scope: [shop.partners.acme], is: {code: *m, city: Oslo}}
    - {explain: shop.partners.acme.code, like: {value: *m}}
    - {get_string: licenceCode, is: hunter2-a}

- name: in pending values and errors
  yaml: "door: hunter2-a\nlock: hunter2-b\ndigits: 0777123\n"
  load: {masked_keys: [door, lock, digits], frozen: [lock], watch: false}
  hidden: [hunter2, "777123"]
  expect:
    - {write: app-config.yaml, text: "door: hunter2-c\nlock: hunter2-d\ndigits: 0777123\n"}
    - {reload: }
    - {warnings: , mention: [[lock]]}
    - {explain: lock, like: {value: "[MASKED]", pending: {value: "[MASKED]"}}}
    - {explain: door, like: {value: "[MASKED]"}}
    - {get_int: digits, error: type_mismatch}

- name: a key that could match nothing is refused
  yaml: "a: 1\n"
  load: {masked_keys: ["users[0].pin"]}
  load_error: {reason: validation_failed, mentions: ["users[0].pin"]}

- name: a store's schema says what is secret and what is not
  yaml: ""
  process_env: {API_TOKEN: hunter2-t}
  before:
    - {store_open: config, masked_keys: [door]}
    - store_register: mail
      schema:
        $defs: {hidden: {type: string, format: password}}
        properties:
          login: {writeOnly: true}
          codes: {items: {anyOf: [{$ref: "#/$defs/hidden"}, {type: "null"}]}}
          credentials:
            oneOf:
              - {properties: {via: {const: file}}}
              - {properties: {via: {const: inline}, level: {enum: [low, high]}}}
          password: {anyOf: [{const: hunter}, {type: string}]}
      seed:
        login: hunter2-a
        codes: [hunter2-b, null]
        credentials: {via: inline, level: low, text: hunter2-c}
        password: hunter
        door: hunter2-d
        header: Splunk ${API_TOKEN:-hunter2-e}
        password_min_length: ${MIN:-8}
      is: 1
    - {store_register: code, schema: {format: password}, seed: hunter2-f, is: 1}
    - {store_register: flags, schema: {}, seed: {password_reset: {percentage: 5, description: By mail}}, is: 1}
  load: {masked_keys: [door], sources: [{kind: store, store: store, ids: [mail, code]}]}
  expect:
    - store_history: mail
      like:
        - value:
            login: &m "[MASKED]"
            codes: [*m, null]
            credentials: {via: inline, level: low, text: *m}
            password: *m
            door: *m
            header: *m
            password_min_length: ${MIN:-8}
    - {store_history: flags, like: [{value: {password_reset: {percentage: 5, description: By mail}}}]}
    - snapshot:
      is:
        code: *m
        mail:
          login: *m
          codes: [*m, null]
          credentials: {via: inline, level: low, text: *m}
          password: *m
          door: *m
          header: *m
          password_min_length: "8"
    - {store_delete: code, is: 2}
    - {store_history: code, like: [{value: *m}, {value: null}]}

- name: a store's masked keys count in its layer
  before:
    - {store_open: config, masked_keys: [code]}
    - {store_register: door, schema: {}, seed: {code: canary, floor: 2}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [door]}]}
  hidden: [canary]
  expect:
    - {snapshot: , is: {door: {code: "[MASKED]", floor: 2}}}
    - {get: door.code, is: canary}
