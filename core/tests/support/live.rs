use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, channel},
    thread::sleep,
    time::{Duration, Instant},
};

use dagstack_config::{Config, ConfigBuilder, Value};
use tempfile::TempDir;

/// Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(30);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        sleep(Duration::from_millis(2));
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// A watched configuration, whose events are lines such as `2 port: 1 -> 2`.
pub struct Watched {
    pub config: Config,
    events: Receiver<String>,
    folder: TempDir,
}

impl Watched {
    pub fn file(text: &str) -> Watched {
        Watched::prepared("app.yaml", |folder| write(&folder.join("app.yaml"), text))
    }

    pub fn prepared(base: &str, prepare: impl FnOnce(&Path)) -> Watched {
        Watched::built(base, prepare, |builder, _| builder)
    }

    pub fn built(
        base: &str,
        prepare: impl FnOnce(&Path),
        extend: impl FnOnce(ConfigBuilder, &Path) -> ConfigBuilder,
    ) -> Watched {
        let folder = tempfile::tempdir().unwrap();
        prepare(folder.path());
        let builder = Config::builder().layered(folder.path().join(base)).dagstack_env("");
        let config = extend(builder, folder.path()).load().unwrap();
        let (sender, events) = channel();
        let show = |value: &Option<Value>| value.as_ref().map_or("-".into(), |v| serde_json::to_string(v).unwrap());
        let subscription = config.on_change("", move |event| {
            let (old, new) = (show(&event.old_value), show(&event.new_value));
            sender.send(format!("{} {}: {old} -> {new}", event.change_id, event.path)).unwrap();
        });
        assert!(subscription.unwrap().active());
        Watched { config, events, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        write(&self.path(name), text);
    }

    #[track_caller]
    pub fn hears(&self, expected: &[&str]) {
        for line in expected {
            assert_eq!(self.events.recv_timeout(DEADLINE).as_deref(), Ok(*line));
        }
    }

    #[track_caller]
    pub fn hears_nothing_for(&self, milliseconds: u64) {
        assert_eq!(self.events.recv_timeout(Duration::from_millis(milliseconds)).ok(), None);
    }

    /// These events, and no other after them.
    #[track_caller]
    pub fn hears_only(&self, expected: &[&str]) {
        self.hears(expected);
        self.hears_nothing_for(100);
    }
}
