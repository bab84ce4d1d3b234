- name: a file loses one trailing newline and nothing else
  files:
    app-config.yaml: |
      one: ${secret:file:one}
      two: ${secret:file:db/two}
      windows: ${secret:file:windows}
      empty: ${secret:file:empty:-unused}
      absent: ${secret:file:absent:-default}
    secrets/one: " a \n"
    secrets/db/two: "b\n\n"
    secrets/windows: "c\r\n"
    secrets/empty: ""
  load: &files {eager_secrets: true, secret_sources: [{kind: file, root: secrets}]}
  expect:
    - {get: "", is: {one: " a ", two: "b\n", windows: c, empty: "", absent: default}}
    - {resolve_secret: db/two, scheme: file, is: {value: "b\n", version: null, expires: false}}
    - {resolve_secret: ../app-config.yaml, scheme: file, error: secret_permission_denied}

- name: a file that does not exist
  yaml: "a: ${secret:file:absent}\n"
  load: *files
  load_error: {reason: secret_unresolved, path: a, mentions: [secrets/absent]}

- name: a path out of the root, even with a default
  files: {app-config.yaml: "a: ${secret:file:../outside:-d}\n", secrets/x: x, outside: canary-outside}
  load: *files
  hidden: [canary]
  load_error: {reason: secret_permission_denied, path: a}

- name: a link out of the root
  files: {app-config.yaml: "a: ${secret:file:link:-d}\n", secrets/link: {symlink: ../outside}, outside: canary-outside}
  load: *files
  hidden: [canary]
  load_error: {reason: secret_permission_denied, path: a}

- name: a file that is not text
  files: {app-config.yaml: "a: ${secret:file:key:-d}\n", secrets/key: [canary-key, {bytes: [0xFF]}]}
  load: *files
  hidden: [canary]
  load_error: {reason: secret_unresolved, path: a, mentions: [UTF-8]}

# These run against a scripted server. The server tests have the real ones.

- name: Vault's fields and versions
  yaml: |
    user: ${secret:vault:kv/db#user}
    port: ${secret:vault:kv/db#port}
    old: ${secret:vault:kv/db?version=1}
    no_field: ${secret:vault:kv/db#other:-default}
    no_secret: ${secret:vault:kv/other:-default}
  server: &vault
    /v1/kv/data/db: {status: 200, body: {data: {data: {user: app, port: 5432}, metadata: {version: 2}}}}
    /v1/kv/data/db?version=1: {status: 200, body: {data: {data: {user: earlier}, metadata: {version: 1}}}}
    /v1/kv/data/denied: {status: 403, body: {errors: [permission denied]}}
    /v1/kv/data/sealed: {status: 503, body: {errors: [Vault is sealed]}}
    /v1/auth/approle/login: &granted {status: 200, body: {auth: {client_token: t, lease_duration: 0, renewable: false}}}
    /v1/auth/cluster/login: *granted
    "*": {status: 404, body: {errors: []}}
  load: &token
    eager_secrets: true
    secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: token, token: t}}]
  expect:
    - {get: "", is: {user: app, port: "5432", old: earlier, no_field: default, no_secret: default}}
    - {resolve_secret: "kv/db#user", scheme: vault, is: {value: app, version: "2", expires: false}}

- name: a Vault mount of KV version 1, with a slash in its name
  yaml: "a: ${secret:vault:team/kv/db#user:-default}\n"
  server:
    /v1/sys/internal/ui/mounts/team/kv/db: {status: 200, body: {data: {path: team/kv/, type: kv, options: null}}}
    /v1/team/kv/db: {status: 200, body: {lease_duration: 3600, data: {user: app}}}
    "*": {status: 403, body: {errors: [permission denied]}}
  load: *token
  expect:
    - {get_string: a, is: app}

- name: a Vault secret with several fields needs one named, even with a default
  yaml: "a: ${secret:vault:kv/db:-d}\n"
  server: *vault
  load: *token
  load_error: {reason: secret_unresolved, path: a, mentions: ["reference resolved to object; specify a sub-key with '#field'"]}

- name: Vault denies a read that has a default
  yaml: "a: ${secret:vault:kv/denied:-d}\n"
  server: *vault
  load: *token
  load_error: {reason: secret_permission_denied, path: a}

- name: Vault is sealed for a read that has a default
  yaml: "a: ${secret:vault:kv/sealed:-d}\n"
  server: *vault
  load: *token
  load_error: {reason: secret_backend_unavailable, path: a, mentions: [sealed]}

- name: an AppRole login serves references and a layer, whose fields are all masked
  server: *vault
  load:
    sources: [{kind: memory, id: base, tree: {name: "${secret:vault:kv/db#user}"}}, {kind: vault, path: kv/db, at: db}]
    secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: approle, role_id: r, secret_id: s}}]
  expect:
    - {get_string: name, is: app}
    - {get_string: db.user, is: app}
    - {get_int: db.port, is: 5432}
    - {snapshot: , is: {name: "[MASKED]", db: {user: "[MASKED]", port: "[MASKED]"}}}

- name: a Kubernetes login at another mount
  files: {app-config.yaml: "a: ${secret:vault:kv/db#user}\n", jwt: "j\n"}
  server: *vault
  load:
    secret_sources:
      - {kind: vault, addr: "http://<server>", auth: {kind: kubernetes, role: app, jwt_path: jwt, mount_point: cluster}}
  expect: [{get: a, is: app}]

- name: a Kubernetes Secret
  yaml: "a: ${secret:k8ssecret:db#user}\nb: ${secret:k8ssecret:db#other:-default}\n"
  server:
    /api/v1/namespaces/shop/secrets/db: {status: 200, body: {kind: Secret, metadata: {resourceVersion: "7"}, data: {user: YXBw}}}
  load: {secret_sources: [{kind: kubernetes, namespace: shop, api_server: "http://<server>", token: t}]}
  expect: [{get: "", is: {a: app, b: default}}]
