//! The model test of the remote sources, on a file.

use std::{collections::BTreeMap, fs, path::PathBuf};

use dagstack_config::{AnySource, YamlFileSource};
use serde_json::{Value, json};
use server_tests::{Access, Ca, Mode, Store, nested, suite};
use tempfile::TempDir;

suite!(File: keeps_to_the_model);

struct File {
    keys: BTreeMap<String, String>,
    home: TempDir,
}

impl File {
    fn path(&self) -> PathBuf {
        self.home.path().join("app.yaml")
    }

    fn save(&self) {
        fs::write(self.path(), nested(&self.keys).to_string()).unwrap();
    }
}

impl Store for File {
    fn start(_: Mode) -> File {
        let file = File { keys: BTreeMap::new(), home: TempDir::new().unwrap() };
        file.save();
        file
    }

    fn port(&self) -> u16 {
        0
    }

    fn ca(&self) -> Option<&Ca> {
        None
    }

    fn spec(&self, _: Access) -> Value {
        json!({"path": self.path()})
    }

    fn source(spec: Value) -> AnySource {
        YamlFileSource::new(spec["path"].as_str().unwrap()).into()
    }

    fn put(&mut self, key: &str, value: &str) {
        self.keys.insert(key.into(), value.into());
        self.save();
    }

    fn delete(&mut self, key: &str) {
        self.keys.remove(key);
        self.save();
    }

    fn stop(&mut self) {
        fs::remove_file(self.path()).unwrap();
    }

    fn resume(&mut self) {
        self.save();
    }
}
