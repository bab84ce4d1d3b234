# A variable that restricts a connection in a way that the client cannot is refused before any server is asked.

- name: PGREQUIREAUTH is refused by name
  server: {}
  process_env: {PGREQUIREAUTH: "md5"}
  load: &sql {sources: [{kind: sql, url: "postgresql://u@<closed>", table: t}]}
  load_error: {reason: validation_failed, mentions: [PGREQUIREAUTH, not supported]}

- name: PGREQUIREPEER is refused by name
  server: {}
  process_env: {PGREQUIREPEER: "postgres"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGREQUIREPEER, not supported]}

- name: PGSSLCERTMODE is refused by name
  server: {}
  process_env: {PGSSLCERTMODE: "require"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGSSLCERTMODE, not supported]}

- name: PGSSLCRL is refused by name
  server: {}
  process_env: {PGSSLCRL: "root.crl"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGSSLCRL, not supported]}

- name: PGSSLCRLDIR is refused by name
  server: {}
  process_env: {PGSSLCRLDIR: "revoked"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGSSLCRLDIR, not supported]}

- name: PGSSLSNI is refused by name
  server: {}
  process_env: {PGSSLSNI: "0"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGSSLSNI, not supported]}

- name: PGSSLMINPROTOCOLVERSION is refused by name
  server: {}
  process_env: {PGSSLMINPROTOCOLVERSION: "TLSv1.3"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGSSLMINPROTOCOLVERSION, not supported]}

- name: PGSSLMAXPROTOCOLVERSION is refused by name
  server: {}
  process_env: {PGSSLMAXPROTOCOLVERSION: "TLSv1.2"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGSSLMAXPROTOCOLVERSION, not supported]}

- name: PGMINPROTOCOLVERSION is refused by name
  server: {}
  process_env: {PGMINPROTOCOLVERSION: "3.2"}
  load: *sql
  load_error: {reason: validation_failed, mentions: [PGMINPROTOCOLVERSION, not supported]}
