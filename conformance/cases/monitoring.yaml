# The hashes are pinned, as processes of different releases must agree on them.

- name: the fingerprint is of the content, whatever its order, format, layers and history
  files:
    app-config.yaml: "db: {host: é, port: 5432}\ntags: [a, true, null]\nratio: 0.5\n"
    other.json: '{"ratio": 0.5, "tags": ["a", true, null], "db": {"port": 5432, "host": "é"}}'
  expect:
    - {fingerprint: , is: &plain "6455dcda4cc5f1f5"}
    - {set: db.port, value: "5432"}
    - {fingerprint: , is: "0566e5bf84cf18f8"}
    - {reset: db.port}
    - {version: , is: 3}
    - {fingerprint: , is: *plain}
    - {rename: other.json, to: app-config.local.json}
    - {write: app-config.yaml, text: "ratio: 1\n"}
    - {reload: }
    - {fingerprint: , is: *plain}
    - {close: }
    - {fingerprint: , is: *plain}

- name: a host's own values have the fingerprint of a file's
  load: {sources: [{kind: memory, id: m, tree: {ratio: 0.5, tags: [a, true, null], db: {port: 5432, host: é}}}]}
  expect:
    - {fingerprint: , is: *plain}
    - {revisions: , is: [null]}

- name: a number that reads as other text has another fingerprint
  yaml: "release: 1.10\n"
  expect:
    - {fingerprint: , is: "f81e78b77a88a2cb"}
    - {write: app-config.yaml, text: "release: 1.1\n"}
    - {reload: }
    - {fingerprint: , is: "618f5cd690cd608b"}

- name: each language's schema gives one fingerprint for the same defaults
  yaml: "name: shop\n"
  load: {schema: app}
  expect:
    - {fingerprint: , contains: []}

- name: a secret counts by its version, once that is accepted
  yaml: &two "a: ${secret:mine:a}\nb: ${secret:mine:b}\n"
  load:
    eager_secrets: true
    secret_sources: &mine
      - {kind: custom, scheme: mine, id: my-store, answers: {a: {value: canary-a, version: "1"}, b: {value: canary-b, version: "7"}}}
  hidden: [canary]
  expect:
    - {fingerprint: , is: &fetched "32d16f7cfe43eeff-bb6ef8431c1a4822"}
    - {revisions: , is: [&two_file "e4d7ddb9a30c6294", "a=1,b=7"]}
    - {change_secret: a, scheme: mine, answer: {value: canary-guess, version: "1"}}
    - {refresh_secrets: }
    - {fingerprint: , is: *fetched}
    - {change_secret: a, scheme: mine, answer: {value: canary-new, version: "2"}}
    - {refresh_secrets: }
    - {fingerprint: , is: "32d16f7cfe43eeff-ce6e701b26c801e4"}
    - {revisions: , is: [*two_file, "a=2,b=7"]}

- name: a rotation that is rejected changes neither the revision nor the fingerprint
  yaml: "db:\n  user: app\n  password: ${secret:mine:db}\n"
  load:
    watch: false
    secret_sources: [{kind: custom, scheme: mine, id: my-store, answers: {db: {value: canary-long-enough, version: "1"}}}]
  hidden: [canary]
  expect:
    - {on_section_change: db, schema: login, name: s}
    - {warnings: , mention: [[subscription_without_watch]]}
    - {change_secret: db, scheme: mine, answer: {value: canary, version: "2"}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: db}}
    - {refresh_secrets: , error: {reason: reload_rejected, path: db}}
    - {fingerprint: , is: "762c846d3c3142a9-0bcdb3ab4b4320d2"}
    - metrics:
      contains:
        - 'revision_info{source="my-store",revision="db=1"} 1'
        - 'rejected_total{source="my-store"} 1'
        - 'accepted_total{source="my-store"} 0'
    - {unsubscribe: s}
    - {refresh_secrets: }
    - metrics:
      contains:
        - 'revision_info{source="my-store",revision="db=2"} 1'
        - 'rejected_total{source="my-store"} 1'
        - 'accepted_total{source="my-store"} 1'

- name: a lazy secret is not fetched, and bears only on the second part
  yaml: *two
  load: {secret_sources: *mine}
  expect:
    - {fingerprint: , is: *fetched, python: {is: "32d16f7cfe43eeff"}}
    - {metrics: , contains: ["unfetched_secrets 0"], python: {contains: ["unfetched_secrets 2"]}}
    - {secret_calls: mine, like: {resolve: [a, b]}, python: {like: {resolve: []}}}
    - {get: "", is: {a: canary-a, b: canary-b}}
    - {fingerprint: , is: *fetched}
    - {revisions: , is: [*two_file, "a=1,b=7"]}

