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
