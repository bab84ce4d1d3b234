# Every source has a fixed key or token and the scripted server's address, so none looks for credentials.

- name: a secret of AWS Secrets Manager is read whole or by its fields, and rotates
  yaml: "whole: ${secret:aws:db}\nuser: ${secret:aws:db#user}\nother: ${secret:aws:db#other:-default}\n"
  server:
    /: {status: 200, body: {VersionId: v1, SecretString: '{"user": "canary-old"}'}}
  load: &aws
    eager_secrets: true
    secret_sources:
      - kind: aws
        endpoint: "http://<server>"
        region: eu-west-1
        access_key_id: id
        secret_access_key: canary-key
        session_token: canary-session
        poll_interval: 1
  expect:
    - {get: "", is: {whole: '{"user": "canary-old"}', user: canary-old, other: default}}
    - {snapshot: , is: {whole: "[MASKED]", user: "[MASKED]", other: "[MASKED]"}}
    - {resolve_secret: "db#user", scheme: aws, is: {value: canary-old, version: v1, expires: false}}
    - {on_change: user, name: s}
    - {serve: {/: {status: 200, body: {VersionId: v2, SecretString: '{"user": "canary-new"}'}}}}
    - {events: s, like: [{old_value: canary-old, new_value: canary-new}]}

- name: a default stands in for a secret that AWS lacks
  yaml: &aws-default "a: ${secret:aws:db:-canary-default}\n"
  server: {/: {status: 400, body: {__type: ResourceNotFoundException}}}
  load: *aws
  expect: [{get: a, is: canary-default}]

- name: AWS denies a read that has a default
  yaml: *aws-default
  server: {/: {status: 400, body: {__type: AccessDeniedException, Message: not canary-session}}}
  load: *aws
  hidden: [canary]
  load_error: {reason: secret_permission_denied, path: a, mentions: [AccessDeniedException, "not [MASKED]"]}

- name: AWS throttles a read that has a default
  yaml: *aws-default
  server: {/: {status: 400, body: {__type: ThrottlingException}}}
  load: *aws
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable, path: a, mentions: [throttled]}

- name: half of an AWS key is refused
  yaml: *aws-default
  server: {}
  load: {secret_sources: [{kind: aws, endpoint: "http://<closed>", access_key_id: "", secret_access_key: canary-key}]}
  hidden: [canary]
  load_error: {reason: validation_failed, mentions: [access_key_id]}

- name: an AWS parameter is a secret
  yaml: "a: ${secret:awsssm:/shop/key}\n"
  server: {/: {status: 200, body: {Parameter: {Name: /shop/key, Type: String, Value: plain, Version: 3}}}}
  load: &awsssm
    eager_secrets: true
    secret_sources:
      - {kind: aws_parameter, endpoint: "http://<server>", region: r, access_key_id: id, secret_access_key: canary-key}
  expect:
    - {snapshot: , is: {a: "[MASKED]"}}
    - {resolve_secret: /shop/key, scheme: awsssm, is: {value: plain, version: "3", expires: false}}

- name: Parameter Store is down for a read that has a default
  yaml: "a: ${secret:awsssm:/shop/key:-canary-default}\n"
  server: {/: {status: 503, body: {}}}
  load: *awsssm
  hidden: [canary]
  load_error: {reason: secret_backend_unavailable, mentions: [answered 503]}

- name: a path of AWS parameters is a layer, in which each SecureString is masked
  server:
    /:
      status: 200
      body:
        Parameters:
          - {Name: /shop/db/host, Type: String, Value: db-1}
          - {Name: /shop/db/pool/size, Type: String, Value: "8"}
          - {Name: /shop/db/dsn, Type: SecureString, Value: canary-dsn}
  load:
    sources:
      - {kind: memory, id: base, tree: {db: {host: localhost, pool_size: 1}}}
      - &layer
        kind: aws_parameter
        path: /shop
        endpoint: "http://<server>"
        region: eu-west-1
        access_key_id: id
        secret_access_key: canary-key
        session_token: canary-session
  expect:
    - {get_int: db.pool_size, is: 8}
    - {get_string: db.dsn, is: canary-dsn}
    - {snapshot: , is: {db: {host: db-1, pool_size: "8", dsn: "[MASKED]"}}}

- name: a path of AWS parameters, quoted back
  server: {"*": {status: 403}}
  load: {sources: [*layer]}
  hidden: [canary]
  load_error: {reason: source_unavailable, mentions: [you sent, "[MASKED]"]}

- name: a Google secret is read and rotates
  yaml: "a: ${secret:gcp:db}\nb: ${secret:gcp:absent:-default}\n"
  server:
    /v1/projects/shop/secrets/db/versions/latest:access: {status: 200, body: {name: versions/1, payload: {data: b2xk}}}
    "*": {status: 404, body: {error: {status: NOT_FOUND}}}
  load: &gcp
    eager_secrets: true
    secret_sources: [{kind: gcp, endpoint: "http://<server>", project: shop, token: canary-token, poll_interval: 1}]
  expect:
    - {get: "", is: {a: old, b: default}}
    - {on_change: a, name: s}
    - serve:
        /v1/projects/shop/secrets/db/versions/latest:access: {status: 200, body: {name: versions/2, payload: {data: bmV3}}}
    - {events: s, like: [{old_value: old, new_value: new}]}

- name: a Google secret, quoted back
  yaml: "a: ${secret:gcp:db:-canary-default}\n"
  server: {"*": {status: 403}}
  load: *gcp
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [you sent, "[MASKED]"]}

- name: a Google credentials file of a type that is not supported
  files: {app-config.yaml: "a: ${secret:gcp:shop/db:-canary-default}\n", adc.json: '{"type": "canary"}'}
  server: {}
  load: {eager_secrets: true, secret_sources: [{kind: gcp, endpoint: "http://<closed>", credentials_file: adc.json}]}
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [not supported]}

- name: an Azure secret is read and rotates
  yaml: "a: ${secret:azure:db}\nb: ${secret:azure:absent:-default}\n"
  server:
    /secrets/db/: {status: 200, body: {id: secrets/db/1, value: old}}
    "*": {status: 404, body: {error: {code: SecretNotFound}}}
  load: &azure
    eager_secrets: true
    secret_sources: [{kind: azure, vault: "http://<server>", token: canary-token, poll_interval: 1}]
  expect:
    - {get: "", is: {a: old, b: default}}
    - {on_change: a, name: s}
    - {serve: {/secrets/db/: {status: 200, body: {id: secrets/db/2, value: new}}}}
    - {events: s, like: [{old_value: old, new_value: new}]}

- name: an Azure secret, quoted back
  yaml: "a: ${secret:azure:db:-canary-default}\n"
  server: {"*": {status: 403}}
  load: *azure
  hidden: [canary]
  load_error: {reason: secret_permission_denied, mentions: [you sent, "[MASKED]"]}
