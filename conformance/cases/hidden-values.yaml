# A bad value is refused even while the overlay or an argument hides it, and an override always ends.

- name: an override does not let a bad setting in
  yaml: "name: shop\nport: 1\n"
  load: {schema: app, watch: false}
  expect:
    - {override: o, value: {port: 4}}
    - {write: app-config.yaml, text: "name: shop\nport: bad\n"}
    - {reload: , error: {reason: reload_rejected, path: port, line: 2}}
    - {status: , like: [{healthy: true}, {healthy: false}]}
    - {restore: o}
    - {settings: , like: {port: 1}}
    - {write: app-config.yaml, text: "name: shop\nport: 2\n"}
    - {reload: }
    - {settings: , like: {port: 2}}

- name: nor does a value that was set, and a good change below it passes
  yaml: "name: shop\n"
  load: {schema: app, watch: false}
  expect:
    - {set: name, value: mine}
    - {write: app-config.yaml, text: "port: 1\n"}
    - {reload: , error: {reason: reload_rejected, path: name}}
    - {write: app-config.yaml, text: "name: other\n"}
    - {reload: }
    - {reset: name}
    - {settings: , like: {name: other}}

- name: an override does not let a bad section in
  load: {sources: [{kind: custom, id: c, interpolate: false, watch: true, tree: {db: {host: a, port: 1}}}]}
  expect:
    - {override: o, value: {db.port: 4}}
    - {on_section_change: db, schema: server, name: s}
    - {change_source: c, tree: {db: {host: a, port: bad}}}
    - {reload: , error: {reason: reload_rejected, path: db.port}}
    - {restore: o}
    - {events: s, like: [{old: {port: 4}, new: {port: 1}}]}

- name: an override does not let rejected content in, and nor does a set inside one
  load: {sources: [{kind: custom, id: c, interpolate: false, watch: true, tree: {db: {host: a, port: 1}}}]}
  expect:
    - {on_section_change: db, schema: server, name: s}
    - {change_source: c, tree: {db: {host: b, port: bad}}}
    - {reload: , error: {reason: reload_rejected, path: db.port}}
    - {override: o, value: {db.port: 4}}
    - {set: other, value: 1}
    - {restore: o}
    - {events: s, like: [{new: {host: a, port: 4}}, {new: {host: a, port: 1}}]}

- name: the overlay may supply what the sources never had
  load: {sources: [{kind: custom, id: c, interpolate: false, watch: true, tree: {db: {port: 1}}}]}
  expect:
    - {set: db.host, value: mine}
    - {on_section_change: db, schema: server, name: s}
    - {change_source: c, tree: {db: {port: 2}}}
    - {reload: }
    - {events: s, like: [{new: {host: mine, port: 2}}]}

- name: an override ends though a section needs it, and the subscriber hears of the next valid section
  yaml: "db: {port: 1}\n"
  expect:
    - {override: o, value: {db.host: mine}}
    - {on_section_change: db, schema: server, name: s}
    - {restore: o}
    - {warnings: , mention: [[an override has ended, db.host]]}
    - {has: db.host, is: false}
    - {set: db.host, value: next}
    - {events: s, like: [{old: {host: mine}, new: {host: next}}]}

- name: an override does not let a bad flag in
  yaml: "flags: {beta: {percentage: 10}}\n"
  load: {watch: false}
  expect:
    - {flags: flags}
    - {override: o, value: {flags.beta.percentage: 100}}
    - {write: app-config.yaml, text: "flags: {beta: {percentage: 200}}\n"}
    - {reload: , error: {reason: reload_rejected, path: flags.beta.percentage}}
    - {restore: o}
    - {get: flags.beta.percentage, is: 10}

- name: an argument does not let a bad value into a cache, and may supply a required field
  server: {"*": {status: 200, body: {port: 1}}}
  load:
    schema: app
    watch: false
    args: [--port, "5", --name, shop]
    sources: [{kind: http, url: "http://<server>/c.json", cache: cache}]
  expect:
    - {serve: {"*": {status: 200, body: {port: bad}}}}
    - {reload: , error: {reason: reload_rejected, path: port}}
    - {serve: {"*": {status: 200, body: {port: 2, debug: true}}}}
    - {reload: }
    - {settings: , like: {port: 5, debug: true}}

- name: with no cache to go back to, an argument gets a load past a bad value
  server: {"*": {status: 200, body: {name: shop, port: bad}}}
  load: {schema: app, args: [--port, "5"], sources: [{kind: http, url: "http://<server>/c.json", cache: cache}]}
  expect:
    - {settings: , like: {name: shop, port: 5}}

- name: a bad value of a frozen key is rejected, since the next start would fail on it
  yaml: "name: shop\nport: 1\n"
  load: {schema: app, frozen: [port], watch: false}
  expect:
    - {write: app-config.yaml, text: "name: other\nport: bad\n"}
    - {reload: , error: {reason: reload_rejected, path: port}}
    - {settings: , like: {name: shop, port: 1}}
    - {write: app-config.yaml, text: "name: other\nport: 2\n"}
    - {reload: }
    - {warnings: , mention: [[port, frozen]]}
    - {settings: , like: {name: other, port: 1}}
