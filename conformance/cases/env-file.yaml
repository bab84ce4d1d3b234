- name: it gives the variables that the process lacks
  files: {.env: "A=file\nB=file\nEMPTY=file\nPIN=canary\nDAGSTACK_ENV=prod\n", app-config.prod.yaml: "prod: true\n"}
  yaml: "a: ${A}\nb: ${B}\nempty: '${EMPTY}'\npin: ${secret:env:PIN}\n"
  env: {B: process, EMPTY: ""}
  load: {env_file: [.env]}
  expect:
    - {snapshot: , is: {a: file, b: process, empty: "", pin: "[MASKED]", prod: true}}
    - {get: pin, is: canary}
    - {explain: a, like: {source_id: "yaml:app-config.yaml", line: 1, variables: [A], env_file_lines: [".env:1"]}}
    - {explain: b, is: {value: process, source_id: "yaml:app-config.yaml", line: 2, column: 4, variables: [B], overridden: []}}

- name: it feeds a prefix, and a value is placed at its line
  files: {.env: "# ports\nAPP_PORT = eighty\nAPP_HOSTS=a,b\nAPP_NAME=file\n"}
  yaml: "port: 1\nhosts: []\nname: x\n"
  process_env: {APP_NAME: process}
  load: {env_file: [.env], env_prefix: APP_}
  expect:
    - {get: "", is: {port: eighty, hosts: [a, b], name: process}}
    - {explain: port, like: {source_id: "dotenv:.env", line: 2, column: 12, variables: [APP_PORT], overridden: [{value: 1}]}}
    - {explain: name, like: {source_id: "env:APP_", line: null}}
    - {get_int: port, error: {reason: type_mismatch, source_id: "dotenv:.env", line: 2, mentions: [APP_PORT]}}

- name: the process and a later file win under any name for the key
  files:
    .env: |
      APP_DB__HOST=low
      APP_DB__PORT=low
      APP_DB__USER=low
      APP_LIMITS={"a": "low", "b": "low"}
      APP_HOSTS__0=low
      APP_NAME=low
    .env.local: "APP__NAME=top\n"
  yaml: "db: {host: x, port: x, user: x}\nlimits: {}\nhosts: [x]\nname: x\n"
  process_env: {APP_DB_HOST: top, APP_DB: '{"port": "top"}', APP__LIMITS: '{"a": "top"}', APP_HOSTS: top}
  load: {env_file: [.env, .env.local], env_prefix: APP_}
  expect:
    - {get: "", is: {db: {host: top, port: top, user: low}, limits: {a: top, b: low}, hosts: [top], name: top}}

- name: it feeds a schema's fields, with no other file
  files: {.env: "APP_NAME=shop\nAPP_DB__POOL_SIZE=9\n"}
  load: {env_file: [.env], env_prefix: APP_, schema: app, no_file: true}
  expect:
    - {settings: , like: {name: shop, db: {pool_size: 9}}}

- name: a schema's error names the line
  files: {.env: "APP_NAME=shop\nAPP_PORT=eighty\n"}
  load: {env_file: [.env], env_prefix: APP_, schema: app, no_file: true}
  load_error: {reason: validation_failed, path: port, source_id: "dotenv:.env", line: 2}

- name: a later file wins and sees the earlier, and a missing one is fine
  files: {.env: "A=1\nB=1\n", .env.local: "B=${B}2\n"}
  yaml: "v: ${A}-${B}\n"
  load: {env_file: [.env, absent/.env, .env.local]}
  expect:
    - {get: v, is: 1-12}
    - {explain: v, like: {env_file_lines: [".env:1", ".env.local:1"]}}
    - {status: , like: [{source_id: "dotenv:.env"}, {source_id: "dotenv:.env.local"}, {source_id: "yaml:app-config.yaml"}]}

- name: no file is read unless it is named
  files: {.env: "A=1\n"}
  yaml: "a: ${A}\n"
  chdir: .
  load_error: {reason: env_unresolved}

