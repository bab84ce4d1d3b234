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

- name: a ConfigMap through a kubeconfig's context, whose certificate is faulty
  files:
    kubeconfig: |
      current-context: other
      contexts: [{name: shop, context: {cluster: a, user: a}}]
      clusters: [{name: a, cluster: {server: "https://a.invalid"}}]
      users: [{name: a, user: {token: canary-token, client-certificate-data: Y2FuYXJ5, client-key-data: Y2FuYXJ5}}]
  load:
    sources: [{kind: kubernetes, namespace: "", name: app, kubeconfig: kubeconfig, context: shop}]
  hidden: [canary, Y2FuYXJ5]
  load_error: {reason: source_unavailable, mentions: [default/app, client-certificate-data]}

- name: a Secret through a kubeconfig's context, whose certificate is faulty
  yaml: "a: ${secret:k8ssecret:db#user:-canary-default}\n"
  files:
    kubeconfig: |
      current-context: other
      contexts: [{name: shop, context: {cluster: a, user: a}}]
      clusters: [{name: a, cluster: {server: "https://a.invalid"}}]
      users: [{name: a, user: {token: canary-token, client-certificate-data: Y2FuYXJ5, client-key-data: Y2FuYXJ5}}]
  load:
    eager_secrets: true
    secret_sources: [{kind: kubernetes, kubeconfig: kubeconfig, context: shop}]
  hidden: [canary, Y2FuYXJ5]
  load_error: {reason: secret_backend_unavailable, mentions: [client-certificate-data]}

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
