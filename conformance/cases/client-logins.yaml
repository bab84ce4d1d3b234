# The settings and logins of the servers' own clients. As in canary.yaml, no error may show the word "canary".

- name: Consul's token file, namespace and partition
  files: {token: "canary-token\n"}
  server: {"*": {status: 403}}
  load:
    sources: [{kind: consul, address: "http://<server>", prefix: app, token_file: token, namespace: team, partition: east}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["ns=team&partition=east", "[MASKED]"]}

- name: Consul's login from a variable
  server: {"*": {status: 403}}
  process_env: {CONSUL_HTTP_AUTH: "u:canary@/:password"}
  load:
    sources: [{kind: url, url: "consul://<server>/app"}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["403", "[MASKED]"]}

- name: a login in the API server's address
  server: {"*": {status: 403}}
  load:
    sources: [{kind: kubernetes, namespace: n, name: app, api_server: "http://u:canary-url@<server>"}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["403", "[MASKED]"]}

- name: a login in the API server's address, beside a token
  server: {}
  load:
    sources: [{kind: kubernetes, namespace: n, name: app, api_server: "http://u:canary-url@<closed>", token: canary-token}]
  hidden: [canary]
  load_error: {reason: validation_failed, mentions: [only one]}

- name: a kubeconfig's context names the server and the namespace
  files:
    kubeconfig: |
      current-context: down
      contexts:
        - {name: down, context: {cluster: down}}
        - {name: shop, context: {cluster: up, namespace: shop}}
      clusters:
        - {name: down, cluster: {server: "http://<closed>"}}
        - {name: up, cluster: {server: "http://<server>"}}
    app-config.yaml: "password: ${secret:k8ssecret:db}\n"
  server:
    /api/v1/namespaces/shop/configmaps:
      {status: 200, body: {metadata: {resourceVersion: "1"}, items: [{data: {name: found}}]}}
    /api/v1/namespaces/shop/secrets/db: {status: 200, body: {metadata: {resourceVersion: "1"}, data: {value: Zm91bmQ=}}}
  load:
    path: app-config.yaml
    watch: false
    sources: [{kind: kubernetes, namespace: "", name: app, kubeconfig: kubeconfig, context: shop}]
    secret_sources: [{kind: kubernetes, kubeconfig: kubeconfig, context: shop}]
  expect:
    - {get_string: name, is: found}
    - {get_string: password, is: found}

- name: a kubeconfig's token, unreachable
  files:
    kubeconfig: |
      current-context: a
      contexts: [{name: a, context: {cluster: a, user: a}}]
      clusters: [{name: a, cluster: {server: "https://<closed>"}}]
      users: [{name: a, user: {token: canary-token}}]
  server: {}
  load:
    sources: [{kind: kubernetes, namespace: n, name: app, kubeconfig: kubeconfig}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: [cannot reach]}

- name: PostgreSQL's password from a variable, unreachable
  server: {}
  process_env: {PGPASSWORD: canary-password, PGDATABASE: shop}
  load:
    sources: [{kind: sql, url: "postgresql://u@<closed>", table: t}]
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: ["<closed>/shop"]}

- name: a server's name that no certificate can have
  server: {}
  load:
    sources: [{kind: http, url: "https://<closed>/a", tls: {server_name: "not a name"}}]
  load_error: {reason: source_unavailable, mentions: [not a name]}