- name: how lines are read
  files:
    .env: |
      A=1
      export APP_V__HASH = a#b  # a comment
      APP_V__REFERENCES=${A}/${UNSET:-d}/$${A}/${{ x }}
      APP_V__SINGLE='${A} \n "x"' # a comment
      APP_V__DOLLARS=pa$WORD1 a$$b $
      APP_V__DOUBLE="a\tb\n\"\\ \d \${A} \$${A} # c"
      APP_V__LINES="a
      b"
      APP_V__EMPTY= # a comment
      APP_V__SIGN=#fff
      APP_V__PATH=C:\new\table=x
      APP_V__TWICE=first
      APP_V__TWICE=${APP_V__TWICE}, second
      APP_V__PROCESS=${P}
      P=${UNSET}
  yaml: "v: {}\n"
  process_env: {P: process}
  load: {env_file: [.env], env_prefix: APP_}
  expect:
    - get: v
      is:
        hash: a#b
        references: 1/d/${A}/${{ x }}
        single: '${A} \n "x"'
        dollars: pa$WORD1 a$$b $
        double: "a\tb\n\"\\ \\d ${A} $1 # c"
        lines: "a\nb"
        empty: ""
        sign: "#fff"
        path: 'C:\new\table=x'
        twice: first, second
        process: process

- name: as Windows saves it
  files: {.env: [{bytes: [0xFF, 0xFE]}, {utf16le: "A=é\r\nB=\"x\r\ny\"\r\n"}]}
  yaml: "a: ${A}\nb: ${B}\n"
  load: {env_file: [.env]}
  expect:
    - {get: "", is: {a: é, b: "x\ny"}}

- name: a colon in place of the equals sign
  files: {.env: "A=1\nKEY: canary\n"}
  yaml: ""
  load: {env_file: [.env]}
  hidden: [canary]
  load_error: {reason: parse_error, source_id: "dotenv:.env", line: 2, column: 4, mentions: [NAME=value]}

- name: an unclosed quote is blamed on its own line
  files: {.env: "A=\"canary\nB=\"canary\"\n"}
  yaml: ""
  load: {env_file: [.env]}
  hidden: [canary]
  load_error: {reason: parse_error, line: 1, column: 3, mentions: [never closed]}

- name: a quote inside a password does not cut it short
  files: {.env: "A='can'#ary'\n"}
  yaml: ""
  load: {env_file: [.env]}
  load_error: {reason: parse_error, line: 1, mentions: [closing quote]}

- name: a key over several lines without quotes
  files: {.env: "KEY=-----BEGIN\ncanary\n"}
  yaml: ""
  load: {env_file: [.env]}
  hidden: [canary]
  load_error: {reason: parse_error, line: 2, mentions: [several lines]}

- name: a reference to a variable that is not set
  files: {.env: "A=${B}\nB=1\n"}
  yaml: ""
  load: {env_file: [.env]}
  load_error: {reason: env_unresolved, source_id: "dotenv:.env", line: 1, mentions: [variable B]}

- name: a secret reference is not taken for a password
  files: {.env: "A=${secret:vault:canary}\n"}
  yaml: ""
  load: {env_file: [.env]}
  hidden: [canary]
  load_error: {reason: parse_error, line: 1, mentions: [variables alone]}

- name: nor is a reference to a key
  files: {.env: "A=x${ref:a.b}\n"}
  yaml: ""
  load: {env_file: [.env]}
  load_error: {reason: parse_error, line: 1, mentions: [variables alone]}

- name: lines that double one another
  files: {.env: ["V0=xxxxxxxx\n", {repeat: "V<i+1>=${V<i>}${V<i>}\n", times: 60}]}
  yaml: ""
  load: {env_file: [.env]}
  bounded: true
  load_error: {reason: parse_error, mentions: [64 MiB]}

- name: a directory, such as a virtual environment, cannot be read
  files: {.env/pyvenv.cfg: ""}
  yaml: ""
  load: {env_file: [.env]}
  load_error: {reason: source_unavailable, source_id: "dotenv:.env"}

- name: a save changes files, the prefix and secrets in one version
  files: {.env: "HOST=a\nAPP_PORT=1\nPIN=one\n"}
  yaml: "host: ${HOST}\nport: 0\npin: ${secret:env:PIN}\n"
  load: {env_file: [.env], env_prefix: APP_}
  expect:
    - {on_change: "", name: s}
    - {write: .env, text: "\nHOST=b\nAPP_PORT=2\nPIN=two\n"}
    - events: s
      like:
        - {path: host, new_value: b, change_id: "2"}
        - {path: port, new_value: "2", change_id: "2"}
        - {path: pin, new_value: two, change_id: "2"}
    - {explain: port, like: {line: 3}}

