- name: base, local, then each environment
  files:
    app-config.yaml: "a: base\nb: base\nc: base\nd: base\n"
    app-config.local.yaml: "b: local\nc: local\nd: local\n"
    app-config.us-east.yaml: "d: us-east\n"
    app-config.prod.yaml: "c: prod\nd: prod\n"
    app-config.staging.yaml: "a: staging\n"
  env: {DAGSTACK_ENV: "prod,us-east"}
  expect:
    - {get: "", is: {a: base, b: local, c: prod, d: us-east}}
    - source_ids:
      is: ["yaml:app-config.yaml", "yaml:app-config.local.yaml", "yaml:app-config.prod.yaml", "yaml:app-config.us-east.yaml"]

- name: an empty DAGSTACK_ENV names nothing
  files: {app-config.yaml: "a: 1\n", app-config.prod.yaml: "a: 2\n"}
  env: {DAGSTACK_ENV: ""}
  expect:
    - {source_ids: , is: ["yaml:app-config.yaml"]}

- name: no file is applied twice
  files: {app-config.yaml: "a: base\n", app-config.local.yaml: "a: local\n", app-config.prod.yaml: "a: prod\n"}
  env: {DAGSTACK_ENV: "prod,local,prod"}
  expect:
    - {source_ids: , is: ["yaml:app-config.yaml", "yaml:app-config.prod.yaml", "yaml:app-config.local.yaml"]}
    - {get: a, is: local}

- name: a slip in the name of an environment
  files: {app-config.yaml: "a: 1\n", app-config.production.yml: "a: 2\n"}
  env: {DAGSTACK_ENV: prodution}
  load_error: {reason: source_unavailable, mentions: [prodution, "did you mean 'production'"]}

- name: another environment of a series is no slip
  files: {app-config.yaml: "a: 1\n", app-config.staging1.yaml: "a: 2\n", app-config.us-east.yaml: "a: 3\n"}
  env: {DAGSTACK_ENV: "staging2,us-west,eu-east"}
  warnings: [[staging2], [us-west], [eu-east]]
  expect:
    - {get: a, is: 1}

- name: a layer may have either of YAML's extensions
  files: {a.yaml: "a: 1\n", a.local.yml: "b: 2\n", a.prod.yaml: "c: 3\n"}
  load: {path: a.yaml}
  env: {DAGSTACK_ENV: prod}
  expect:
    - {get: "", is: {a: 1, b: 2, c: 3}}

- name: a layer with both extensions
  files: {a.yml: "a: 1\n", a.local.yml: "a: 2\n", a.local.yaml: "a: 3\n"}
  load: {path: a.yml}
  load_error: {reason: validation_failed, mentions: [a.local.yml, a.local.yaml]}

- name: a JSON layer beside a YAML one
  files: {a.json: "{}", a.local.json: "{}", a.local.yml: "a: 3\n"}
  load: {path: a.json}
  load_error: {reason: validation_failed, mentions: [a.local.json, a.local.yml]}

- name: a layer gains its second extension while it is watched
  files: {app-config.yaml: "a: 1\n", app-config.local.yaml: "a: 2\n"}
  expect:
    - {on_change: a, name: s}
    - {write: app-config.local.yml, text: "a: 3\n"}
    - {warnings: , mention: [[app-config.local.yml, app-config.local.yaml]]}
    - {get: a, is: 2}
    - {remove: app-config.local.yaml}
    - {events: s, like: [{new_value: 3}]}

- name: one extension may be a link to the other
  files: {app-config.yaml: "a: 1\n", app-config.local.yml: "a: 2\n", app-config.local.yaml: {symlink: app-config.local.yml}}
  expect:
    - {get: a, is: 2}

- name: an environment with no file is skipped with a warning
  files: {app-config.yaml: "a: 1\n", app-config.production.yaml: "a: 2\n", app-config.staging.yaml: "a: 3\n"}
  env: {DAGSTACK_ENV: prdo}
  warnings: [[prdo, production, staging]]
  expect:
    - {get: a, is: 1}

- name: an environment with a slash
  files: {app-config.yaml: "a: 1\n", app-config.x/y.yaml: "a: 2\n"}
  env: {DAGSTACK_ENV: x/y}
  load_error: {reason: validation_failed, mentions: [DAGSTACK_ENV]}

- name: an environment with a backslash
  yaml: "a: 1\n"
  env: {DAGSTACK_ENV: 'x\y'}
  load_error: {reason: validation_failed, mentions: [DAGSTACK_ENV]}

- name: the env option hides the process's DAGSTACK_ENV, except in Node
  files: {app-config.yaml: "a: 1\n", app-config.prod.yaml: "a: 2\n"}
  process_env: {DAGSTACK_ENV: prod}
  load: {path: app-config.yaml, env: {}}
  expect:
    - {get: a, is: 1, node: {is: 2}}

- name: layers take the base file's folder, stem and extension
  files: {etc/my.app.yml: "a: 1\n", etc/my.app.local.yml: "b: 2\n", etc/my.app.prod.yml: "c: 3\n"}
  load: {path: etc/my.app.yml}
  env: {DAGSTACK_ENV: prod}
  expect:
    - {get: "", is: {a: 1, b: 2, c: 3}}

- name: JSON files have layers too
  files: {c.json: '{"a": 1, "b": 1}', c.local.json: '{"b": 2}'}
  load: {path: c.json}
  expect:
    - {get: "", is: {a: 1, b: 2}}

