- name: defaults fill absent fields, and unknown keys are ignored
  yaml: "s: {name: api, unknown: [1]}\n"
  expect:
    - get_section: s
      schema: service
      is:
        {name: api, port: 8080, debug: false, ratio: 0.5, timeout: !ms 30000, retries: 3, mode: dev,
         tags: [], weights: [], limits: {}, primary: null, zones: {}, extra: null}

- name: strings convert at every depth
  yaml: |
    s:
      name: ${NAME}
      port: ${PORT}
      debug: "YES"
      ratio: "1e-2"
      timeout: 1m30s
      retries: "255"
      mode: ${MODE:-prod}
      tags: ["1", "true"]
      weights: ["0.25", 2, "3"]
      limits: {a.b: "-1", 404: 2}
      primary: {host: p, port: "1"}
      zones: {east: [{host: e, port: "2"}], west: []}
      extra: {kept: "5", list: [1.5, null]}
  env: {NAME: "0123", PORT: "0443"}
  expect:
    - get_section: s
      schema: service
      is:
        name: "0123"
        port: 443
        debug: true
        ratio: 0.01
        timeout: !ms 90000
        retries: 255
        mode: prod
        tags: ["1", "true"]
        weights: [0.25, 2, 3]
        limits: {a.b: -1, "404": 2}
        primary: {host: p, port: 1}
        zones: {east: [{host: e, port: 2}], west: []}
        extra: {kept: "5", list: [1.5, null]}
    - {get: s.port, is: "0443"}

- name: zero and false beat a default
  yaml: "s: {name: api, ratio: 0, timeout: 0s, retries: 0}\n"
  expect:
    - {get_section: s, schema: service, like: {ratio: 0, timeout: !ms 0, retries: 0}}

- name: optionals
  yaml: |
    absent: {}
    nulls: {text: null, count: null, ratio: ~, flag: null, wait: null, id: }
    strings: {text: "", count: "0", ratio: "2.5", flag: "no", wait: 250ms, id: "9223372036854775807"}
    typed: {text: t, count: 5.0, ratio: 2, flag: true, id: -9007199254740993}
    small: {id: 1}
  expect:
    - {get_section: absent, schema: optionals, is: &none {text: null, count: null, ratio: null, flag: null, wait: null, id: null}}
    - {get_section: nulls, schema: optionals, is: *none}
    - {get_section: strings, schema: optionals, is: {text: "", count: 0, ratio: 2.5, flag: false, wait: !ms 250, id: 9223372036854775807}}
    - {get_section: typed, schema: optionals, is: {text: t, count: 5, ratio: 2, flag: true, wait: null, id: -9007199254740993}}
    - {get_section: small, schema: optionals, like: {id: 1}}

- name: a recursive schema
  yaml: "good: {value: '1', children: [{children: [{value: '3'}]}]}\nbad: {children: [{children: [{}, {value: x}]}]}\n"
  expect:
    - {get_section: good, schema: tree, is: {value: 1, children: [{value: 0, children: [{value: 3, children: []}]}]}}
    - {get_section: bad, schema: tree, error: {reason: validation_failed, path: "bad.children[0].children[1].value"}}

- name: the root, a list item and merged layers are sections
  files: {app-config.yaml: "host: h\nport: 1\nlist: [{host: i, port: 3}]\n", app-config.local.yaml: "port: 2\n"}
  expect:
    - {get_section: "", schema: server, is: {host: h, port: 2}}
    - {get_section: "list[0]", schema: server, is: {host: i, port: 3}}
    - {get_section: "", schema: pool, error: {reason: validation_failed, path: pool_size}}

- name: a number or a boolean in a string field
  yaml: "a: {host: 10, port: 1}\nb: {text: true}\nc: {name: n, tags: [ok, 1.5]}\n"
  expect:
    - {get_section: a, schema: server, error: {reason: type_mismatch, path: a.host, source_id: "yaml:app-config.yaml", line: 1, column: 11}}
    - {get_section: b, schema: optionals, error: {reason: type_mismatch, path: b.text}}
    - {get_section: c, schema: service, error: {reason: type_mismatch, path: "c.tags[1]"}}

- name: what a schema library would let through, and the getters do not
  yaml: |
    a: {count: "1.0"}
    b: {count: " 1"}
    c: {count: "1_000"}
    d: {count: true}
    e: {count: ""}
    f: {flag: "on"}
    g: {flag: 1}
    h: {ratio: "nan"}
    i: {ratio: true}
    j: {wait: 30}
    k: {wait: PT30S}
  expect:
    - {get_section: a, schema: optionals, error: {reason: validation_failed, path: a.count}}
    - {get_section: b, schema: optionals, error: {reason: validation_failed, path: b.count}}
    - {get_section: c, schema: optionals, error: {reason: validation_failed, path: c.count}}
    - {get_section: d, schema: optionals, error: {reason: validation_failed, path: d.count}}
    - {get_section: e, schema: optionals, error: {reason: validation_failed, path: e.count}}
    - {get_section: f, schema: optionals, error: {reason: validation_failed, path: f.flag}}
    - {get_section: g, schema: optionals, error: {reason: validation_failed, path: g.flag}}
    - {get_section: h, schema: optionals, error: {reason: validation_failed, path: h.ratio}}
    - {get_section: i, schema: optionals, error: {reason: validation_failed, path: i.ratio}}
    - {get_section: j, schema: optionals, error: {reason: validation_failed, path: j.wait}}
    - {get_section: k, schema: optionals, error: {reason: validation_failed, path: k.wait}}

