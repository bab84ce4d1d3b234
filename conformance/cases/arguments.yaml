- name: each form sets its key, and explain names the argument
  yaml: &file "database: {port: 1, poolSize: 1}\ndebug: false\ncolour: true\ntls: false\noffset: 0\nwait: 1s\nno_proxy: x\nout: x\nnodes: [{url: a}, {url: b}]\n"
  load: {args: [--database.port, "5", --database-pool-size=6, --debug, --no-colour, --tls, "yes", --offset, "-1.5", --wait, -5s, --no-proxy, a=b, --out, "-", --nodes.1.url=--c]}
  expect:
    - get: ""
      is: {database: {port: "5", poolSize: "6"}, debug: true, colour: false, tls: true, offset: "-1.5", wait: -5s, no_proxy: a=b, out: "-", nodes: [{url: a}, {url: --c}]}
    - {explain: database.port, like: {source_id: args, variables: [--database.port], overridden: [{value: 1}]}}
    - {get_bool: database.port, error: {reason: type_mismatch, source_id: args, mentions: [argument --database.port]}}

- name: a repeated option adds to a list, and otherwise the last one counts
  yaml: "hosts: [x]\nports: [1]\nnone: [1]\nservers: []\nname: x\ndebug: true\nlimits: {a: 1}\n"
  load: {args: [--hosts, a, --name, one, --hosts, "b,c", --ports, "[2, 3]", --none=, --servers, '{"a": 1, "b": 2}', --name, "two,three", --no-debug, --debug, --limits, '{"b": 2}']}
  expect:
    - {get: "", is: {hosts: [a, b, c], ports: [2, 3], none: [], servers: [{a: 1, b: 2}], name: "two,three", debug: true, limits: {a: 1, b: 2}}}

- name: what follows two dashes is left to the program
  yaml: "port: 1\n"
  load: {args: [--port, "2", --, --port, "3", --help, file]}
  expect: [{get: "", is: {port: "2"}}]

- name: arguments are above every source and below the overlay
  yaml: "a: file\nb: file\nurl: x://${ref:a}\n"
  process_env: {APP_A: variable}
  load: {path: app-config.yaml, env_prefix: APP_, sources: [{kind: memory, id: m, tree: {a: source}}], args: [--a, argument, --b, "${ref:a}"]}
  expect:
    - {get: "", is: {a: argument, b: "${ref:a}", url: "x://argument"}}
    - {set: a, value: overlay}
    - {get: a, is: overlay}

- name: an argument outlasts the key that it matched
  yaml: "db: {poolSize: 1}\nother: 1\n"
  load: {watch: false, args: [--db.pool-size, "5"]}
  expect:
    - {write: app-config.yaml, text: "other: 2\n"}
    - {reload: }
    - {get: "", is: {other: 2, db: {poolSize: "5"}}}

- name: a key may be added only where keys are free
  yaml: "labels: {}\ndb: {host: h}\nreplica: ${ref:db}\nflags: {new_ui: {default: true}}\n"
  load: {args: [--labels.zone, a, --replica.host, r, --flags.new-ui.killed]}
  expect:
    - {get: "", like: {labels: {zone: a}, replica: {host: r}, flags: {new_ui: {killed: true}}}}

- name: a secret argument is masked
  yaml: "db: {password: x, login: '${secret:env:LOGIN:-x}'}\nurl: <${ref:db.login}>\n"
  load: {args: [--db.password, canary-1, --db.login=canary-2]}
  hidden: [canary]
  expect:
    - {snapshot: , is: {db: {password: "[MASKED]", login: "[MASKED]"}, url: "[MASKED]"}}
    - {explain: db.password, like: {value: "[MASKED]"}}

- name: a schema's fields need no file
  load: {schema: app, no_file: true, args: [--name, shop, --port=81, --debug, --timeout, 5s, --hosts, a, --hosts, b, --limits.read, "3", --db.pool-size, "7", --cache.host, c, --cache.port, "1", --workers, "null"]}
  expect:
    - {settings: , like: {name: shop, port: 81, debug: true, timeout: !ms 5000, hosts: [a, b], limits: {read: 3}, db: {pool_size: 7}, cache: {host: c, port: 1}, workers: null}}

- name: a value that the schema refuses names its argument
  load: {schema: app, no_file: true, args: [--name, shop, --port, many]}
  load_varies: true
  load_error: {reason: validation_failed, path: port, source_id: args, mentions: [argument --port]}

- name: an unknown option suggests a field
  load: {schema: app, no_file: true, args: [--name, shop, --db.pool-sise, "1"]}
  load_error: {reason: validation_failed, source_id: args, mentions: [no option --db.pool-sise, the nearest is --db.pool-size]}

- name: an unknown option suggests a key, and quotes no value
  yaml: *file
  hidden: [canary]
  load: {args: [--database.prot=canary]}
  load_error: {reason: validation_failed, mentions: [no option --database.prot, the nearest is --database.port]}

- name: a stray word is named by its number
  yaml: *file
  hidden: [canary]
  load: {args: [--out, two, canary]}
  load_error: {reason: validation_failed, mentions: [argument 3]}

- {name: a short option, yaml: *file, hidden: [canary], load: {args: [-pcanary]}, load_error: {reason: validation_failed, mentions: [starts with '--']}}
- {name: a missing value, yaml: *file, load: {args: [--offset, --debug]}, load_error: {reason: validation_failed, mentions: [--offset, needs a value]}}
- {name: a word after a switch, yaml: *file, load: {args: [--debug, serve]}, load_error: {reason: validation_failed, mentions: [--debug, "true, false"]}}
- {name: switching off a number, yaml: *file, load: {args: [--no-offset]}, load_error: {reason: validation_failed, mentions: [only a boolean]}}
- {name: a value for a negation, yaml: *file, load: {args: [--no-debug=true]}, load_error: {reason: validation_failed, mentions: [no value]}}

- name: a name that could mean two keys
  yaml: "db: {pool: {size: 1}, pool_size: 1}\n"
  load: {args: [--db-poolsize, "2"]}
  load_error: {reason: validation_failed, mentions: [db.pool.size, db.pool_size]}

- name: the help lists a schema's fields, before any file or other argument is read
  load: {schema: app, path: absent.yaml, env_prefix: APP_, args: [--wrong, -h]}
  load_varies: true
  load_error:
    reason: help_requested
    mentions: ["--name <text>", "[env: APP_NAME]", "[default: 8080]", "--[no-]debug", "--db.pool-size <integer>", "-h, --help"]

- name: without a schema the help lists the keys, and no values
  yaml: "db: {poolSize: 1, note: canary}\ndebug: true\nname: ${UNSET}\n"
  hidden: [canary]
  load: {args: [--help]}
  load_varies: true
  load_error: {reason: help_requested, mentions: ["--db.pool-size <number>", "--db.note <value>", "--[no-]debug", "--name <value>"]}

- name: a repeated option adds to a map
  yaml: "limits: {a: 1}\n"
  load: {args: [--limits, '{"b": 2, "c": 3}', --limits, '{"c": 4}']}
  expect: [{get: limits, is: {a: 1, b: 2, c: 4}}]

- name: an option and its value in one argument are not quoted
  yaml: "licence: x\n"
  load: {args: [--licence canary]}
  hidden: [canary]
  load_error: {reason: validation_failed, mentions: [--licence=VALUE]}