- name: a list of paths is taken exactly
  files: {a.yaml: "k: a\n", a.local.yaml: "x: 1\n", a.prod.yaml: "y: 1\n", b.yaml: "k: b\n"}
  load: {paths: [b.yaml, a.yaml]}
  env: {DAGSTACK_ENV: prod}
  expect:
    - {get: "", is: {k: a}}

- name: the base file is required
  files: {app-config.local.yaml: "a: 1\n"}
  load_error: {reason: source_unavailable, path: "", source_id: "yaml:app-config.yaml", mentions: [app-config.yaml]}

- name: every listed path is required
  files: {a.yaml: "a: 1\n"}
  load: {paths: [a.yaml, absent.yaml]}
  load_error: {reason: source_unavailable, path: "", source_id: "yaml:absent.yaml"}

- name: an optional layer that is a folder
  files: {app-config.yaml: "a: 1\n", app-config.local.yaml/inside: ""}
  load_error: {reason: source_unavailable, path: "", source_id: "yaml:app-config.local.yaml"}

- name: an optional layer that is a dangling link
  files: {app-config.yaml: "a: 1\n", app-config.prod.yaml: {symlink: unmounted/prod.yaml}}
  env: {DAGSTACK_ENV: prod}
  load_error: {reason: source_unavailable, path: "", source_id: "yaml:app-config.prod.yaml"}

- name: an optional layer that does not parse
  files: {app-config.yaml: "a: 1\n", app-config.local.yaml: "a: [\n"}
  load_error: {reason: parse_error, path: "", source_id: "yaml:app-config.local.yaml"}

- name: layers sit beside a link, not beside its target
  files: {app-config.yaml: {symlink: data/real.yaml}, data/real.yaml: "a: 1\n", app-config.local.yaml: "b: 2\n"}
  expect:
    - {get: "", is: {a: 1, b: 2}}

- name: maps merge at every depth and keep the lower order
  files: {app-config.yaml: "z: {b: {x: 1, y: 1}, a: 1}\n", app-config.local.yaml: "new: 2\nz: {c: 2, b: {w: 2, x: 2}}\n"}
  expect:
    - {get: "", in_order: {z: {b: {x: 2, y: 1, w: 2}, a: 1, c: 2}, new: 2}}

- name: anything else replaces
  files:
    app-config.yaml: "a: {k: 1}\nb: 1\nc: [{k: 1}]\nd: [1]\ne: {k: 1}\nf: {k: 1}\ng: {k: 1}\n"
    app-config.local.yaml: "a: 2\nb: {k: 2}\nc: [{j: 2}]\nd: []\ne: ~\nf: {}\ng: ''\n"
  expect:
    - {get: "", is: {a: 2, b: {k: 2}, c: [{j: 2}], d: [], e: null, f: {k: 1}, g: ""}}

- name: a bare key spares only a map
  files:
    app-config.yaml: "map: {inner: {k: 1}}\nlist: [1]\nscalar: 1\ntagged: {k: 1}\n"
    app-config.local.yaml: "map:\n  inner:\nlist:\nscalar:\nnew:\ntagged: !!null\n"
  expect:
    - {get: "", is: {map: {inner: {k: 1}}, list: null, scalar: null, tagged: null, new: null}}

- name: a map that was replaced does not come back
  files: {a.yaml: "k: {x: 1}\n", b.yaml: "k: null\n", c.yaml: "k: {y: 2}\n"}
  load: {paths: [a.yaml, b.yaml, c.yaml]}
  expect:
    - {get: k, is: {y: 2}}

- name: anchors do not reach across files
  files: {app-config.yaml: "a: &x 1\n", app-config.local.yaml: "b: *x\n"}
  load_error: {reason: parse_error, source_id: "yaml:app-config.local.yaml"}

- name: sources go above a file and its layers
  files:
    app-config.yaml: "a: base\nb: base\nc: base\nd: base\n"
    app-config.prod.yaml: "b: prod\nc: prod\n"
  process_env: {DAGSTACK_ENV: prod, APP_C: env, APP_D: env}
  load:
    path: app-config.yaml
    sources: [{kind: env, prefix: APP_}, {kind: custom, id: own, interpolate: false, watch: true, tree: {d: own}}]
  expect:
    - {get: "", is: {a: base, b: prod, c: env, d: own}}
    - {source_ids: , is: ["yaml:app-config.yaml", "yaml:app-config.prod.yaml", "env:APP_", own]}
    - {on_change: d, name: s}
    - {source_calls: own, is: {watch: 1, close: 0}, eventually: true}
    - {change_source: own, tree: {d: pushed}, push: true}
    - {events: s, like: [{new_value: pushed, source_id: own}]}
    - {change_source: own, tree: {a: reloaded}}
    - {reload: }
    - {get: "", is: {a: reloaded, b: prod, c: env, d: env}}
    - {events: s, like: [{new_value: env, source_id: "env:APP_"}]}

- name: sources go above a list of files
  files: {a.yaml: "a: 1\nb: 1\nc: 1\n", b.yaml: "b: 2\nc: 2\n"}
  load: {paths: [a.yaml, b.yaml], sources: [{kind: custom, id: own, interpolate: false, tree: {c: 3}}]}
  expect:
    - {get: "", is: {a: 1, b: 2, c: 3}}
    - {change_source: own, tree: {c: 4}}
    - {reload: }
    - {get: "", is: {a: 1, b: 2, c: 4}}
