# Mistakes that configuration libraries commonly make, across every topic.

- name: "three layers: the environment file beats the local one"
  files:
    app-config.yaml: "database:\n  host: \"${DB_HOST:-localhost}\"\n  port: \"${DB_PORT:-5432}\"\n  pool_size: 20\napi:\n  request_timeout_s: 30\n"
    app-config.local.yaml: "database:\n  pool_size: 5\napi:\n  request_timeout_s: 120\n"
    app-config.production.yaml: "database:\n  host: prod-db\n  pool_size: 100\n"
  env: {DAGSTACK_ENV: "production"}
  expect:
    - {get_int: "database.pool_size", is: 100}
    - {get_int: "database.port", is: 5432}
    - {get_string: "database.host", is: "prod-db"}
    - {get_int: "api.request_timeout_s", is: 120}

- name: a password with a leading zero
  yaml: "db:\n  pass: ${P}\n"
  env: {P: "0123"}
  expect:
    - {get_string: "db.pass", is: "0123"}

- name: a password holding a comment sign
  yaml: "db:\n  pass: ${P}\n"
  env: {P: "abc #def"}
  expect:
    - {get_string: "db.pass", is: "abc #def"}

- name: a value that spells a boolean
  yaml: "db:\n  pass: ${P}\n"
  env: {P: "true"}
  expect:
    - {get_string: "db.pass", is: "true"}

- name: a backslash inside double quotes
  yaml: "db:\n  pass: \"${P}\"\n"
  env: {P: "C:\\new\\table"}
  expect:
    - {get_string: "db.pass", is: "C:\\new\\table"}

- name: a quote inside single quotes
  yaml: "db:\n  pass: '${P}'\n"
  env: {P: "it's"}
  expect:
    - {get_string: "db.pass", is: "it's"}

- name: a value that looks like a reference is not expanded again
  yaml: "db:\n  pass: ${P}\n"
  env: {P: "${OTHER}$$"}
  expect:
    - {get_string: "db.pass", is: "${OTHER}$$"}

- name: a newline in a variable adds no key
  yaml: "db:\n  pass: ${P}\n"
  env: {P: "x\nadmin: true"}
  expect:
    - {get_string: "db.pass", is: "x\nadmin: true"}
    - {has: "admin", is: false}

- name: a comment is not substituted
  yaml: "# set ${NOT_SET} first\na: 1 # or ${ALSO_NOT}\n"
  expect:
    - {get_int: "a", is: 1}

- name: a key is not substituted
  yaml: "\"${K}\": 1\n"
  env: {K: "v"}
  expect:
    - {get: "", is: {"${K}": 1}}

- name: an unquoted reference is a string
  yaml: "port: ${PORT:-5432}\n"
  expect:
    - {get: "port", is: "5432"}
    - {get_int: "port", is: 5432}

- name: a tag asks for a typed value
  yaml: "port: !!int ${PORT:-5432}\n"
  expect:
    - {get: "port", is: 5432}

- name: references in a flow list
  yaml: "hosts: [${A}, ${B:-b}]\n"
  env: {A: "a, z"}
  expect:
    - {get_list: "hosts", is: ["a, z", "b"]}

- name: set but empty
  yaml: "a: ${A}\nb: ${A:-d}\n"
  env: {A: ""}
  expect:
    - {get_string: "a", is: ""}
    - {get_string: "b", is: "d"}

- name: a nested default leaves no stray brace
  yaml: "a: ${A:-${B}}\nb: ${UNSET:-${B}}\n"
  env: {A: "x", B: "y"}
  warnings: [["app-config.yaml:1:4", "default of A", do not nest], ["app-config.yaml:2:4", "default of UNSET"]]
  expect:
    - {get_string: "a", is: "x"}
    - {get_string: "b", is: "${B}"}

- name: the env prefix
  yaml: "b: ${env:HOST}\n"
  env: {HOST: "h"}
  expect:
    - {get_string: "b", is: "h"}

- name: dollars that are not references
  yaml: "a: $$5 and $x\nb: ${1}:9090\nc: $${HOME}\n"
  expect:
    - {get_string: "a", is: "$5 and $x"}
    - {get_string: "b", is: "${1}:9090"}
    - {get_string: "c", is: "${HOME}"}

- name: an unset variable names its key
  yaml: "db:\n  hosts:\n    - ok\n    - ${NOT_SET}\n"
  load_error: {reason: env_unresolved, path: "db.hosts[1]"}

- name: a required variable is not a default
  yaml: "a: ${NOT_SET:?set it}\n"
  load_error: {reason: env_unresolved, path: "a"}

- name: an unknown scheme is not a default
  yaml: "a: ${file:/etc/x}\n"
  load_error: {reason: parse_error}

- name: an unclosed reference
  yaml: "a: ${A\n"
  env: {A: "x"}
  load_error: {reason: parse_error}

- name: core schema scalars
  yaml: "a: no\nb: 0755\nc: 0o755\nd: 2024-01-01\ne: 12:30\nf: 1_000\ng: 1e3\n"
  expect:
    - {get: "", is: {"a": "no", "b": "0755", "c": 493, "d": "2024-01-01", "e": "12:30", "f": "1_000", "g": 1000}}

