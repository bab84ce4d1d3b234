- name: with no token
  yaml: "a: ${secret:vault:kv/db#user}\n"
  server: &vault
    /v1/kv/data/db: {status: 200, body: {data: {data: {user: app}}}}
    "*": {status: 403}
  load: {secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: agent}}]}
  expect: [{get: a, is: app}]

- name: the token in a file never shows, even where the server quotes it
  files: {app-config.yaml: "a: ${secret:vault:kv/db#user}\n", token: "canary-token\n"}
  server: *vault
  load: {secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: agent, token_file: token}}]}
  hidden: [canary]
  expect:
    - {get: a, is: app}
    - {resolve_secret: kv/other, scheme: vault, error: secret_permission_denied}

- name: dynamic credentials change together, and never show
  yaml: "db:\n  user: ${secret:vault:db/creds/app#username}\n  password: ${secret:vault:db/creds/app#password}\n"
  server:
    /v1/sys/internal/ui/mounts/db/creds/app: {status: 200, body: {data: {path: db/, type: database}}}
    /v1/db/creds/app:
      status: 200
      body: {lease_id: one, lease_duration: 3600, renewable: true, data: {username: canary-1, password: canary-first}}
    /v1/sys/leases/lookup: {status: 200, body: {data: {ttl: 3600}}}
    "*": {status: 404, body: {errors: [unsupported path]}}
  load: {watch: false, eager_secrets: true, secret_sources: [{kind: vault, addr: "http://<server>", auth: {kind: agent}}]}
  hidden: [canary]
  expect:
    - serve:
        /v1/db/creds/app:
          status: 200
          body: {lease_id: two, lease_duration: 3600, renewable: true, data: {username: canary-2, password: canary-second}}
    - {refresh_secrets: }
    - {get: db, is: {user: canary-1, password: canary-first}}
    - {serve: {/v1/sys/leases/lookup: {status: 400, body: {errors: [invalid lease]}}}}
    - {refresh_secrets: }
    - {get: db, is: {user: canary-2, password: canary-second}}
    - {snapshot: , is: {db: {user: "[MASKED]", password: "[MASKED]"}}}
    - {get_int: db.user, error: type_mismatch}
