//! Tests that look at the whole process, and so must run one at a time.
#![cfg(target_os = "linux")]

mod support;

use std::{env, fs, path::Path, sync::mpsc::channel, time::Duration};

use dagstack_config::{Config, FileSecretSource};
use support::{
    live::{DEADLINE, Watched, eventually, write},
    secrets::Store,
};

// One test, because the harness would run a second on a thread of its own.
#[test]
fn one_after_another() {
    threads_and_descriptors_come_back();
    so_do_those_that_follow_secrets();
    a_change_of_working_directory_does_not_matter();
}

fn counts() -> [usize; 2] {
    ["/proc/self/task", "/proc/self/fd"].map(|folder| fs::read_dir(folder).unwrap().count())
}

fn threads_and_descriptors_come_back() {
    let before = counts();
    let mut closed = Vec::new();
    for cycle in 0..200 {
        let watched = Watched::file("n: 0");
        let during = counts();
        assert!(during[0] > before[0] && during[1] > before[1]);
        watched.write("app.yaml", "n: 1");
        watched.hears(&["2 n: 0 -> 1"]);
        // Half are closed and kept, and half are only dropped.
        if cycle % 2 == 0 {
            watched.config.close();
            closed.push(watched.config.clone());
        }
    }
    eventually("the counts are back", || counts() == before);
    assert!(closed.iter().all(|config| config.get_int("n").unwrap() == 1));
}

fn so_do_those_that_follow_secrets() {
    let before = counts();
    let store = Store::new("a", &[("x", "1")]).expiring_after(Duration::ZERO);
    let prepare = |folder: &Path| {
        write(&folder.join("app.yaml"), "own: ${secret:a:x}\nfile: ${secret:file:key}");
        write(&folder.join("key"), "old");
    };
    let load = |_| {
        let watched = Watched::built("app.yaml", prepare, |builder, folder| {
            builder.secret_source(store.clone()).secret_source(FileSecretSource::new(folder))
        });
        watched.write("key", "new");
        watched.hears(&["2 file: \"old\" -> \"new\""]);
        watched
    };
    let mut loaded: Vec<Watched> = (0..10).map(load).collect();
    // The end comes while refreshes are under way.
    store.stall(true);
    store.await_calls("x", store.calls("x").len() + 1);
    loaded.truncate(5);
    loaded.iter().for_each(|watched| watched.config.close());
    store.stall(false);
    eventually("the counts are back", || counts() == before);
}

fn a_change_of_working_directory_does_not_matter() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("app.yaml"), "n: 0");
    write(&folder.path().join("other/app.yaml"), "n: -1");
    env::set_current_dir(folder.path()).unwrap();
    let config = Config::load("app.yaml").unwrap();
    env::set_current_dir("other").unwrap();
    config.reload().unwrap();

    let (sender, heard) = channel();
    config.on_change("n", move |event| sender.send(event.new_value.clone()).unwrap()).unwrap();
    write(&folder.path().join("app.local.yaml"), "n: 1");
    assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), Some(1.into()));
}
