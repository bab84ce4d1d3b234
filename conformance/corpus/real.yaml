- name: Backstage in production
  load: {path: backstage/app-config.yaml}
  env:
    DAGSTACK_ENV: production
    GITHUB_TOKEN: "0123 #github"
    AUTH_GOOGLE_CLIENT_ID: "007"
    AUTH_GOOGLE_CLIENT_SECRET: "google: s3cret"
  hidden: ["0123 #github", "google: s3cret"]
  expect:
    - {source_ids: , is: ["yaml:backstage/app-config.yaml", "yaml:backstage/app-config.production.yaml"]}
    - {get: app, is: {title: Kpt Backstage Plugins, baseUrl: "http://localhost:7007"}}
    - {get: backend.listen, is: {port: 7007, host: 0.0.0.0}}
    - {get_list: backend.cors.methods, is: [GET, POST, PUT, DELETE]}
    - {get_string: "backend.csp.connect-src[0]", is: "'self'"}
    - {get_string: backend.database.connection, is: ":memory:"}
    - {get_bool: proxy./test.changeOrigin, is: true}
    - {get: configAsData.clusterLocatorMethod, is: {type: in-cluster, authProvider: google}}
    - {get_string: "integrations.github[0].token", is: "0123 #github"}
    - {get_string: auth.providers.google.development.clientId, is: "007"}
    - {get_section: backend.listen, schema: server, is: {host: 0.0.0.0, port: 7007}}
    - explain: app.baseUrl
      like:
        source_id: "yaml:backstage/app-config.production.yaml"
        overridden: [{value: "http://localhost:3000", source_id: "yaml:backstage/app-config.yaml"}]
    - snapshot:
      like:
        integrations: {github: [{host: github.com, token: "[MASKED]"}]}
        auth: {providers: {google: {development: {clientId: "007", clientSecret: "[MASKED]"}}}}

- name: Backstage without its variables
  load: {path: backstage/app-config.yaml}
  load_error:
    reason: env_unresolved
    path: "integrations.github[0].token"
    mentions: [GITHUB_TOKEN, AUTH_GOOGLE_CLIENT_ID, AUTH_GOOGLE_CLIENT_SECRET]

- name: Milvus
  load: {path: milvus.yaml}
  expect:
    - {get_string: etcd.endpoints, is: "localhost:2379"}
    - {get_string: etcd.rootPath, is: by-dev}
    - {get_bool: etcd.ssl.enabled, is: false}
    - {get_number: etcd.ssl.tlsMinVersion, is: 1.3}
    - {get: etcd.auth, is: {enabled: false, userName: null, password: null}}
    - {get_int: metastore.snapshot.ttl, is: 86400}
    - {get_int: minio.port, is: 9000}
    - {get_string: minio.secretAccessKey, is: minioadmin}
    - {get_string: proxy.accessLog.formatters.base.format, contains: ["[$time_now]", "$user_name"]}
    - {get_int: minio.prot, error: {reason: missing, mentions: [port]}}
    - {snapshot: , like: {minio: {secretAccessKey: "[MASKED]", bucketName: a-bucket}}}

- name: Milvus under user.yaml, a variable and the overlay
  files: {user.yaml: "common:\n  chanNamePrefix:\n    cluster: bar\n"}
  chdir: .
  load:
    sources: [{kind: directory, files: [milvus.yaml, user.yaml], dirs: [.]}, {kind: env, prefix: MILVUS_}]
  expect:
    - {on_change: common, name: s}
    - explain: &key common.chanNamePrefix.cluster
      like: {value: bar, source_id: "yaml:./user.yaml", line: 3}
    - {set_env: {MILVUS_COMMON_CHANNAMEPREFIX_CLUSTER: foo}}
    - {reload: }
    - {explain: *key, like: &foo {value: foo, source_id: "env:MILVUS_", variables: [MILVUS_COMMON_CHANNAMEPREFIX_CLUSTER]}}
    - {set: *key, value: baz}
    - {explain: *key, like: {value: baz, source_id: overlay}}
    - {unset: *key}
    - {get_string: *key, error: missing}
    - {explain: *key, like: {absent: true, source_id: overlay}}
    - {reset: *key}
    - {get_string: *key, is: foo}
    - {explain: *key, like: *foo}
    - {get_string: etcd.rootPath, is: by-dev}
    - events: s
      like:
        - {path: *key, old_value: bar, new_value: foo}
        - {path: *key, old_value: foo, new_value: baz}
        - {path: *key, old_value: baz, new_value: null}
        - {path: *key, old_value: null, new_value: foo}

- name: SkyWalking writes defaults in another dialect
  load: {paths: [skywalking-application.yml]}
  load_error: {reason: parse_error, path: cluster.selector, line: 17, mentions: [":-"]}

- name: Spring with two documents
  load: {sources: [{kind: yaml, path: spring-genai-application.yml, interpolate: false}]}
  load_error: {reason: parse_error, path: "", mentions: [document]}

- name: Spring with two documents and defaults in another dialect
  load: {paths: [spring-genai-application.yml]}
  env: {AZURE_OPENAI_KEY: k, AZURE_OPENAI_ENDPOINT: e}
  load_error: {reason: parse_error}

- name: Spring with a document for each profile
  load: {paths: [spring-profiles-application.yml]}
  load_error: {reason: parse_error, path: "", mentions: [document]}