- name: without a key, no hash depends on a secret that has no version
  files:
    app-config.yaml: &local "literal: {password: canary-1}\nurl: postgres://app:canary-1@db/shop\nfrom_variable: ${DB_PASSWORD}\nvariable: ${secret:env:S}\nmounted: ${secret:file:token}\n"
    secrets/token: canary-1
  process_env: {DB_PASSWORD: canary-1, S: canary-1}
  load: {secret_sources: [{kind: file, root: secrets}]}
  hidden: [canary]
  expect:
    - {fingerprint: , is: &unkeyed "63802c649b489a5b"}
    - {get: variable, is: canary-1}
    - {get: mounted, is: canary-1}
    - {revisions: , is: &unkeyed_revisions ["a0a1acdab05c9eef", null]}
    - {write: app-config.yaml, text: "# It was canary-1.\nliteral: {password: canary-2}\nurl: postgres://app:canary-2@db/shop\nfrom_variable: ${DB_PASSWORD}\nvariable: ${secret:env:S}\nmounted: ${secret:file:token}\n"}
    - {write: secrets/token, text: canary-2}
    - {set_env: {DB_PASSWORD: canary-2, S: canary-2}}
    - {reload: }
    - {refresh_secrets: }
    - {get: "", like: {literal: {password: canary-2}, from_variable: canary-2, variable: canary-2, mounted: canary-2}}
    - {fingerprint: , is: *unkeyed}
    - {revisions: , is: *unkeyed_revisions}
    - {metrics: , contains: [fingerprint_info]}

- name: with a key, every secret counts by its value
  files: {app-config.yaml: *local, secrets/token: canary-1}
  process_env: {DB_PASSWORD: canary-1, S: canary-1, DAGSTACK_FINGERPRINT_KEY: "0123456789abcdef\n"}
  load: {secret_sources: [{kind: file, root: secrets}]}
  hidden: [canary, 0123456789abcdef]
  expect:
    - {get: "", like: {variable: canary-1, mounted: canary-1}}
    - {fingerprint: , is: "4b23719e19ad8647-534513b79a93c92f"}
    - {revisions: , is: ["0555c4f92370ce3a", null]}
    - {write: secrets/token, text: canary-2}
    - {set_env: {S: canary-3}}
    - {refresh_secrets: }
    - {fingerprint: , is: "4b23719e19ad8647-040e5bbff074bec5"}
    - {write: app-config.yaml, text: "literal: {password: canary-4}\nurl: postgres://app:canary-1@db/shop\nfrom_variable: ${DB_PASSWORD}\nvariable: ${secret:env:S}\nmounted: ${secret:file:token}\n"}
    - {reload: }
    - {fingerprint: , is: "4b23719e19ad8647-d8bf9a755d7eee6e"}
    - {revisions: , is: ["6343d33018fa5fbd", null]}
    - {metrics: , contains: [fingerprint_info]}

- name: a key that could be guessed is refused
  yaml: "a: 1\n"
  env: {DAGSTACK_FINGERPRINT_KEY: canary}
  hidden: [canary]
  load_error: {reason: validation_failed, mentions: [DAGSTACK_FINGERPRINT_KEY, "16"]}

- name: a file's hash leaves out a named key, its copy, and a default that stands for a secret
  yaml: "pin: &pin canary-1\ncopy: *pin\ndsn: ${API_TOKEN:-canary-1}\nfallback: ${secret:env:ABSENT:-canary-1}\nport: 1\n"
  load: {masked_keys: [pin], eager_secrets: true}
  expect:
    - {revisions: , is: &hidden ["df6e21a9c8f1bdbb"]}
    - {write: app-config.yaml, text: "pin: &pin canary-2\ncopy: *pin\ndsn: ${API_TOKEN:-canary-2}\nfallback: ${secret:env:ABSENT:-canary-2}\nport: 1\n"}
    - {reload: }
    - {get: copy, is: canary-2}
    - {revisions: , is: *hidden}

- name: a file's hash is of what is written and accepted
  yaml: "db: {host: h, port: '${PORT:-1}'}\n"
  load: {watch: false}
  expect:
    - {revisions: , is: &first ["d74392337032a870"]}
    - {set_env: {PORT: "2"}}
    - {reload: }
    - {set: other, value: 1}
    - {revisions: , is: *first}
    - {set_env: {PORT: null}}
    - {on_section_change: db, schema: server, name: s}
    - {warnings: , mention: [[subscription_without_watch]]}
    - {write: app-config.yaml, text: "db: {host: h, port: many}\n"}
    - {reload: , error: {reason: reload_rejected, path: db.port}}
    - {revisions: , is: *first}
    - {unsubscribe: s}
    - {reload: }
    - {revisions: , is: ["b3de66fce0cefff1"]}

- name: a .env file's hash has only the values that the configuration shows
  files:
    app-config.yaml: "port: ${PORT}\npassword: ${ODD}\n"
    .env: "PORT=1\nODD=canary-1\nUNUSED=canary-1\n"
  load: {env_file: [.env]}
  expect:
    - {revisions: , is: &dotenv ["c0c31b9e54e5c0a4", &uses "f6d2655c6108b59a"]}
    - {write: .env, text: "UNUSED=canary-2\nODD=canary-2\nPORT=1\n"}
    - {reload: }
    - {revisions: , is: *dotenv}
    - {write: .env, text: "UNUSED=canary-2\nODD=canary-2\nPORT=2\n"}
    - {reload: }
    - {revisions: , is: ["3673ef60a41b066d", *uses]}
    - {write: .env, text: "PORT=2\nODD=canary-2\n"}
    - {reload: }
    - {revisions: , is: ["95a20a3d7663ad05", *uses]}

