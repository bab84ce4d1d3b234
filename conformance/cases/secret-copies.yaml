# A declared secret is masked wherever else its variable, its anchor or its reference puts it.

- name: a variable that sets a secret field through the prefix
  yaml: "url: x/${APP_LIC}\nhost: ${HOST}\n"
  env: {APP_LIC: canary, HOST: h}
  load: &load
    env_prefix: APP_
    schema: &schema |
      {"type": "object", "additionalProperties": true, "properties": {
        "lic": {"type": "string", "writeOnly": true}, "url": {"type": "string"},
        "db": {"type": "object", "properties": {"lic": {"type": "string", "writeOnly": true}, "host": {"type": "string"}}}}}
  hidden: [canary]
  expect:
    - {snapshot: , is: {url: "[MASKED]", host: h, lic: "[MASKED]"}}
    - {explain: url, like: {value: "[MASKED]"}}
    - {get: url, is: x/canary}

- name: a variable of any name, and a line of a .env file that refers to it
  files: {.env: "A=canary\nAPP_URL=x/${A}\n", app-config.yaml: "lic: ${A}\nother: y/${A}\n"}
  load: {env_prefix: APP_, schema: *schema, env_file: [.env]}
  hidden: [canary]
  expect:
    - {snapshot: , is: {lic: "[MASKED]", other: "[MASKED]", url: "[MASKED]"}}

- name: an anchor and its aliases, whichever is the secret field
  yaml: "lic: &a canary\nurl: *a\nbase: &b {lic: canary2, host: h}\ndb: *b\n"
  load: *load
  hidden: [canary]
  expect:
    - snapshot:
      is: {lic: "[MASKED]", url: "[MASKED]", base: {lic: "[MASKED]", host: h}, db: {lic: "[MASKED]", host: h}}
    - {explain: url, like: {value: "[MASKED]"}}

- name: the key that a secret refers to, with what that refers to and what is built from it
  yaml: "lic: ${ref:url}\nurl: ${ref:first}\nfirst: canary\nbuilt: x/${ref:first}\n"
  load: *load
  hidden: [canary]
  expect:
    - {snapshot: , is: &all {lic: "[MASKED]", url: "[MASKED]", first: "[MASKED]", built: "[MASKED]"}}
    - {set: first, value: canary2}
    - {snapshot: , is: *all}
    - {explain: first, like: {value: "[MASKED]", overridden: [{value: "[MASKED]"}]}}

- name: a map that is referred to
  yaml: "db: ${ref:base}\nbase: {lic: canary, host: h}\n"
  load: *load
  hidden: [canary]
  expect:
    - {snapshot: , is: {db: {lic: "[MASKED]", host: h}, base: {lic: "[MASKED]", host: h}}}

- name: the host of a secret address shows, and so does the rest of a variable's map
  yaml: "lic: pg://app:${ref:word}@${ref:host}/shop\nword: canary\nhost: h\n"
  env: {APP_DB: '{"lic": "canary2", "host": "d"}'}
  load: *load
  hidden: [canary]
  expect:
    - {snapshot: , is: {lic: "[MASKED]", word: "[MASKED]", host: h, db: {lic: "[MASKED]", host: d}}}

- name: a key of masked_keys counts too
  yaml: "lic: pg://app:${A}@${HOST}/shop\nword: ${A}\nhost: ${HOST}\n"
  env: {A: canary, HOST: h}
  load: {masked_keys: [lic]}
  hidden: [canary]
  expect:
    - {snapshot: , is: {lic: "[MASKED]", word: "[MASKED]", host: h}}

- name: a cycle through a secret is still an error
  yaml: "lic: ${ref:a.x}\na: ${ref:a.y}\nb: ${ref:b}\n"
  load: *load
  load_error: {reason: validation_failed, mentions: [cycle]}

- name: an alias of a secret that only its name gives away
  yaml: |
    password: &a canary
    copy: *a
    first: &b canary2
    db: {api_key: *b, host: &h h}
    host: *h
    secrets: &c {one: canary3}
    merged: {<<: *c, two: open}
    token: &d ${VALUE}
    list: [*d]
  env: {VALUE: canary4, APP_PASSWORD: canary5}
  load: {env_prefix: APP_}
  hidden: [canary]
  expect:
    - snapshot:
      like: {copy: "[MASKED]", first: "[MASKED]", host: h, merged: {one: "[MASKED]", two: open}, list: ["[MASKED]"]}
    - {explain: copy, like: {value: "[MASKED]"}}
    - {get: copy, is: canary}

- name: a star stands for a key with dots, in masked_keys and in a schema's map
  yaml: "sites: {example.com: {code: canary, host: h}}\nusers: {ada@example.com: {lic: canary2, host: h}}\n"
  load:
    masked_keys: [sites.*.code]
    schema: |
      {"type": "object", "additionalProperties": true, "properties": {"users": {"type": "object", "additionalProperties":
        {"type": "object", "properties": {"lic": {"type": "string", "writeOnly": true}, "host": {"type": "string"}}}}}}
  hidden: [canary]
  expect:
    - snapshot:
      is: {sites: {example.com: {code: "[MASKED]", host: h}}, users: {ada@example.com: {lic: "[MASKED]", host: h}}}