- name: a fraction or an overflow in an integer field
  yaml: |
    a: {count: 1.5}
    b: {id: 9223372036854775808}
    c: {name: n, retries: 256}
    d: {name: n, retries: "-1"}
    e: {count: 9007199254740993}
  expect:
    - {get_section: a, schema: optionals, error: {reason: validation_failed, path: a.count}}
    - get_section: b
      schema: optionals
      error: {reason: validation_failed, path: b.id}
      python: {like: {id: 9223372036854775808}}
      node: {like: {id: 9223372036854775808}}
    - {get_section: c, schema: service, error: {reason: validation_failed, path: c.retries, line: 3}}
    - {get_section: d, schema: service, error: {reason: validation_failed, path: d.retries, line: 4}}
    - {get_section: e, schema: optionals, like: {count: 9007199254740993}, node: {error: {reason: validation_failed, path: e.count}}}

- name: null, or the wrong kind of container
  yaml: |
    a: {name: n, port: null}
    b: {name: null}
    c: {name: n, tags: "x,y"}
    d: {name: n, limits: [1]}
    e: {name: n, primary: text}
    f: {name: [n]}
    g: [1]
    h: null
  expect:
    - {get_section: a, schema: service, error: {reason: validation_failed, path: a.port}}
    - {get_section: b, schema: service, error: {reason: validation_failed, path: b.name}}
    - {get_section: c, schema: service, error: {reason: validation_failed, path: c.tags}}
    - {get_section: d, schema: service, error: {reason: validation_failed, path: d.limits}}
    - {get_section: e, schema: service, error: {reason: validation_failed, path: e.primary}}
    - {get_section: f, schema: service, error: {reason: validation_failed, path: f.name}}
    - {get_section: g, schema: service, error: validation_failed}
    - {get_section: h, schema: service, error: validation_failed}
    - {get_section: absent, schema: service, error: missing}

- name: a required field is absent
  yaml: "a: {host: h}\nb:\n  servers:\n    - {host: h, port: 1}\n    - {port: 2}\n"
  expect:
    - {get_section: a, schema: server, error: {reason: validation_failed, path: a.port}}
    - {get_section: b, schema: cluster, error: {reason: validation_failed, path: "b.servers[1].host"}}

- name: a constraint of the schema has a place
  yaml: "a:\n  name: n\n  port: '70000'\nb:\n  name: n\n  mode: test\n"
  expect:
    - {get_section: a, schema: service, error: {reason: validation_failed, path: a.port, line: 3, column: 9, mentions: ["app-config.yaml:3"]}}
    - {get_section: b, schema: service, error: {reason: validation_failed, path: b.mode, line: 6, column: 9, mentions: [prod]}}

- name: keys in an error's path are escaped
  yaml: "a: {name: n, limits: {x.y: many}}\nb: {name: n, zones: {eu.west: [{host: h}]}}\n"
  expect:
    - {get_section: a, schema: service, error: {reason: validation_failed, path: 'a.limits.x\.y'}}
    - {get_section: b, schema: service, error: {reason: validation_failed, path: 'b.zones.eu\.west[0].port'}}

- name: every failing field is listed, the first written leading and absent ones last
  yaml: |
    a:
      weights: [1, heavy]
      port: 70000
      tags: [1]
      primary: {port: x}
    b:
      tags: [1]
      debug: maybe
  expect:
    - get_section: a
      schema: service
      error:
        reason: validation_failed
        path: "a.weights[1]"
        line: 2
        mentions: ["a.weights[1]", a.port, "a.tags[0]", a.primary.port, a.primary.host, a.name]
    - {get_section: b, schema: service, error: {reason: type_mismatch, path: "b.tags[0]", mentions: [b.debug, b.name]}}

- name: a check on the whole record, whose message quotes a secret
  yaml: "good: {user: u, password: hunter2hunter2}\nbad: {user: u, password: hunter2}\n"
  hidden: [hunter2]
  expect:
    - {get_section: good, schema: login, is: {user: u, password: hunter2hunter2}}
    - {get_section: bad, schema: login, error: {reason: validation_failed, line: 2, mentions: [too short]}}

- name: a failure beside a secret does not show it
  yaml: "a: {password: hunter2hunter2}\nb: {user: u, password: 99887766}\n"
  hidden: [hunter2hunter2, "99887766"]
  expect:
    - {get_section: a, schema: login, error: {reason: validation_failed, path: a.user}}
    - {get_section: b, schema: login, error: {reason: type_mismatch, path: b.password}}

- name: a failure names the variable and not its value
  yaml: "a:\n  name: n\n  mode: ${MODE}\n  port: ${PORT}\n  retries: ${RETRIES}\n"
  env: {MODE: private-mode, PORT: "99887766", RETRIES: private-count}
  hidden: [private-mode, "99887766", private-count]
  expect:
    - {get_section: a, schema: service, error: {reason: validation_failed, path: a.mode, mentions: [MODE, PORT, RETRIES]}}
