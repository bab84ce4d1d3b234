//! A store in a temporary directory.

use std::{
    fs,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use dagstack_config::store::{Store, StoreOptions};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

pub use crate::common::*;

pub struct Site {
    pub home: TempDir,
}

impl Site {
    pub fn new() -> Site {
        Site { home: TempDir::new().unwrap() }
    }

    /// A reader of its own, with no variables.
    pub fn open(&self) -> Store {
        self.open_with(json!({}))
    }

    pub fn open_with(&self, mut options: Json) -> Store {
        options["location"] = json!(self.home.path().join("config"));
        open(options).unwrap()
    }

    /// A path in the directory.
    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join("config").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.file("")).unwrap();
        fs::write(self.file(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap()
    }
}

pub fn open(options: Json) -> dagstack_config::store::Result<Store> {
    let options: StoreOptions = serde_json::from_value(options).unwrap();
    options.author("admin").queueing_warnings().open_with([("", ""); 0])
}

/// Returns once `holds` does, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(2));
    }
}
