- name: comments and trailing commas
  files:
    appsettings.json: |
      // Before the object.
      {
        /* One "quote, é,
           and two lines. */ "Url": "http://db/*x*/", // It's here.
        "Path": "a\\", // After a backslash.
        "Ports": [1, /* 2, */ 3,],
        "Port": 80// Next to a number.
        ,"Text" /* Before a colon. */ : "\" // kept",
      } // After it.
  load: {paths: [appsettings.json]}
  expect:
    - {get: "", is: {Url: "http://db/*x*/", Path: 'a\', Ports: [1, 3], Port: 80, Text: '" // kept'}}
    - {explain: Url, like: {line: 4, column: 31}}

- name: a bare reference keeps its slashes
  files: {c.jsonc: "{\"a\": ${URL:-http://db} // why\n, \"b\": ${DIR:-x}/*, \"c\": 1}"}
  load: {paths: [c.jsonc]}
  expect:
    - {get: "", is: {a: "http://db", b: "x/*", c: 1}}
    - {source_ids: , is: ["json:c.jsonc"]}

- name: a comment is not substituted, and may be all that there is
  files: {c.json: "// ${UNSET}\r\n/* ${ */"}
  load: {paths: [c.json]}
  expect:
    - {get: "", is: {}}

- name: a comment that is not closed
  files: {c.json: "{\"a\": 1\n  /* b\n}"}
  load: {paths: [c.json]}
  load_error: {reason: parse_error, line: 2, column: 3, mentions: ["*/"]}

- name: a comment does not join two numbers
  files: {c.json: "{\"a\": 1/**/2}"}
  load: {paths: [c.json]}
  load_error: {reason: parse_error}

- name: a kill gets through beside a comment and a duplicate key
  files: {c.json: '{"flags": {"f": {"default": true}}}'}
  load: {paths: [c.json], watch: false}
  expect:
    - {flags: }
    - {write: c.json, text: "{\"a\": 1, \"a\": 2, // why\n\"flags\": {\"f\": {\"killed\": true}}}"}
    - {reload: , error: {reason: reload_rejected, path: a}}
    - {enabled: f, is: false}