- name: a save that fails validation changes nothing, until it is mended
  files: {.env: "HOST=a\nAPP_DB_PORT=1\nPIN=one\n"}
  yaml: "db: {host: '${HOST}', port: 0}\npin: ${secret:env:PIN}\n"
  load: {env_file: [.env], env_prefix: APP_, eager_secrets: true}
  expect:
    - {on_section_change: db, schema: server, name: s}
    - {write: .env, text: "HOST=b\nAPP_DB_PORT=eighty\nPIN=two\n"}
    - {warnings: , mention: [[reload_rejected, ".env:2"]]}
    - {status: , like: [{source_id: "dotenv:.env", healthy: false}, {healthy: false}, {healthy: false}]}
    - {set: other, value: 1}
    - {write: app-config.local.yaml, text: "more: 1\n"}
    - {get: more, is: 1, eventually: true}
    - {get: "", is: {db: {host: a, port: "1"}, pin: one, more: 1, other: 1}}
    - {write: .env, text: "HOST=b\nAPP_DB_PORT=2\nPIN=two\n"}
    - {events: s, is: [{old: {host: a, port: 1}, new: {host: b, port: 2}}]}
    - {get: pin, is: two}
    - {status: , like: [{healthy: true}, {healthy: true}, {healthy: true}, {healthy: true}]}

- name: a file that appears later, and mends a rejected change
  yaml: "a: 1\n"
  load: {env_file: [.env]}
  expect:
    - {on_change: a, name: s}
    - {write: app-config.yaml, text: "a: ${A}\n"}
    - {warnings: , mention: [[variable A]]}
    - {write: .env, text: "A=2\n"}
    - {events: s, like: [{new_value: "2"}]}

- name: reload reads it again, and keeps the last good values
  files: {.env: "A=1\n", .env.local: "B=${A}\n"}
  yaml: "b: ${B}\n"
  load: {env_file: [.env, .env.local], watch: false}
  expect:
    - {write: .env, text: "A=2\n"}
    - {reload: }
    - {get: b, is: "2"}
    - {write: .env, text: "A=3\noops\n"}
    - {reload: , error: {reason: reload_rejected, cause: parse_error, source_id: "dotenv:.env", line: 2}}
    - {get: b, is: "2"}
    - {write: .env, text: "A=2\n"}
    - {reload: }
    - {status: , like: [{healthy: true}, {healthy: true}, {healthy: true}]}
    - {set_env: {A: process}}
    - {reload: }
    - {get: b, is: process}
    - {set_env: {A: null}}
    - {reload: }
    - {get: b, is: "2"}

- name: a kill gets through a file that is refused
  files: {.env: "PORT=1\n"}
  yaml: "port: ${PORT}\nflags: {f: {default: true}, g: {default: true, killed: '${KILL:-no}'}}\n"
  load: {env_file: [.env], env_prefix: APP_, watch: false}
  expect:
    - {flags: }
    - {write: .env, text: "PORT=2\noops\nAPP_FLAGS__F__KILLED=true\nKILL=yes\n"}
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {enabled: f, is: false}
    - {enabled: g, is: false}
    - {get: port, is: "1"}
    - {write: .env, text: "PORT=1\n"}
    - {reload: }
    - {enabled: f, is: true}
    - {enabled: g, is: true}

- name: a save that takes away the variable of a secret is rejected whole
  files: {.env: "LOGIN=first\nHOST=a\n"}
  yaml: "login: ${secret:env:LOGIN}\nhost: ${HOST}\n"
  load: {env_file: [.env], eager_secrets: true, watch: false}
  expect:
    - {write: .env, text: "HOST=b\n"}
    - {reload: , error: {reason: reload_rejected, path: login, cause: secret_unresolved}}
    - {get: "", is: {login: first, host: a}}
    - {status: , like: [{source_id: "dotenv:.env", healthy: false}, {}]}
    - {write: .env, text: "LOGIN=second\nHOST=b\n"}
    - {reload: }
    - {get: "", is: {login: second, host: b}}
    - {status: , like: [{healthy: true}, {healthy: true}]}