- name: a line of a .env file that is built from a password
  files:
    .env: |
      DB_PASSWORD=canary
      HOST=h
      APP_LINK=x/${DB_PASSWORD}
      APP_URL=pg://app:${DB_PASSWORD}@${HOST}/shop
      APP_STRAY=pg://${DB_PASSWORD}:x@h/shop
      APP_OPEN=x/${HOST}
      FURTHER=${APP_LINK}/y
  yaml: "link: ''\nurl: ''\nstray: ''\nopen: ''\nfurther: ${FURTHER}\n"
  load: {env_prefix: APP_, env_file: [.env]}
  hidden: [canary]
  expect:
    - snapshot:
      is: {link: "[MASKED]", url: "pg://app:[MASKED]@h/shop", stray: "[MASKED]", open: x/h, further: "[MASKED]"}
    - {get: link, is: x/canary}

- name: a variable that is read as a secret is one everywhere
  yaml: "lic: ${secret:env:L}\nurl: x/${L}\nhost: ${HOST}\n"
  env: {L: canary, HOST: h}
  hidden: [canary]
  expect:
    - {snapshot: , is: {lic: "[MASKED]", url: "[MASKED]", host: h}}

- name: what a higher file writes in place of a secret reference
  files:
    app-config.yaml: "lic: ${secret:env:L}\ncode: ${secret:env:L}\n"
    app-config.local.yaml: "lic: canary\nurl: x/${ref:lic}\ncode: ${ref:own}\nown: canary3\n"
  hidden: [canary]
  expect:
    - {snapshot: , is: {lic: "[MASKED]", url: "[MASKED]", code: "[MASKED]", own: "[MASKED]"}}
    - {get: "", is: {lic: canary, url: x/canary, code: canary3, own: canary3}}
    - {set: lic, value: canary2}
    - {explain: lic, like: {overridden: [{value: "[MASKED]"}, {value: "[MASKED]"}]}}

- name: a map, a list, an anchor or a variable in place of a secret reference
  files:
    app-config.yaml: "{a: '${secret:env:L}', b: '${secret:env:L}', c: '${secret:env:L}', d: '${secret:env:L}'}"
    app-config.local.yaml: |
      a: {user: canary}
      b: [canary2]
      c: &c canary3
      d: ${V}
      alias: *c
      url: x/${V}
  env: {V: canary4}
  hidden: [canary]
  expect:
    - snapshot:
      is: {a: {user: "[MASKED]"}, b: ["[MASKED]"], c: "[MASKED]", d: "[MASKED]", alias: "[MASKED]", url: "[MASKED]"}
    - {get: a.user, is: canary}

- name: a key with a secret's name is followed to the key that is its whole value
  yaml: |
    password: ${ref:code}
    code: ${ref:first}
    first: canary
    api_key: v1-${ref:region}
    cache_key: ${ref:region}
    region: eu
    require_password: ${ref:strict}
    strict: true
  hidden: [canary]
  expect:
    - snapshot:
      like: {password: "[MASKED]", code: "[MASKED]", first: "[MASKED]", region: eu, strict: true}
    - {get: first, is: canary}

- name: a password with a comma in a variable that becomes a list
  yaml: "urls: []\nhosts: []\n"
  env: {APP_URLS: "pg://app:canary,canary2@h/shop", APP_HOSTS: "pg://app:canary3@a,pg://b"}
  load: {env_prefix: APP_}
  hidden: [canary]
  expect:
    - {snapshot: , is: {urls: ["[MASKED]", "[MASKED]"], hosts: ["pg://app:[MASKED]@a", "pg://b"]}}

- name: malformed JSON for a section that has a secret field
  env: {APP_DB: '{"lic": "canary"'}
  load:
    no_file: true
    env_prefix: APP_
    args: [--db, '{"lic": "canary2"}']
    schema: |
      {"type": "object", "properties": {"db": {"type": "object", "properties": {"lic": {"type": "string", "writeOnly": true}}}}}
  hidden: [canary]
  expect:
    - {explain: db, like: {overridden: [{value: "[MASKED]"}]}}

- name: a list in another order, and a copy of a section, in place of secret references
  yaml: |
    peers: ["${secret:env:L}"]
    servers: [{host: a, code: "${secret:env:L}"}]
    db: {host: a, dsn: "${secret:env:L}"}
    replica: ${ref:db}
  env:
    L: canary
    APP_PEERS: canary2,canary3
    APP_SERVERS: '[{"host": "b"}, {"host": "a", "code": "canary4"}]'
    APP_REPLICA__DSN: canary5
    APP_REPLICA__HOST: b
  load: {env_prefix: APP_}
  hidden: [canary]
  expect:
    - snapshot:
      like: {peers: ["[MASKED]", "[MASKED]"], servers: [{host: b}, {host: a, code: "[MASKED]"}], replica: {host: b, dsn: "[MASKED]"}}

- name: an address in place of a secret reference gives away no host, and hides none
  files:
    app-config.yaml: "dsn: ${secret:env:L}\nhost: ${HOST}\nname: shop\n"
    app-config.local.yaml: "dsn: pg://${HOST}/${ref:name}\n"
  env: {HOST: h}
  expect:
    - {snapshot: , is: {dsn: "[MASKED]", host: h, name: shop}}
