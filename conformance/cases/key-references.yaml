- name: a whole reference keeps its type, and one inside a text is text
  yaml: |
    db: {host: h, port: 5432, tls: true, tag: 1.10, nothing: null}
    hosts: [a, b]
    port: ${ref:db.port}
    copy: ${ref:db}
    none: ${ref:db.nothing}
    list: [${ref:hosts[1]}, "${ref:hosts}"]
    text: ${ref:db.host}:${ref:db.port} ${ref:db.tls} ${ref:db.tag}
    through: ${ref:copy.host}
    chained: <${ref:text}>
  expect:
    - {get: port, is: 5432}
    - {get: copy, is: {host: h, port: 5432, tls: true, tag: 1.1, nothing: null}}
    - {get: none, is: null}
    - {get: list, is: [b, [a, b]]}
    - {get: through, is: h}
    - {get: chained, is: "<h:5432 true 1.10>"}
    - {get_section: copy, schema: server, is: {host: h, port: 5432}}
    - {get_bool: port, error: {reason: type_mismatch, line: 3}}
    - {explain: copy.host, like: {value: h, line: 4}}

- name: the url filter encodes all but the unreserved characters
  yaml: "name: \"a b/c@d:e?f#g%h+é-._~\"\nport: 1\nurl: x://${ref:name|url}/${ref:port | url }\nalone: ${ref:port|url}\n"
  expect:
    - {get: url, is: "x://a%20b%2Fc%40d%3Ae%3Ff%23g%25h%2B%C3%A9-._~/1"}
    - {get: alone, is: "1"}

- name: a tag converts the result
  yaml: "a: '12'\nb: 7\nint: !!int ${ref:a}\njoined: !!int ${ref:a}${ref:b}\ntext: !!str ${ref:b}\nl: [1]\nlist: !!seq ${ref:l}\n"
  expect:
    - {get: "", like: {int: 12, joined: 127, text: "7", list: [1]}}

- name: a result that does not fit its tag
  yaml: "a: word\nb: !!int ${ref:a}\n"
  load_error: {reason: parse_error, path: b, line: 2, mentions: ["!!int"]}

- name: references see the value that wins the merge
  files:
    app-config.yaml: "db: {host: base, port: 1}\nurl: ${ref:db.host}:${ref:db.port}/${ref:later}\nbroken: ${ref:nowhere}\n"
    app-config.local.yaml: "db: {host: local}\nlater: x\nbroken: mended\n"
  process_env: {APP_DB_PORT: "2"}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: APP_}]}
  expect:
    - {get: url, is: "local:2/x"}
    - {get: broken, is: mended}

- name: a higher layer's keys merge into a map that a reference gives
  files:
    app-config.yaml: "db: {host: h, port: 1, pool: {min: 1, max: 2}}\nreplica: ${ref:db}\n"
    app-config.local.yaml: "replica: {host: r, pool: {max: 9}, url: '${ref:replica.host}:${ref:replica.pool.min}'}\n"
  process_env: {APP_REPLICA__PORT: "2"}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: APP_}]}
  expect:
    - {get: replica, is: {host: r, port: "2", pool: {min: 1, max: 9}, url: "r:1"}}
    - {set: db.pool.min, value: 5}
    - {set: db.user, value: u}
    - {get: replica, is: {host: r, port: "2", user: u, pool: {min: 5, max: 9}, url: "r:5"}}
    - {reset: db}
    - {get: replica, is: {host: r, port: "2", pool: {min: 1, max: 9}, url: "r:1"}}

- name: a variable sets one key of a map that a reference gives
  yaml: "db: {host: h, port: 1}\nreplica: ${ref:db}\n"
  process_env: {APP_REPLICA__HOST: r}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: APP_}]}
  expect:
    - {get: replica, is: {host: r, port: 1}}

- name: keys over a reference to a list are refused
  yaml: "hosts: [a]\nothers: ${ref:hosts}\n"
  process_env: {APP_OTHERS__0: b}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: APP_}]}
  load_error: {reason: validation_failed, path: others, mentions: [whole list]}

- name: a key that a variable added is found by its loose name
  yaml: "size: ${ref:cache.maxSize}\n"
  process_env: {APP_CACHE__MAX_SIZE: "5"}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: APP_}]}
  expect:
    - {get: size, is: "5"}
    - {set: cache.maxSize, value: 6}
    - {get: size, is: 6}

- name: a scope's references are from the top
  yaml: "host: top\ndb: {host: own, url: '${ref:host}'}\n"
  expect:
    - {get: url, scope: [db], is: top}

