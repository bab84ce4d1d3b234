# A source that one URL names. The form of each kind's URL is tested in the core.

- name: a document is a layer above the files
  yaml: "a: 1\nb: 1\n"
  server: {/app.json: {status: 200, body: {b: 2}}}
  load:
    path: app-config.yaml
    sources: [{kind: url, url: "http://<server>/app.json#timeout=30s"}]
  expect:
    - {snapshot: , is: {a: 1, b: 2}}
    - {explain: b, like: {source_id: "http://<server>/app.json"}}
    - {serve: {/app.json: {status: 200, body: {b: 3}}}}
    - {reload: }
    - {get_int: b, is: 3}

- name: a server's text is substituted only if the URL asks for it
  server:
    /plain.json: {status: 200, body: {plain: "${NAME}"}}
    /asked.json: {status: 200, body: {asked: "${NAME}"}}
  process_env: {NAME: shop}
  load:
    sources:
      - {kind: url, url: "http://<server>/plain.json"}
      - {kind: url, url: "http://<server>/asked.json#interpolate=true"}
  expect:
    - {snapshot: , is: {plain: "${NAME}", asked: shop}}

- name: the load's variables give what the URL leaves out
  process_env: {VAULT_ADDR: "http://127.0.0.1:1"}
  load:
    sources: [{kind: url, url: "vault://kv/db"}]
  load_error: {reason: validation_failed, mentions: [VAULT_TOKEN]}

- name: a credential is hidden, whether the URL or a variable gives it
  server: {"*": {status: 403}}
  process_env: {CONSUL_HTTP_TOKEN: canary-variable}
  load:
    sources: [{kind: url, url: "consul://u:canary-url@<server>/app"}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["403", "[MASKED]"]}

- name: a source that has loaded prints no credential
  server: {"*": {status: 200, body: {a: 1}}}
  load:
    sources: [{kind: url, url: "http://<server>/a?sig=canary-query#token=canary-token"}]
  hidden: [canary]
  expect:
    - {source_ids: , is: ["http://<server>/a"]}

- name: an unknown scheme
  load:
    sources: [{kind: url, url: "redis://u:canary-url@127.0.0.1:1"}]
  hidden: [canary]
  load_error: {reason: validation_failed, mentions: [etcd, sqlite]}

- name: a misspelt option
  load:
    sources: [{kind: url, url: "sqlite:app.db#table=t&timeuot=canary"}]
  hidden: [canary]
  load_error: {reason: validation_failed, mentions: [timeuot]}