- name: a key may come from a .env file, all of whose values then count
  files:
    app-config.yaml: "a: 1\n"
    .env: "DAGSTACK_FINGERPRINT_KEY=0123456789abcdef\nUNUSED=canary\n"
  load: {env_file: [.env]}
  expect:
    - {revisions: , is: ["31c21c29186da329", "5b7b0bf46b469cb2"]}
    - {fingerprint: , is: "732fd4259f399e3c"}

- name: a store's layer gives each entry's accepted revision
  yaml: ""
  before:
    - {store_open: config}
    - {store_register: limit, schema: {}, seed: 1, is: 1}
    - {store_register: db, schema: {}, seed: {host: h, port: 1}, is: 1}
  load: {sources: [{kind: store, store: store, ids: [limit, db, absent]}]}
  expect:
    - {revisions: , is: ["db=1,limit=1"]}
    - {on_section_change: db, name: s, schema: server}
    - {store_set: db, value: {host: h, port: many}, is: 2}
    - {warnings: , mention: [["'db'", last good value]]}
    - {store_set: limit, value: 2, is: 2}
    - {revisions: , is: ["db=1,limit=2"], eventually: true}

- name: a change is counted once, and an outage is no change
  yaml: "port: 1\n"
  load: {watch: false}
  expect:
    - {write: app-config.yaml, text: "port: 2\n"}
    - {reload: }
    - {reload: }
    - {remove: app-config.yaml}
    - {reload: , error: {reason: reload_rejected, path: "", cause: source_unavailable}}
    - {write: app-config.yaml, text: "port: [\n"}
    - {reload: , error: {reason: reload_rejected, path: "", cause: parse_error}}
    - {reload: , error: {reason: reload_rejected, path: "", cause: parse_error}}
    - {set: port, value: 2}
    - metrics:
      is: |
        # HELP dagstack_config_fingerprint_info The fingerprint of the configuration in force, and its first part.
        # TYPE dagstack_config_fingerprint_info gauge
        dagstack_config_fingerprint_info{fingerprint="f75d6b025fdc8edf",content="f75d6b025fdc8edf"} 1
        # HELP dagstack_config_unfetched_secrets Lazy secrets that have not been read, which the fingerprint lacks.
        # TYPE dagstack_config_unfetched_secrets gauge
        dagstack_config_unfetched_secrets 0
        # HELP dagstack_config_source_healthy Whether the source's latest content is in force.
        # TYPE dagstack_config_source_healthy gauge
        dagstack_config_source_healthy{source="yaml:app-config.yaml"} 0
        # HELP dagstack_config_source_watched Whether the source's changes are being followed.
        # TYPE dagstack_config_source_watched gauge
        dagstack_config_source_watched{source="yaml:app-config.yaml"} 0
        # HELP dagstack_config_source_age_seconds Time since the source's content was last accepted.
        # TYPE dagstack_config_source_age_seconds gauge
        dagstack_config_source_age_seconds{source="yaml:app-config.yaml"} AGE
        # HELP dagstack_config_source_changes_accepted_total Changes of the source that were accepted.
        # TYPE dagstack_config_source_changes_accepted_total counter
        dagstack_config_source_changes_accepted_total{source="yaml:app-config.yaml"} 1
        # HELP dagstack_config_source_changes_rejected_total Changes of the source that were rejected.
        # TYPE dagstack_config_source_changes_rejected_total counter
        dagstack_config_source_changes_rejected_total{source="yaml:app-config.yaml"} 1
        # HELP dagstack_config_source_revision The source's revision in force, where that is a number.
        # TYPE dagstack_config_source_revision gauge
        # HELP dagstack_config_source_revision_info The source's revision in force.
        # TYPE dagstack_config_source_revision_info gauge
        dagstack_config_source_revision_info{source="yaml:app-config.yaml",revision="8373165102f46e10"} 1

- name: a label is escaped, masked, cut short, and never used twice
  load:
    sources:
      - {kind: memory, id: "a\"b\\c\nd", tree: {}}
      - {kind: memory, id: "redis://app:canary@cache", tree: {}}
      - {kind: memory, id: twin, tree: {}}
      - {kind: memory, id: twin, tree: {}}
      - {kind: memory, id: éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé, tree: {}}
  expect:
    - metrics:
      contains:
        - 'healthy{source="a\"b\\c\nd"} 1'
        - 'healthy{source="redis://app:[MASKED]@cache"} 1'
        - 'healthy{source="twin"} 1'
        - 'healthy{source="twin #2"} 1'
        - 'healthy{source="éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé...7ec523e41e932b6f"} 1'
