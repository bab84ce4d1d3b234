//! PgBouncer in front of a [`Postgres`].

use std::{
    fs,
    net::TcpStream,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Access, Ca, Mode, Port, Process, Store, command,
    postgres::{NOBODY, PASSWORD, Postgres},
};

/// It knows the database `postgres` and the user `reader`, whom it asks for the password.
pub struct PgBouncer {
    process: Process,
    /// Where it listens.
    pub port: Port,
    _home: TempDir,
}

impl PgBouncer {
    /// `settings` are further lines of its section `[pgbouncer]`.
    pub fn before(postgres: &Postgres, settings: &str) -> PgBouncer {
        PgBouncer::in_folder(TempDir::new().expect("a scratch folder"), postgres, settings)
    }

    fn in_folder(home: TempDir, postgres: &Postgres, settings: &str) -> PgBouncer {
        let port = Port::free();
        let ini = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users\n{settings}\n",
            postgres.port()
        );
        fs::write(home.path().join("pgbouncer.ini"), ini).expect("it is writable");
        fs::write(home.path().join("users"), format!("\"reader\" \"{PASSWORD}\"\n")).expect("it is writable");
        let mut server = command("pgbouncer", home.path());
        server.arg("pgbouncer.ini");
        // PgBouncer refuses to run as root.
        if home.path().metadata().expect("it exists").uid() == 0 {
            chown(home.path(), Some(NOBODY), Some(NOBODY)).expect("it is ours");
            server.uid(NOBODY).gid(NOBODY);
        }
        let mut pooler = PgBouncer { process: Process::start(server), port, _home: home };
        pooler.wait_until_ready();
        pooler
    }

    fn wait_until_ready(&mut self) {
        self.process.wait_until(|| TcpStream::connect(("127.0.0.1", self.port.number)).is_ok());
    }
}

/// PostgreSQL behind a pooler in transaction mode, which is what stops. When locked, the pooler insists on TLS.
pub struct Pooled {
    pooler: PgBouncer,
    postgres: Postgres,
    ca: Option<Ca>,
}

impl Store for Pooled {
    fn start(mode: Mode) -> Pooled {
        let (postgres, home) = (Postgres::start(Mode::Open), TempDir::new().expect("a scratch folder"));
        let ca = (mode == Mode::Locked).then(Ca::generate);
        let mut settings = String::from("pool_mode = transaction\nauth_type = scram-sha-256\n");
        if let Some(identity) = ca.as_ref().map(|ca| ca.issue("pooler")) {
            for (from, kind) in [(identity.cert_file, "cert"), (identity.key_file, "key")] {
                fs::read(from).and_then(|pem| fs::write(home.path().join(kind), pem)).expect("it is writable");
                settings += &format!("client_tls_{kind}_file = {kind}\n");
            }
            settings += "client_tls_sslmode = require";
        }
        Pooled { pooler: PgBouncer::in_folder(home, &postgres, &settings), postgres, ca }
    }

    fn port(&self) -> u16 {
        self.pooler.port.number
    }

    fn ca(&self) -> Option<&Ca> {
        self.ca.as_ref()
    }

    fn spec(&self, access: Access) -> Value {
        let mut spec = self.postgres.spec(access);
        if let Some(ca) = &self.ca {
            spec["tls"] = json!({"ca_file": ca.file});
        }
        spec
    }

    fn put(&mut self, key: &str, value: &str) {
        self.postgres.put(key, value);
    }

    fn delete(&mut self, key: &str) {
        self.postgres.delete(key);
    }

    fn stop(&mut self) {
        self.pooler.process.stop();
    }

    fn resume(&mut self) {
        self.pooler.process.resume();
        self.pooler.wait_until_ready();
    }
}