- name: an integer past 64 bits is not rounded
  yaml: "id: 123456789012345678901234\n"
  expect:
    - {get: "id", is: "123456789012345678901234"}

- name: keys that look like numbers
  yaml: "codes:\n  404: gone\n  1.10: new\n"
  expect:
    - {get_string: "codes.404", is: "gone"}
    - {get_string: "codes.1\\.10", is: "new"}

- name: an escaped dot
  yaml: "labels:\n  kubernetes.io/zone: a\n"
  expect:
    - {get_string: "labels.kubernetes\\.io/zone", is: "a"}

- name: merge keys
  yaml: "d: &d {pool: 5, host: h}\nprod:\n  pool: 9\n  <<: *d\n"
  expect:
    - {get: "prod", is: {"pool": 9, "host": "h"}}

- name: overriding an alias leaves its anchor
  files:
    app-config.yaml: "a: &x {k: 1}\nb: *x\n"
    app-config.local.yaml: "b: {k: 2}\n"
  expect:
    - {get_int: "a.k", is: 1}
    - {get_int: "b.k", is: 2}

- name: a duplicate key
  yaml: "a: 1\nb: 2\na: 3\n"
  load_error: {reason: parse_error, path: "a"}

- name: two documents
  yaml: "a: 1\n---\na: 2\n"
  load_error: {reason: parse_error}

- name: a trailing document marker
  yaml: "---\na: 1\n---\n"
  expect:
    - {get_int: "a", is: 1}

- name: saved on Windows
  yaml: "\ufeffa: 1\r\nb: |\r\n  x\r\n  y\r\n"
  expect:
    - {get_int: "a", is: 1}
    - {get_string: "b", is: "x\ny\n"}

- name: children commented out
  files:
    app-config.yaml: "tls:\n  enabled: true\n"
    app-config.local.yaml: "tls:\n  # enabled: false\n"
  expect:
    - {get_bool: "tls.enabled", is: true}

- name: an explicit null overrides
  files:
    app-config.yaml: "tls:\n  enabled: true\n"
    app-config.local.yaml: "tls: null\n"
  expect:
    - {has: "tls", is: true}
    - {get: "tls", is: null}
    - {get_bool: "tls.enabled", error: missing}

- name: lists are replaced
  files:
    app-config.yaml: "a: [1, 2, 3]\n"
    app-config.local.yaml: "a: [9]\n"
  expect:
    - {get_list: "a", is: [9]}
    - {get: "a[*]", is: [9]}
    - {get: "a[1]", error: missing}

- name: two environments
  files:
    app-config.yaml: "a: 0\nb: 0\n"
    app-config.prod.yaml: "a: 1\nb: 1\n"
    app-config.us-east.yaml: "b: 2\n"
  env: {DAGSTACK_ENV: "prod,us-east"}
  expect:
    - {get: "", is: {"a": 1, "b": 2}}

- name: strict getters
  yaml: "i: 5\nf: 5.7\nw: 5.0\nt: true\ns: \"5 \"\nn: \"nan\"\n"
  expect:
    - {get_string: "i", error: type_mismatch}
    - {get_int: "f", error: type_mismatch}
    - {get_int: "w", is: 5}
    - {get_int: "t", error: type_mismatch}
    - {get_int: "s", error: type_mismatch}
    - {get_number: "n", error: type_mismatch}
    - {get_bool: "i", error: type_mismatch}

- name: paths in errors
  yaml: "a:\n  b: 1\n"
  expect:
    - {get: "a.x.y", error: missing}
    - {get: "a.b.c", error: type_mismatch}
    - {get: "a[-1]", error: parse_error}
    - {get: "a..b", error: parse_error}

- name: inherited names are not keys
  yaml: "a: 1\n"
  expect:
    - {has: "constructor", is: false}
    - {has: "toString", is: false}

- name: camelCase secrets are masked
  yaml: "auth:\n  clientSecret: hunter2hunter2\n"
  hidden: ["hunter2hunter2"]
  expect:
    - {snapshot: , is: {"auth": {"clientSecret": "[MASKED]"}}}

- name: numeric secrets are masked
  yaml: "db:\n  password: 99887766\n"
  hidden: ["99887766"]
  expect:
    - {snapshot: , is: {"db": {"password": "[MASKED]"}}}

- name: a password in a URL is masked
  yaml: "db:\n  url: postgres://app:hunter2hunter2@db/x\n"
  hidden: ["hunter2hunter2"]
  expect:
    - {snapshot: , is: {"db": {"url": "postgres://app:[MASKED]@db/x"}}}

- name: a type error does not quote a secret
  yaml: "db:\n  pass: ${P}\n"
  env: {P: "hunter2hunter2"}
  hidden: ["hunter2hunter2"]
  expect:
    - {get_int: "db.pass", error: type_mismatch}

- name: another dialect's default is refused
  yaml: "a: ${PORT:8080}\nb: ${LIMIT:-1}\n"
  load_error: {reason: parse_error, path: "a"}

- name: a list from a variable
  yaml: "hosts: !!seq ${H}\n"
  env: {H: "[a, b]"}
  expect:
    - {get_list: "hosts", is: ["a", "b"]}
