- name: secret-looking keys
  yaml: |
    exact: {api_key: &s hunter2hunter2, apikey: *s, password: *s, passwd: *s, pw: *s, token: *s, secret: *s, credentials: *s, authorization: *s}
    suffix: {a_key: *s, a_secret: *s, a_token: *s, a_password: *s, a_passphrase: *s, a_credentials: *s, a_credential: *s, a_auth: *s}
    prefix: {api_key_2: *s, api_token_2: *s, secrets: *s, password2: *s, private_key_pem: *s, access_token_2: *s, bearer_value: *s}
    spelling: {clientSecret: *s, client-secret: *s, CLIENT_SECRET: *s, APIKey: *s, X-Api-Key: *s, Authorization: *s}
  hidden: [hunter2hunter2]
  expect:
    - snapshot:
      is:
        exact: {api_key: &m "[MASKED]", apikey: *m, password: *m, passwd: *m, pw: *m, token: *m, secret: *m, credentials: *m, authorization: *m}
        suffix: {a_key: *m, a_secret: *m, a_token: *m, a_password: *m, a_passphrase: *m, a_credentials: *m, a_credential: *m, a_auth: *m}
        prefix: {api_key_2: *m, api_token_2: *m, secrets: *m, password2: *m, private_key_pem: *m, access_token_2: *m, bearer_value: *m}
        spelling: {clientSecret: *m, client-secret: *m, CLIENT_SECRET: *m, APIKey: *m, X-Api-Key: *m, Authorization: *m}
    - {get_string: exact.password, is: hunter2hunter2}

- name: other keys are shown
  yaml: "key: a\nmonkey: b\nauth: c\nauthor: d\nmax_tokens: 5\nkeyboard: e\nbig: 9007199254740993\n"
  expect:
    - {snapshot: , in_order: {key: a, monkey: b, auth: c, author: d, max_tokens: 5, keyboard: e, big: 9007199254740993}}

- name: every leaf under a secret key, but for null, the empty string and a boolean
  yaml: "secrets:\n  list: [hunter2hunter2, 99887766, 0.25, false]\n  map: {deep: [{k: hunter2hunter2}]}\n  nothing: null\n  empty: ''\n  none: []\n"
  hidden: [hunter2hunter2, "99887766"]
  expect:
    - snapshot:
      is: {secrets: {list: ["[MASKED]", "[MASKED]", "[MASKED]", false], map: {deep: [{k: "[MASKED]"}]}, nothing: null, empty: "", none: []}}
    - {explain: "secrets.map.deep[0]", like: {value: {k: "[MASKED]"}}}
    - {explain: "", like: {value: {secrets: {map: {deep: [{k: "[MASKED]"}]}}}}}

- name: just the password of a URL
  yaml: |
    no_user: redis://:hunter2hunter2@cache:6379/0
    at_sign: amqp://app:hunter2@hunter2@broker/v
    several: "a://u:hunter2a@h1,b://u:hunter2b@h2"
    in_text: connect to https://u:hunter2c@h/ first
    none: https://user@host:8080/a:b
  hidden: [hunter2]
  expect:
    - snapshot:
      is:
        no_user: "redis://:[MASKED]@cache:6379/0"
        at_sign: "amqp://app:[MASKED]@broker/v"
        several: "a://u:[MASKED]@h1,b://u:[MASKED]@h2"
        in_text: "connect to https://u:[MASKED]@h/ first"
        none: "https://user@host:8080/a:b"

- name: secret-looking names in queries and connection strings
  yaml: |
    query: https://h/p?page=2&apiKey=hunter2a&sort=up
    libpq: host=db password=hunter2b sslmode=require
    quoted: host=db password='hunter2c hunter2d' sslmode=require
    ado: Server=db;Password=hunter2e;Database=app
  hidden: [hunter2]
  expect:
    - snapshot:
      like:
        query: "https://h/p?page=2&apiKey=[MASKED]&sort=up"
        libpq: "host=db password=[MASKED] sslmode=require"
        ado: "Server=db;Password=[MASKED];Database=app"

- name: explain masks every layer
  files:
    app-config.yaml: "password: hunter2-old\nurl: db://u:hunter2-url@h\n"
    app-config.local.yaml: "password: ${PASSWORD}\nurl: none\n"
  env: {PASSWORD: hunter2-new}
  hidden: [hunter2]
  expect:
    - {explain: password, like: {value: "[MASKED]", variables: [PASSWORD], overridden: [{value: "[MASKED]"}]}}
    - {explain: url, like: {overridden: [{value: "db://u:[MASKED]@h"}]}}

- name: getter errors quote no value
  yaml: "password: hunter2hunter2\ntoken: 99887766\n"
  hidden: [hunter2hunter2, "99887766"]
  expect:
    - {get_int: password, error: type_mismatch}
    - {get_duration: password, error: type_mismatch}
    - {get: password.below, error: type_mismatch}
    - {get_string: token, error: type_mismatch}
    - {get_section: password, schema: server, error: validation_failed}

- name: printed sources show neither their tree nor their variables
  yaml: "password: ${PASSWORD}\n"
  hidden: [hunter2]
  load: {sources: [{kind: yaml, path: app-config.yaml, env: {PASSWORD: hunter2-used, UNUSED: hunter2-unused}}]}
  expect:
    - {get_string: password, is: hunter2-used}

- name: a printed in-memory source shows no secret
  hidden: [hunter2]
  load: {sources: [{kind: memory, id: m, tree: {db: {password: hunter2-a, url: "db://u:hunter2-b@h"}}}]}
  expect:
    - {get_string: db.password, is: hunter2-a}