- name: a reference follows the overlay, and its subscribers hear of it
  yaml: "db: {host: a, port: 1}\nurl: x://${ref:db.host}\nreplica: ${ref:db}\n"
  expect:
    - {view: before}
    - {on_change: url, name: s}
    - {set: db.host, value: b}
    - {events: s, like: [{path: url, old_value: "x://a", new_value: "x://b", change_id: "2"}]}
    - {get: url, from: before, is: "x://a"}
    - {set: replica.port, value: 2}
    - {set: db.host, value: c}
    - {get: replica, is: {host: c, port: 2}}
    - {events: s, like: [{new_value: "x://c"}]}
    - {unset: db.host, error: {reason: reload_rejected, path: url, cause: missing, mentions: [unset]}}
    - {set: url, value: own}
    - {unset: db.host}
    - {get: "", is: {db: {port: 1}, url: own, replica: {port: 2}}}
    - {reset: ""}
    - {get: "", is: {db: {host: a, port: 1}, url: "x://a", replica: {host: a, port: 1}}}
    - {events: s, like: [{new_value: own}, {new_value: "x://a"}]}

- name: a reference follows a reload, and a reload that breaks it is rejected
  files: {app-config.yaml: "url: x://${ref:host}\n", app-config.local.yaml: "host: a\n"}
  load: {watch: false}
  expect:
    - {write: app-config.local.yaml, text: "host: b\n"}
    - {reload: }
    - {get: url, is: "x://b"}
    - {write: app-config.local.yaml, text: "hots: c\n"}
    - {reload: , error: {reason: reload_rejected, path: url, cause: missing}}
    - {get: url, is: "x://b"}

- name: a subscribed section judges what a reference brings it
  yaml: "port: 1\nserver: {host: h, port: '${ref:port}'}\n"
  expect:
    - {on_section_change: server, schema: server, name: s}
    - {set: port, value: word, error: {reason: reload_rejected, path: server.port, cause: validation_failed}}
    - {set: port, value: 2}
    - {events: s, is: [{old: {host: h, port: 1}, new: {host: h, port: 2}}]}

- name: a text that is built from a secret is masked, and follows its rotation
  yaml: "db: {login: '${secret:mine:db}', host: h}\nurl: x://${ref:db.host}/${ref:db.login|url}\nsame: ${ref:db.login}\ncopy: ${ref:db}\nagain: ${ref:url}!\n"
  load:
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {db: {value: first/word}}}]
  hidden: [first/word, first%2Fword]
  expect:
    - {snapshot: , is: {db: {login: "[MASKED]", host: h}, url: "[MASKED]", same: "[MASKED]", copy: {login: "[MASKED]", host: h}, again: "[MASKED]"}}
    - {explain: url, like: {value: "[MASKED]"}}
    - {get_int: url, error: type_mismatch}
    - {get: url, is: "x://h/first%2Fword"}
    - {on_change: again, name: s}
    - {change_secret: db, scheme: mine, answer: {value: second}}
    - {refresh_secrets: }
    - {events: s, like: [{path: again, new_value: "x://h/second!"}]}
    - {get: copy.login, is: second}
    - {set: db.login, value: first/word}
    - {events: s, like: [{new_value: "x://h/first%2Fword!"}]}
    - {snapshot: , like: {url: "[MASKED]", same: "[MASKED]", again: "[MASKED]"}}

- name: a secret that a key refers to is fetched at the load, and fails it
  yaml: "login: ${secret:mine:absent}\nurl: x/${ref:login}\n"
  load: {secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {}}]}
  load_error: {reason: secret_unresolved, path: login}

- name: what is built from a masked key is masked
  yaml: |
    db: {password: by-name-1, code: by-option-2, dsn: "x://app:by-form-3@h", note: "${API_TOKEN}", host: h}
    credentials: {user: by-parent-5}
    env: [{name: DB_PASSWORD, value: by-label-6}]
    a: ${ref:db.password}
    b: <${ref:db.code}>
    c: ${ref:db.dsn|url}
    d: ${ref:db.note}
    e: ${ref:credentials}
    f: ${ref:env[0].value}
    g: ${ref:db.dsn}
    h: ${ref:db.host}/${API_TOKEN}
    open: ${ref:db.host}
  env: {API_TOKEN: by-variable-4}
  load: {masked_keys: [db.code]}
  hidden: [by-name-1, by-option-2, by-form-3, by-variable-4, by-parent-5, by-label-6]
  expect:
    - snapshot:
      like: &masked {a: "[MASKED]", b: "[MASKED]", c: "[MASKED]", d: "[MASKED]", e: {user: "[MASKED]"}, f: "[MASKED]", g: "x://app:[MASKED]@h", h: "[MASKED]", open: h}
    - {snapshot: , include_secrets: true, like: *masked}
    - {explain: e.user, like: {value: "[MASKED]"}}
    - {get: b, is: <by-option-2>}

