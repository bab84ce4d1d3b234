//! A SQLite file with a table `settings`, which another process writes.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Access, Ca, Mode, Store, command, output, postgres::upsert};

/// It has no port and no login. It is stopped by moving the file away.
pub struct Sqlite {
    /// The database.
    pub file: PathBuf,
    home: TempDir,
}

impl Sqlite {
    /// Runs statements with SQLite's own shell.
    #[track_caller]
    pub fn run(&self, sql: &str) {
        output(command("sqlite3", self.home.path()).args(["-cmd", ".timeout 20000"]).arg(&self.file).arg(sql));
    }
}

impl Store for Sqlite {
    /// Closing one would drop the application's locks. A new connection overlaps the one that it replaces.
    const KEPT_DESCRIPTORS: usize = 2;

    fn start(_: Mode) -> Sqlite {
        let home = TempDir::new().expect("a scratch folder");
        let sqlite = Sqlite { file: home.path().join("app.db"), home };
        sqlite.run("CREATE TABLE settings (key TEXT PRIMARY KEY, value)");
        sqlite
    }

    fn port(&self) -> u16 {
        0
    }

    fn ca(&self) -> Option<&Ca> {
        None
    }

    fn spec(&self, _: Access) -> Value {
        json!({"kind": "sql", "url": format!("sqlite:{}", self.file.display()), "table": "settings", "poll_interval": 0.1})
    }

    fn put(&mut self, key: &str, value: &str) {
        self.run(&upsert(key, value));
    }

    fn delete(&mut self, key: &str) {
        self.run(&format!("DELETE FROM settings WHERE key = '{key}'"));
    }

    fn stop(&mut self) {
        fs::rename(&self.file, self.file.with_extension("away")).expect("it exists");
    }

    fn resume(&mut self) {
        fs::rename(self.file.with_extension("away"), &self.file).expect("it was moved");
    }
}