- name: a syntax error quotes no source line
  yaml: "password: \"hunter2hunter2\" trailing\n"
  hidden: [hunter2hunter2]
  load_error: {reason: parse_error, line: 1}

- name: a password that reads as an alias is not quoted
  yaml: "password: *hunter2hunter2\n"
  hidden: [hunter2hunter2]
  load_error: {reason: parse_error, line: 1}

- name: a password that reads as a tag is not quoted
  yaml: "password: !hunter2hunter2\n"
  hidden: [hunter2hunter2]
  load_error: {reason: parse_error, line: 1}

- name: a password that reads as a malformed reference is not quoted
  yaml: "password: a${hunter2.hunter2\n"
  hidden: [hunter2]
  load_error: {reason: parse_error, path: password}

- name: a default in another dialect is not quoted
  yaml: "password: ${PASSWORD:hunter2hunter2}\n"
  hidden: [hunter2hunter2]
  load_error: {reason: parse_error, path: password}

- name: a secret reference's default is not quoted
  yaml: "a: ${secret:env:A#field:-hunter2hunter2}\n"
  load: {eager_secrets: true}
  hidden: [hunter2hunter2]
  load_error: {reason: secret_unresolved, path: a}

- name: the failure of one's own source is masked, in its causes too
  load: {sources: [{kind: custom, id: mine, interpolate: false, tree: {}, fail: "cannot reach db://u:hunter2hunter2@h"}]}
  hidden: [hunter2hunter2]
  load_error: {reason: source_unavailable, mentions: ["db://u:[MASKED]@h"]}

- name: names with their words run together are masked
  yaml: "clientsecret: a\naccesstoken: b\ndbpassword: c\ntokenizer: d\n"
  expect:
    - {snapshot: , is: {clientsecret: "[MASKED]", accesstoken: "[MASKED]", dbpassword: "[MASKED]", tokenizer: d}}

- name: what a variable or the overlay puts in place of a secret reference stays masked
  yaml: "a: ${secret:env:S}\nb: ${secret:env:S}\n"
  process_env: {S: first, APP_A: second}
  load: {sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: APP_}]}
  expect:
    - {set: b, value: third}
    - {get: "", is: {a: second, b: third}}
    - {snapshot: , is: {a: "[MASKED]", b: "[MASKED]"}}

- name: short and run-together names, and a key that its section explains
  yaml: |
    db: {pass: &s hunter2, pwd: *s, passphrase: *s, db_pass: *s, db_passwd: *s, credential: *s, accountkey: *s, accesskeysecret: *s}
    jwt: {key: *s, issuer: me}
  hidden: [hunter2]
  expect:
    - {snapshot: , like: {jwt: {key: "[MASKED]", issuer: me}}}
    - {explain: jwt.key, like: {value: "[MASKED]"}}

- name: secrets that their own form gives away
  yaml: |
    repo: https://hunter2@git.test/a
    notify: https://hooks.slack.com/services/T0/B0/hunter2
    identity: "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----\n"
    headers: ["Accept: text/plain", "Authorization: Bearer hunter2"]
  hidden: [hunter2]
  expect:
    - snapshot:
      is:
        repo: https://[MASKED]@git.test/a
        notify: https://hooks.slack.com/[MASKED]
        identity: "[MASKED]"
        headers: ["Accept: text/plain", "Authorization: [MASKED]"]

- name: a value that its neighbour names, in every layer
  files:
    app-config.yaml: "args: [--password, hunter2-a, --port, '1']\nenv: [{name: DB_PASSWORD, value: hunter2-b}]\n"
    app-config.local.yaml: "env: [{name: LEVEL, value: info}, {name: API_TOKEN, value: hunter2-c}]\n"
  hidden: [hunter2]
  expect:
    - snapshot:
      is:
        args: [--password, "[MASKED]", --port, "1"]
        env: [{name: LEVEL, value: info}, {name: API_TOKEN, value: "[MASKED]"}]
    - {explain: "args[1]", like: {value: "[MASKED]"}}
    - {explain: "env[0].value", like: {value: info, overridden: [{value: "[MASKED]"}]}}
    - {explain: "env[1].value", like: {value: "[MASKED]"}}

- name: a value made from a variable with a secret's name
  yaml: |
    header: Splunk ${SPLUNK_ACCESS_TOKEN}
    url: db://app:${DB_PASSWORD}@h
    both: db://app:${DB_PASSWORD}@h/${SPLUNK_ACCESS_TOKEN}
    minutes: ${ACCESS_TOKEN_EXPIRE_MINUTES}
    data: ${PWD}/data
  env: {SPLUNK_ACCESS_TOKEN: hunter2-a, DB_PASSWORD: hunter2-b, ACCESS_TOKEN_EXPIRE_MINUTES: "30", PWD: /srv}
  hidden: [hunter2]
  expect:
    - snapshot:
      is: {header: "[MASKED]", url: "db://app:[MASKED]@h", both: "[MASKED]", minutes: "30", data: /srv/data}
    - {explain: header, like: {value: "[MASKED]", variables: [SPLUNK_ACCESS_TOKEN]}}

- name: switches, amounts and flags are shown whatever their names
  yaml: |
    require_auth: true
    ACCESS_TOKEN_EXPIRE_MINUTES: 30
    password_min_length: 8
    flags: {password_reset: {percentage: 25, allow: [c1], description: By mail}, new_api_key: {allow: [c2]}}
  expect:
    - snapshot:
      is:
        require_auth: true
        ACCESS_TOKEN_EXPIRE_MINUTES: 30
        password_min_length: 8
        flags: {password_reset: {percentage: 25, allow: [c1], description: By mail}, new_api_key: {allow: [c2]}}
    - {explain: flags.password_reset.description, like: {value: By mail}}
