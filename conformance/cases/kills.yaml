# A source's kill takes effect whatever else is wrong, and nothing in the process can hide it.

- name: a kill gets through beside an invalid flag, and the rest stays rejected
  yaml: "port: 1\nflags: {old: {default: true}, new: {percentage: 10}}\n"
  expect:
    - {flags: }
    - {on_change: flags.old, name: s}
    - {write: app-config.yaml, text: "port: 2\nflags: {old: {default: true, killed: true}, new: {percentage: 25%}}\n"}
    - {warnings: , mention: [[reload_rejected, percentage]]}
    - {evaluate: old, like: {value: false, reason: kill_switch, version: 2}}
    - {events: s, like: [{path: flags.old.killed, new_value: true}]}
    - {explain: flags.old.killed, like: {value: true, line: 2}}
    - {get_int: port, is: 1}
    - {status: , like: [{healthy: false}]}
    - {kill: old, killed: false, error: {reason: reload_rejected, path: flags.old}}
    - {write: app-config.yaml, text: "port: 2\nflags: {old: {default: true, killed: true}}\n"}
    - {get_int: port, is: 2, eventually: true}
    - {evaluate: old, like: {reason: kill_switch, version: 3}}

- name: a rejected reload still kills, and only accepted content revives
  yaml: &on "flags: {f: {default: true}}\n"
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "a: ${NOPE}\nb: ${secret:}\nflags: {f: {default: true, killed: '${KILL:-yes}'}}\n"}
    - {reload: , error: {reason: reload_rejected, path: b}}
    - {enabled: f, is: false}
    - {write: app-config.yaml, text: "flags: [\n"}
    - {reload: , error: {reason: reload_rejected, path: ""}}
    - {enabled: f, is: false}
    - {write: app-config.yaml, text: "a: ${NOPE}\nflags: {f: {default: true}}\n"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {enabled: f, is: false}
    - {write: app-config.yaml, text: *on}
    - {reload: }
    - {enabled: f, is: true}

- name: a kill that was rejected before the flags were asked for counts
  yaml: *on
  load: {watch: false}
  expect:
    - {write: app-config.yaml, text: "a: ${NOPE}\nflags: {f: {killed: true}}\nother: {g: {killed: true}}\n"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {has: flags.f.killed, is: false}
    - {flags: }
    - {enabled: f, is: false}
    - {has: other, is: false}

- name: a variable kills beside another that is refused
  yaml: "db: {host: h}\nflags: {f: {default: true}}\n"
  load: {watch: false, sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: KILLS_}]}
  expect:
    - {flags: }
    - {set_env: {KILLS_DB: not-a-map, KILLS_FLAGS__F__KILLED: "1"}}
    - {reload: , error: {reason: reload_rejected, path: db}}
    - {enabled: f, is: false}
    - {set_env: {KILLS_DB: null, KILLS_FLAGS__F__KILLED: null}}

- name: a higher layer decides, whether the kill below it was accepted or not
  files: {low.yaml: *on, high.yaml: "flags: {f: {killed: false}}\n"}
  load: {paths: [low.yaml, high.yaml], watch: false}
  expect:
    - {flags: }
    - {write: low.yaml, text: "a: ${NOPE}\nflags: {f: {default: true, killed: true}}\n"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {enabled: f, is: true}
    - {write: high.yaml, text: "{}\n"}
    - {reload: }
    - {enabled: f, is: false}

- name: the overlay cannot hide a kill that comes later
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {set: flags.f.killed, value: false}
    - {write: app-config.yaml, text: &off "flags: {f: {default: true, killed: true}}\n"}
    - {reload: }
    - {warnings: , mention: [[app-config.yaml, flags.f, overlay]]}
    - {enabled: f, is: false}
    - {get_bool: flags.f.killed, is: true}
    - {write: app-config.yaml, text: *on}
    - {reload: }
    - {enabled: f, is: true}

- name: the overlay cannot hide a kill that came before
  yaml: *off
  load: {watch: false}
  expect:
    - {unset: flags}
    - {set: flags, value: {f: {default: true}}}
    - {flags: }
    - {warnings: , mention: [[flags.f, overlay]]}
    - {enabled: f, is: false}
    - {override: o, value: {flags.f.killed: false}}
    - {enabled: f, is: false}

- name: frozen flags can be killed
  yaml: *on
  load: {watch: false, frozen: [flags]}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: *off}
    - {reload: }
    - {warnings: , mention: [[frozen, restart], [flags.f, kills]]}
    - {enabled: f, is: false}

