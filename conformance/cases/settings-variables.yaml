# Which variables reach a schema's fields.

- name: a .env file sets fields with no prefix, and the process wins over it
  files: {.env: "NAME=shop\nPORT=5\nDB_POOL_SIZE=6\nUNRELATED=1\n"}
  env: {PORT: "7"}
  load: {schema: app, no_file: true, env_file: [.env], strict_keys: true}
  expect:
    - {settings: , like: {name: shop, port: 7, db: {pool_size: 6}}}

- name: the variables count where that file is missing
  env: {NAME: shop, PORT: "7"}
  load: {schema: app, no_file: true, env_file: [.env]}
  expect:
    - {settings: , like: {name: shop, port: 7}}

- name: the prefix counts in any case
  files: {.env: "app_name=shop\nAPP_PORT=1\n"}
  env: {app_port: "2", App_Db__Pool_Size: "3", apple: "4"}
  load: {schema: app, no_file: true, env_prefix: APP, env_file: [.env], strict_keys: true}
  expect:
    - {settings: , like: {name: shop, port: 2, db: {pool_size: 3}}}

- name: two spellings must agree
  env: {APP_NAME: shop, app_port: "2", APP_PORT: "3"}
  load: {schema: app, no_file: true, env_prefix: APP_}
  load_error: {reason: validation_failed, path: port, mentions: [APP_PORT and app_port both set it]}
