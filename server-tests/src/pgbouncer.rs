//! PgBouncer in front of a [`Postgres`].

use std::{
    fs,
    net::TcpStream,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
};

use tempfile::TempDir;

use crate::{
    Port, Process, Store, command,
    postgres::{NOBODY, PASSWORD, Postgres},
};

/// It knows the database `postgres` and the user `reader`, whom it asks for the password.
pub struct PgBouncer {
    _process: Process,
    /// Where it listens.
    pub port: Port,
    _home: TempDir,
}

impl PgBouncer {
    /// `settings` are further lines of its section `[pgbouncer]`.
    pub fn before(postgres: &Postgres, settings: &str) -> PgBouncer {
        let (home, port) = (TempDir::new().expect("a scratch folder"), Port::free());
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
        let mut process = Process::start(server);
        process.wait_until(|| TcpStream::connect(("127.0.0.1", port.number)).is_ok());
        PgBouncer { _process: process, port, _home: home }
    }
}
