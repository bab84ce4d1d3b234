- name: a dotted key that spells a lower layer's path
  files: {app-config.yaml: "db: {port: 1}\n", app-config.local.yaml: "db.port: 2\n"}
  load_error:
    reason: validation_failed
    path: db\.port
    source_id: "yaml:app-config.local.yaml"
    line: 1
    mentions: ["db: {port: …}"]

- name: such a key deeper down, and with an index
  files: {app-config.yaml: "a: {nodes: [{url: x}]}\n", app-config.local.yaml: "a:\n  nodes[0].url: y\n"}
  load_error: {reason: validation_failed, line: 2, mentions: ["a.nodes[0].url", whole list]}

- name: such a key is rejected at a reload
  files: {app-config.yaml: "db: {port: 1}\n", app-config.local.yaml: "db: {port: 2}\n"}
  load: {watch: false}
  expect:
    - {write: app-config.local.yaml, text: "db.port: 3\n"}
    - {reload: , error: {reason: reload_rejected, path: db\.port, cause: validation_failed}}
    - {get_int: db.port, is: 2}

- name: any other dotted key is a key
  files:
    app-config.yaml: "labels: {app: a}\nlog: {level: 1}\nlog.level: 2\n"
    app-config.local.yaml: "labels: {app.kubernetes.io/name: b}\nlog.level: 3\n"
  expect:
    - {get: "", is: {labels: {app: a, app.kubernetes.io/name: b}, log: {level: 1}, log.level: 3}}

- name: a YAML file that SOPS has encrypted
  files:
    app-config.yaml: "db: {password: plain}\n"
    app-config.local.yaml: |
      db:
          password: ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]
      sops:
          mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]
          version: 3.9.0
  load_error: {reason: parse_error, source_id: "yaml:app-config.local.yaml", line: 3, mentions: [SOPS, decrypt]}

- name: a JSON file that SOPS has encrypted
  files:
    c.json: '{"keys": ["ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]"], "sops": {"version": "3.9.0"}}'
  load: {path: c.json}
  load_error: {reason: parse_error, source_id: "json:c.json", mentions: [SOPS]}

- name: a section that is merely named sops
  yaml: "sops: {version: 3.9.0, mac: none}\n"
  expect:
    - {get_string: sops.mac, is: none}

- name: a reference in a default is warned of once, and when a reload brings it
  yaml: "a: &a ${A:-${B}}\nb: *a\nc: ${A:-$1}\nd: ${A:-$${B}}\n"
  load: {watch: false}
  warnings: [["app-config.yaml:1:", "default of A"]]
  expect:
    - {write: app-config.yaml, text: "password: ${C:-s3cret-${D}}\n"}
    - {reload: }
    - {warnings: , mention: [[password, default of C]]}
  hidden: [s3cret-]
