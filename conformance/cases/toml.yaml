- name: each kind of value, in the order written
  files:
    c.toml: |
      zebra = "z"
      count = 1_000
      mode = 0o755
      bits = 0b101
      ratio = 1.5
      on = true
      when = 1979-05-27 07:32:00Z
      path = 'C:\temp'
      db.host = "h"
      [[servers]]
      port = 1
      [[servers]]
      port = 2
  load: {paths: [c.toml]}
  expect:
    - get: ""
      in_order:
        {zebra: z, count: 1000, mode: 493, bits: 5, ratio: 1.5, "on": true, when: "1979-05-27 07:32:00Z", path: 'C:\temp',
         db: {host: h}, servers: [{port: 1}, {port: 2}]}
    - {source_ids: , is: ["toml:c.toml"]}

- name: values have their lines and columns
  files: {c.toml: "# é\n\"é\" = 1\n\n[db]\nport = \"x\"\nhosts = [\n  \"a\",\n]\n"}
  load: {paths: [c.toml]}
  expect:
    - {explain: é, like: {line: 2, column: 7}}
    - {explain: db, like: {line: 4, column: 2}}
    - {explain: "db.hosts[0]", like: {line: 7, column: 3}}
    - {get_int: db.port, error: {reason: type_mismatch, source_id: "toml:c.toml", line: 5, column: 8}}

- name: layers may be TOML, over TOML or over YAML
  files:
    app.toml: "a = 1\nb = 1\nc = 1\n"
    app.local.yaml: "b: 2\n"
    app.prod.toml: "c = 3\n"
  env: {DAGSTACK_ENV: prod}
  load: {path: app.toml}
  expect:
    - {get: "", is: {a: 1, b: 2, c: 3}}

- name: a TOML layer over a YAML file
  files: {app-config.yaml: "a: 1\n", app-config.local.toml: "a = 2\n"}
  expect:
    - {get: a, is: 2}

- name: a directory's file
  files: {configs/a.toml: "a = 1\n"}
  chdir: .
  load: {sources: [{kind: directory, files: [a.toml]}]}
  expect:
    - {get: a, is: 1}

- name: a TOML source beats the extension, and may leave references alone
  files: {a.conf: 'a = "${A}"', b.conf: 'b = "${A}"'}
  process_env: {A: x}
  load: {sources: [{kind: toml, path: a.conf}, {kind: toml, path: b.conf, interpolate: false}]}
  expect:
    - {get: "", is: {a: x, b: "${A}"}}

- name: over HTTP, by the extension or by the option
  server: {/a.toml: {status: 200, body: "a = 1\n"}, /b: {status: 200, body: "b = 2\n"}}
  load: {sources: [{kind: http, url: "http://<server>/a.toml"}, {kind: http, url: "http://<server>/b", format: toml}]}
  expect:
    - {get: "", is: {a: 1, b: 2}}

- name: variables and secrets
  files: {c.toml: "port = \"${PORT}\"\nhost = '${HOST:-h}'\npin = \"${secret:env:PIN}\"\n"}
  env: {PORT: "5", PIN: "canary\"\nx = 1"}
  load: {paths: [c.toml]}
  hidden: [canary]
  expect:
    - {get_int: port, is: 5}
    - {snapshot: , is: {port: "5", host: h, pin: "[MASKED]"}}

- name: a reference without quotes
  files: {c.toml: "a = 1\nport = ${PORT}\n"}
  load: {paths: [c.toml]}
  load_error: {reason: parse_error, line: 2, mentions: [needs quotes]}

- name: an error does not quote its line
  files: {c.toml: "password = canary\n"}
  load: {paths: [c.toml]}
  hidden: [canary]
  load_error: {reason: parse_error, line: 1, column: 12}

- name: a duplicate key
  files: {c.toml: "port = 1\nport = 2\n"}
  load: {paths: [c.toml]}
  load_error: {reason: parse_error, line: 2, mentions: ["duplicate key 'port'"]}

- name: a number keeps its text, and a long integer its digits
  files: {c.toml: "long = 123456789012345678901234567890\n[flags.f]\nallow = [1.10, 0x1F]\n"}
  load: {paths: [c.toml]}
  expect:
    - {get_string: long, is: "123456789012345678901234567890"}
    - {flags: }
    - {enabled: f, customer_id: "1.10", is: true}
    - {enabled: f, customer_id: "0x1F", is: true}
    - {enabled: f, customer_id: "1.1", is: false}

- name: Windows line ends and a byte-order mark
  files: {c.toml: [{bytes: [0xEF, 0xBB, 0xBF]}, "a = \"\"\"\r\nx\r\ny\"\"\"\r\nb = 1\r\n"]}
  load: {paths: [c.toml]}
  expect:
    - {get: "", is: {a: "x\ny", b: 1}}
    - {explain: b, like: {line: 4, column: 5}}

- name: brackets nested too deeply
  files: {c.toml: ["a = ", {repeat: "[", times: 100000}]}
  load: {paths: [c.toml]}
  bounded: true
  load_error: {reason: parse_error, mentions: [limit]}

- name: brackets just past the parser's limit
  files: {c.toml: ["a = ", {repeat: "[", times: 90}, {repeat: "]", times: 90}]}
  load: {paths: [c.toml]}
  load_error: {reason: parse_error, mentions: [limit of 80]}

- name: dotted keys and brackets nested too deeply together
  files: {c.toml: [{repeat: "a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a = {", times: 79}, {repeat: "}", times: 79}]}
  load: {paths: [c.toml]}
  load_error: {reason: parse_error, mentions: [limit of 128]}

- name: a table and its key nested too deeply together
  files: {c.toml: ["[", {repeat: "a.", times: 70}, "a]\n", {repeat: "b.", times: 70}, "b = 1\n"]}
  load: {paths: [c.toml]}
  load_error: {reason: parse_error, mentions: [limit of 128]}

- name: a kill gets through a duplicate table, a duplicate key and a bad value
  files: {c.toml: "port = 1\n[flags]\nf.default = true\ng.default = true\nh.default = true\ni.default = true\n"}
  load: {paths: [c.toml], watch: false}
  expect:
    - {flags: }
    - write: c.toml
      text: |
        port = eighty
        [flags.f]
        killed = true
        [flags.f]
        killed = false
        [flags]
        g = {allow = [{killed = false}], killed = false, killed = true}
        "h".killed = "${KILL:-yes}"
        i = {allow = [{killed = true}]}
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {enabled: f, is: false}
    - {enabled: g, is: false}
    - {enabled: h, is: false}
    - {enabled: i, is: true}
    - {explain: flags.f.killed, like: {line: 3}}
    - {get: port, is: 1}
