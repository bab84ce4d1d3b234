# The default of a union belongs to one variant, and gives nothing to another.

- name: a variable chooses another variant
  env: {APP_MAIL_KIND: api}
  load: &load
    no_file: true
    env_prefix: APP_
    schema: &schema |
      {"type": "object", "properties": {"chosen": {"type": "string"}, "shown": {}, "mail": {
        "default": {"kind": "smtp", "port": 26, "relay": "r"},
        "oneOf": [
          {"type": "object", "required": ["kind"], "additionalProperties": false, "properties": {
            "kind": {"const": "smtp"}, "port": {"type": "integer", "default": 25}, "relay": {"type": "string"}}},
          {"type": "object", "required": ["kind"], "additionalProperties": false, "properties": {
            "kind": {"const": "api"}, "port": {"type": "integer", "default": 443}}}]}}}
  expect:
    - {settings: , is: {mail: {kind: api, port: 443}}}
    - {has: mail.relay, is: false}

- name: the same variant keeps the rest of the default
  env: {APP_MAIL_KIND: smtp, APP_MAIL_RELAY: other}
  load: *load
  expect:
    - {settings: , is: {mail: {kind: smtp, port: 26, relay: other}}}

- name: an override chooses another variant, until it ends
  load: *load
  expect:
    - {override: o, value: {mail.kind: api}}
    - {settings: , is: {mail: {kind: api, port: 443}}}
    - {restore: o}
    - {settings: , is: {mail: {kind: smtp, port: 26, relay: r}}}

- name: an override goes back to the default's variant
  env: {APP_MAIL_KIND: api}
  load: *load
  expect:
    - {override: o, value: {mail.kind: smtp}}
    - {settings: , is: {mail: {kind: smtp, port: 26, relay: r}}}

- name: a reference chooses the variant
  yaml: "chosen: api\nmail:\n  kind: ${ref:chosen}\n"
  load: {schema: *schema}
  expect:
    - {settings: , is: {chosen: api, mail: {kind: api, port: 443}}}
    - {set: chosen, value: smtp}
    - {get: mail, is: {kind: smtp, port: 26, relay: r}}

- name: without a tag, a key of another variant chooses it
  yaml: "store: {bucket: b}\n"
  load:
    schema: |
      {"type": "object", "properties": {"store": {"default": {"folder": "f"}, "anyOf": [
        {"type": "object", "additionalProperties": false, "properties": {"folder": {"type": "string"}}},
        {"type": "object", "additionalProperties": false, "properties": {"bucket": {"type": "string"}}}]}}}
  expect:
    - {settings: , is: {store: {bucket: b}}}
