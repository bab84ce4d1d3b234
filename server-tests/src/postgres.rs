//! PostgreSQL, with a table `settings` that notifies of each change.

use std::{
    fs,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::Path,
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Access, Ca, Mode, Port, Process, Store, command, output};

pub(crate) const PASSWORD: &str = "reader-pa55word";
pub(crate) const NOBODY: u32 = 65_534;

/// The table and its trigger, as `docs/postgresql.md` gives them.
const SCHEMA: &str = "
    CREATE TABLE settings (key text PRIMARY KEY, value text);
    CREATE FUNCTION notify_table() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN PERFORM pg_notify(TG_TABLE_NAME, ''); RETURN NULL; END $$;
    CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON settings
      FOR EACH STATEMENT EXECUTE FUNCTION notify_table();";

/// The source logs in as `reader`: when locked, over TLS alone and with a password.
pub struct Postgres {
    process: Process,
    port: Port,
    ca: Option<Ca>,
    home: TempDir,
}

/// A statement that writes one row of `settings`, in PostgreSQL or SQLite.
pub fn upsert(key: &str, value: &str) -> String {
    let [key, value] = [key, value].map(|text| text.replace('\'', "''"));
    format!("INSERT INTO settings VALUES ('{key}', '{value}') ON CONFLICT (key) DO UPDATE SET value = excluded.value;")
}

impl Postgres {
    /// `psql` as the superuser.
    pub fn psql(&self) -> Command {
        let mut psql = command("psql", self.home.path());
        psql.args([
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            "127.0.0.1",
            "-U",
            "postgres",
            "-p",
            &self.port.to_string(),
        ]);
        psql
    }

    /// The folder of its Unix socket.
    pub fn socket_folder(&self) -> &Path {
        self.home.path()
    }

    /// Runs statements in one transaction, and gives what they print.
    #[track_caller]
    pub fn run(&self, sql: &str) -> String {
        output(self.psql().args(["-c", sql])).trim().into()
    }

    fn wait_until_ready(&mut self) {
        let mut probe = self.psql();
        probe.args(["-c", "SELECT 1"]);
        self.process.wait_until(|| probe.output().expect("psql starts").status.success());
    }
}

impl Store for Postgres {
    fn start(mode: Mode) -> Postgres {
        let (home, port) = (TempDir::new().expect("a scratch folder"), Port::free());
        let ca = (mode == Mode::Locked).then(Ca::generate);
        // PostgreSQL refuses to run as root.
        let user = (home.path().metadata().expect("it exists").uid() == 0).then_some(NOBODY);
        let hand_over = |path: &Path| chown(path, user, user).expect("it is ours");
        let as_user = |name| {
            let mut command = command(name, home.path());
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
            command
        };
        hand_over(home.path());
        output(as_user("initdb").args("-D data -U postgres -A trust -E UTF8 --no-locale --no-sync".split(' ')));
        let mut server = as_user("postgres");
        server
            .args(["-D", "data", "-h", "127.0.0.1", "-p", &port.to_string(), "-c", "fsync=off", "-k"])
            .arg(home.path());
        if let Some(ca) = &ca {
            let (data, identity) = (home.path().join("data"), ca.issue("server"));
            for (from, name) in [(identity.cert_file, "server.crt"), (identity.key_file, "server.key")] {
                fs::copy(from, data.join(name)).expect("it is writable");
                hand_over(&data.join(name));
            }
            let rules = "host all postgres 127.0.0.1/32 trust\nhostssl all reader 127.0.0.1/32 scram-sha-256\n";
            fs::write(data.join("pg_hba.conf"), rules).expect("it is writable");
            server.args(["-c", "ssl=on"]);
        }
        let mut postgres = Postgres { process: Process::start(server).stopped_by("INT"), port, ca, home };
        postgres.wait_until_ready();
        postgres.run(&format!("{SCHEMA} CREATE USER reader PASSWORD '{PASSWORD}'; GRANT SELECT ON settings TO reader"));
        postgres
    }

    fn port(&self) -> u16 {
        self.port.number
    }

    fn ca(&self) -> Option<&Ca> {
        self.ca.as_ref()
    }

    fn spec(&self, access: Access) -> Value {
        let url = format!("postgresql://reader:{}@127.0.0.1:{}/postgres", access.secret(PASSWORD), access.port);
        let mut spec = json!({"kind": "sql", "url": url, "table": "settings", "poll_interval": 0.3});
        if let Some(ca) = &self.ca {
            spec["tls"] = json!({"ca_file": ca.file});
        }
        spec
    }

    fn put(&mut self, key: &str, value: &str) {
        self.run(&upsert(key, value));
    }

    fn delete(&mut self, key: &str) {
        self.run(&format!("DELETE FROM settings WHERE key = '{key}'"));
    }

    fn stop(&mut self) {
        self.process.stop();
    }

    fn resume(&mut self) {
        self.process.resume();
        self.wait_until_ready();
    }
}