- name: a kill gets through beside a value that does not fit its tag
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "flags: {f: {killed: true}}\nport: !!int 80x\n"}
    - {reload: , error: {reason: reload_rejected, path: port}}
    - {enabled: f, is: false}

- name: a kill gets through beside an unknown tag
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "y: !foo a\nz: [${A}]\nflags: {f: {killed: true}}\n"}
    - {reload: , error: {reason: reload_rejected, path: "y"}}
    - {enabled: f, is: false}

- name: a kill gets through beside a duplicate key
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "a: 1\na: 2\nflags: {f: {killed: true}}\n"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {enabled: f, is: false}

- name: a kill gets through when it is itself a duplicate key
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "flags: {f: {killed: true, killed: false}}\n"}
    - {reload: , error: {reason: reload_rejected, path: flags.f.killed}}
    - {enabled: f, is: false}

- name: a kill gets through in a second block of flags
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "flags: {f: {default: true}}\nk: &k {killed: true}\nflags: {f: {<<: *k}}\n"}
    - {reload: , error: {reason: reload_rejected, path: flags}}
    - {enabled: f, is: false}

- name: a kill gets through beside a map that is a key
  yaml: *on
  load: {watch: false}
  expect:
    - {flags: }
    - {write: app-config.yaml, text: "flags: {f: {killed: true}}\ny: {{ name }}\n"}
    - {reload: , error: {reason: reload_rejected, path: "y"}}
    - {enabled: f, is: false}

- name: a kill in rejected content may come from a secret
  yaml: "flags: {f: {default: true}, g: {default: true}, h: {default: true}}\n"
  files: {secrets/f: "true", secrets/g: "false"}
  load: {watch: false, secret_sources: [{kind: file, root: secrets}]}
  expect:
    - {flags: }
    - write: app-config.yaml
      text: |
        a: ${NOPE}
        flags:
          f: {killed: "${secret:file:f}"}
          g: {killed: "${secret:file:g}"}
          h: {killed: "${secret:file:h:-true}"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {enabled: f, is: false}
    - {enabled: g, is: true}
    - {enabled: h, is: false}

- name: a flat name kills a flag that has no such field yet, and adds it to nothing else
  yaml: "db: {host: h}\nflags: {f: {default: true}, new-ui: {default: true}}\n"
  load: {watch: false, sources: [{kind: yaml, path: app-config.yaml}, {kind: env, prefix: FLAT_}]}
  expect:
    - {flags: }
    - {set_env: {FLAT_FLAGS_F_KILLED: "true", FLAT_FLAGS__NEW_UI_KILLED: "true", FLAT_DB_KILLED: "true"}}
    - {reload: }
    - {warnings: , mention: [[FLAT_DB_KILLED, ignored]]}
    - {enabled: f, is: false}
    - {enabled: new-ui, is: false}
    - {has: db.killed, is: false}
    - {set_env: {FLAT_FLAGS_F_KILLED: null, FLAT_FLAGS__NEW_UI_KILLED: null, FLAT_DB_KILLED: null}}

- name: a killed flag that was never accepted is off if it is boolean, and otherwise leaves the caller's default
  yaml: "flags: {known: {variants: {a: x, b: y}, default: a, rules: [{serve: b}]}}\n"
  load: {watch: false}
  expect:
    - {flags: }
    - write: app-config.yaml
      text: |
        a: ${NOPE}
        flags:
          known: {variants: {a: x, b: y}, default: a, killed: true}
          layout: {variants: {a: x, b: y}, default: a, killed: true}
          switch: {variants: {a: true, b: false}, default: a, killed: true}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {flag_value: layout, otherwise: mine, is: mine}
    - {flag_value: known, otherwise: mine, is: x}
    - {enabled: switch, otherwise: true, is: false}
    - {write: app-config.yaml, text: "a: ${NOPE}\nflags: {layout: {killed: true}}\n"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {enabled: layout, otherwise: true, is: false}