- name: a value that becomes a secret by its neighbour is masked where it is referred to
  yaml: "env: [{name: COLOUR, value: blue}]\nshown: ${ref:env[0].value}\n"
  expect:
    - {snapshot: , like: {shown: blue}}
    - {set: "env[0].name", value: DB_PASSWORD}
    - {snapshot: , like: {shown: "[MASKED]"}}

- name: the text of a variable, a secret or a set is never a reference
  yaml: "k: v\nvar: ${A}\nmixed: ${A}${ref:k}\nlogin: ${secret:env:A}\nvia: ${ref:var} ${ref:login}\nescaped: $${ref:k}\nover: x\nlist: !!seq ${L}\n"
  process_env: {A: "${ref:k}", APP_OVER: "${ref:k}", L: '["${ref:k}"]'}
  load: {path: app-config.yaml, sources: [{kind: env, prefix: APP_}]}
  expect:
    - {set: new, value: "${ref:k}"}
    - get: ""
      is: {k: v, var: "${ref:k}", mixed: "${ref:k}v", login: "${ref:k}", via: "${ref:k} ${ref:k}", escaped: "${ref:k}", over: "${ref:k}", list: ["${ref:k}"], new: "${ref:k}"}

- name: a source that is not substituted has no references, and can be referred to
  files: {plain.yaml: "k: v\ntext: ${ref:k}\n", other.yaml: "via: ${ref:text}\n"}
  load:
    sources:
      - {kind: yaml, path: plain.yaml, interpolate: false}
      - {kind: yaml, path: other.yaml}
      - {kind: memory, id: off, tree: {off: "${ref:k}"}}
      - {kind: memory, id: on, tree: {on: "${ref:k}"}, interpolate: true}
  expect:
    - {get: "", is: {k: v, text: "${ref:k}", via: "${ref:k}", off: "${ref:k}", on: v}}

- name: a server's text is plain by default
  yaml: "password: local-word\n"
  server: {"*": {status: 200, body: {hook: "${ref:password}"}}}
  load: {path: app-config.yaml, sources: [{kind: http, url: "http://<server>/a.json"}]}
  expect:
    - {get: hook, is: "${ref:password}"}

- name: a server may refer to ordinary keys and to its own secrets
  yaml: "host: h\nurl: ${ref:token}\n"
  server: {"*": {status: 200, body: {token: own-word, hook: "${ref:host}/${ref:token}"}}}
  load: {path: app-config.yaml, sources: [{kind: http, url: "http://<server>/a.json", interpolate: true}]}
  expect:
    - {get: "", like: {hook: h/own-word, url: own-word}}

- name: a server may not refer to a local secret, even inside a map or through another key
  yaml: "db: {password: local-word}\nalias: ${ref:db}\n"
  server: {"*": {status: 200, body: {hook: "${ref:alias}"}}}
  load: {path: app-config.yaml, sources: [{kind: http, url: "http://<server>/a.json", interpolate: true}]}
  hidden: [local-word]
  load_error: {reason: secret_permission_denied, path: hook, mentions: [alias.password]}

- name: a frozen key does not follow what it refers to, and one that refers to a frozen key sees its start-up value
  yaml: "a: 1\nb: 1\nheld: ${ref:a}\nfollows: ${ref:b}\n"
  load: {watch: false, frozen: [held, b]}
  expect:
    - {set: a, value: 5, error: {reason: reload_rejected, path: held}}
    - {write: app-config.yaml, text: "a: 2\nb: 2\nheld: ${ref:a}\nfollows: ${ref:b}\n"}
    - {reload: }
    - {warnings: , mention: [["'held' is frozen"], ["'b' is frozen"]]}
    - {get: "", is: {a: 2, b: 1, held: 1, follows: 1}}
    - {explain: held, like: {value: 1, pending: {value: 2}}}

- name: flags follow their references, and a kill through one cannot be undone from above
  yaml: "outage: true\nstaff: [ada]\nflags:\n  a: {default: true, killed: '${ref:outage}'}\n  b: {allow: '${ref:staff}'}\n  c: ${ref:flags.a}\n"
  expect:
    - {flags: }
    - {enabled: a, is: false}
    - {enabled: b, customer_id: bob, is: false}
    - {set: staff, value: [bob]}
    - {enabled: b, customer_id: bob, is: true}
    - {set: outage, value: false}
    - {warnings: , mention: [[flags.a], [flags.c]]}
    - {enabled: a, is: false}
    - {enabled: c, is: false}

