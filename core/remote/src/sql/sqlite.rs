//! A table of a SQLite file, which is opened for reading only.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use dagstack_engine::{
    source::{Failure, Options, Outcome, Payload, Server, Session, invalid, keys::Collector},
    task::{Interrupt, Signal},
};
use dagstack_values::{Result, limits};
use rusqlite::{Connection, ErrorCode, limits::Limit};

use super::Table;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A file's inode and time of modification.
type FileIdentity = (u64, SystemTime);

pub(super) struct Database {
    id: String,
    path: PathBuf,
    table: Table,
}

impl Database {
    /// `sqlite:app.db` and `sqlite://app.db` are relative; `sqlite:/srv/app.db` and `sqlite:///srv/app.db` are not.
    pub fn new(location: &str, table: Table) -> Result<Database> {
        let written = location.strip_prefix("//").unwrap_or(location);
        // Every file is opened in this mode.
        let written = written.strip_suffix("?mode=ro").unwrap_or(written);
        if has_parameters(written) {
            return Err(invalid("the only parameter that a SQLite URL takes is ?mode=ro"));
        }
        let path =
            std::path::absolute(written).map_err(|_| invalid("a SQLite URL needs a path, as in sqlite:app.db"))?;
        Ok(Database { id: format!("sqlite:{written}#{}", table.0), path, table })
    }

    fn stamp(&self) -> Option<FileIdentity> {
        let metadata = self.path.metadata().ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some((inode, metadata.modified().ok()?))
    }

    fn connect(&self, timeout: Duration) -> Outcome<Connection> {
        let connection = dagstack_config_sqlite::open(&self.path).map_err(failure)?;
        connection.busy_timeout(timeout).map_err(failure)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, limits::SOURCE_BYTES as i32).map_err(failure)?;
        Ok(connection)
    }
}

/// A file's name may hold `?` or `#` too, so only a `name=` after one counts.
fn has_parameters(location: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    location.split(['?', '#']).skip(1).any(|rest| rest.split_once('=').is_some_and(|(name, _)| is_name(name)))
}

impl Server for Database {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        let (stamp, connection) = (self.stamp(), self.connect(options.timeout)?);
        Ok(Box::new(Poller { database: self, options: options.clone(), connection, stamp, data_version: 0 }))
    }
}

struct Poller {
    database: Arc<Database>,
    options: Options,
    connection: Connection,
    /// The connection would not see another file put in this one's place.
    stamp: Option<FileIdentity>,
    /// A commit in WAL mode leaves the file's time alone.
    data_version: i64,
}

impl Poller {
    fn data_version(&self) -> Outcome<i64> {
        self.connection.pragma_query_value(None, "data_version", |row| row.get(0)).map_err(failure)
    }
}

impl Session for Poller {
    fn read(&mut self) -> Outcome<Payload> {
        self.data_version = self.data_version()?;
        // Without the alias, SQLite would read the name of a column that is not there as a string.
        let table = self.database.table.quoted();
        let query = format!(
            r#"SELECT CAST(t."key" AS TEXT), CAST(t."value" AS TEXT) FROM {table} t WHERE t."key" NOTNULL AND t."value" NOTNULL"#
        );
        let mut statement = self.connection.prepare(&query).map_err(failure)?;
        let mut rows = statement.query([]).map_err(failure)?;
        let mut keys = Collector::default();
        while let Some(row) = rows.next().map_err(failure)? {
            let bytes = |column| row.get_ref(column).map(|value| value.as_bytes().unwrap_or_default());
            keys.add(bytes(0).map_err(failure)?, bytes(1).map_err(failure)?)?;
        }
        keys.finish().map(Payload::Keys)
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if !signal.sleep(self.options.poll_interval.unwrap_or(POLL_INTERVAL)) {
            return Ok(None);
        }
        let stamp = self.database.stamp();
        if stamp != self.stamp {
            (self.stamp, self.connection) = (stamp, self.database.connect(self.options.timeout)?);
        } else if self.data_version()? == self.data_version {
            return Ok(None);
        }
        self.read().map(Some)
    }

    fn interrupt(&self) -> Interrupt {
        Box::new(|| {})
    }
}

fn failure(error: rusqlite::Error) -> Failure {
    match error.sqlite_error_code() {
        Some(ErrorCode::TooBig) => Failure::TooLarge,
        Some(ErrorCode::CannotOpen | ErrorCode::DatabaseBusy | ErrorCode::SystemIoFailure) => {
            Failure::Unreachable(error.to_string())
        }
        _ => Failure::Refused(error.to_string()),
    }
}