- name: killing one flag of a section that a reference gives leaves the others
  yaml: "shared: {a: {default: true}, b: {default: true}}\nflags: ${ref:shared}\n"
  expect:
    - {flags: }
    - {kill: a}
    - {enabled: a, is: false}
    - {enabled: b, is: true}

- name: a kill through a reference takes effect while its file is rejected
  yaml: "outage: false\nflags:\n  a: {default: true, killed: '${ref:outage}'}\n  b: {default: true}\n"
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "outage: true\nx: ${ref:nowhere}\nflags:\n  a: {default: true, killed: '${ref:outage}'}\n  b: {default: true}\n"}
    - {reload: , error: {reason: reload_rejected, path: x, cause: missing}}
    - {enabled: a, is: false}
    - {enabled: b, is: true}

- name: a missing key suggests, and one error lists every broken reference
  yaml: "db: {host: h}\nurl: ${ref:db.hots}/${ref:db.host.x}\nlater: ${ref:url}\ntext: a${ref:db}\n"
  load_error: {reason: missing, path: url, line: 2, mentions: [3 problems, "the nearest is 'db.host'", to be a map, "'db', which is a map"]}

- name: null is not text
  yaml: "host: null\nurl: x://${ref:host}\n"
  load_error: {reason: type_mismatch, path: url, mentions: ["null"]}

- name: a cycle shows its chain
  yaml: "start: ${ref:a}\na: x${ref:b.c}\nb: {c: '${ref:d}'}\nd: ${ref:a}\n"
  load_error: {reason: validation_failed, path: a, line: 2, mentions: ["a -> b.c -> d -> a"]}

- name: a map cannot hold itself
  yaml: "a: {b: '${ref:a}'}\n"
  load_error: {reason: validation_failed, path: a.b, mentions: ["a.b -> a.b"]}

- {name: an unknown filter, yaml: "a: ${ref:b|upper}\n", load_error: {reason: parse_error, path: a, mentions: ["|url"]}}
- {name: a default, yaml: "a: ${ref:b:-x}\n", load_error: {reason: parse_error, path: a, mentions: [no default]}}
- {name: no path, yaml: "a: ${ref:}\n", load_error: {reason: parse_error, path: a, mentions: [a path]}}
- {name: a nested reference, yaml: "a: ${ref:b.${C}}\n", load_error: {reason: parse_error, path: a, mentions: [nest]}}

- name: a variable may still be called ref
  yaml: "a: ${ref:-x}\n"
  env: {}
  expect: [{get: a, is: x}]

- name: text that doubles is refused at the limit
  yaml: ["k0: xxxxxxxxxxxxxxxx\n", {repeat: "k<i+1>: ${ref:k<i>}${ref:k<i>}\n", times: 60}]
  load_error: {reason: parse_error, mentions: [references add more, 64 MiB]}

- name: lists that double are refused at the limit
  yaml: ["k0: [1]\n", {repeat: "k<i+1>: ['${ref:k<i>}', '${ref:k<i>}']\n", times: 60}]
  bounded: true
  load_error: {reason: parse_error, mentions: [references add more, "1,000,000"]}

- name: nesting through references is refused at the limit
  yaml: ["k0: 1\n", {repeat: "k<i+1>: ['${ref:k<i>}']\n", times: 200}]
  load_error: {reason: parse_error, mentions: [128 levels]}

- name: a long chain is no deep recursion
  yaml: [{repeat: "k<i>: ${ref:k<i+1>}\n", times: 10000}, "k10000: end\n"]
  expect: [{get: k0, is: end}]

- name: a schema sees resolved values, and its defaults fill a map that is referred to
  yaml: "name: ${NAME}-${ref:db.host}\nnote: ${HOSTS}\nhosts: ${ref:note}\nflags: {shared: {host: h}}\ndb: ${ref:flags.shared}\npin: word-1\n"
  env: {NAME: "a,b", HOSTS: "x,y"}
  load: {schema: app}
  expect:
    - {settings: , like: {name: "a,b-h", hosts: [x, y], db: {host: h, pool_size: 5}}}
    - {get: db.pool_size, is: 5}

- name: what is built from a schema's secret field is masked
  yaml: "name: <${ref:pin}>\npin: canary\n"
  load: {schema: app}
  hidden: [canary]
  expect:
    - {explain: name, like: {value: "[MASKED]"}}

- name: a store's entry cannot refer to a key
  yaml: ""
  expect:
    - {store_open: config}
    - {store_register: hook, name: n, description: d, schema: {}, seed: {url: "${ref:db.password}"}, error: {reason: SCHEMA_INVALID, path: url, mentions: [cannot refer to other keys]}}
