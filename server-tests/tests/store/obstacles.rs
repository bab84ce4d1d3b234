//! A directory whose reader cannot write: a paused writer holds the lock, or the disk is full.

use std::{
    fs::{self, File},
    io::Write,
};

use conformance::driver::{Driver, REPLY_TIMEOUT};
use dagstack_config::{
    Config,
    store::{StoreAction, StoreErrorCode},
};
use serde_json::{Value as Json, json};
use server_tests::{Language, eventually};

use crate::site::*;

/// With the entries `held` and `other`, and the lock of the first, as its paused writer has it.
fn site_with_a_held_lock() -> (Site, File) {
    let site = Site::start(Backend::Directory);
    for id in ["held", "other"] {
        site.open().register(id, http().seed(port(80))).unwrap();
    }
    let lock = File::open(site.file(".store/entries/held/lock")).unwrap();
    lock.lock().unwrap();
    (site, lock)
}

#[test]
fn readers_go_on_past_a_writer_that_is_paused_after_its_commit() {
    let (site, lock) = site_with_a_held_lock();
    let store = site.open();
    let heard = Heard::of(&store, None, &[]);
    let mut next: Json = serde_json::from_str(&site.read(".store/entries/held/1.json")).unwrap();
    (next["revision"], next["action"], next["value"]) = (2.into(), "set".into(), port(81));
    site.write(".store/entries/held/next.json", &next.to_string());
    site.write("held.yaml", "value: {port: 81}\n");

    assert_eq!(heard.change(), json!(["updated", "held", 2, port(80), port(81)]));
    assert_eq!(get(&site.open(), "held"), port(81));
    assert!(site.open().list().unwrap().iter().map(|entry| entry.revision).eq([2, 1]));
    assert_eq!(store.register("held", http().seed(port(80))), Ok(2));
    store.set("other", port(82)).unwrap();
    assert_eq!(heard.change(), json!(["updated", "other", 2, port(80), port(82)]));

    assert_mentions(&refused(store.set("held", port(83)), StoreErrorCode::AdapterError).message, &["'held'", "paused"]);
    drop(lock);
    assert_eq!(store.set("held", port(83)), Ok(3));
    assert_eq!(heard.change(), json!(["updated", "held", 3, port(81), port(83)]));
}

#[test]
fn an_edit_by_hand_is_read_past_a_paused_writer_and_recorded_later() {
    let (site, lock) = site_with_a_held_lock();
    let store = site.open();
    let heard = Heard::of(&store, Some("held"), &[]);
    site.write("held.yaml", "value: {port: 70000}\n");
    assert_eq!(get(&site.open(), "held"), port(80));
    site.write("held.yaml", "value: {port: 81}\n");
    eventually("the edit is read", || get(&store, "held") == port(81));
    assert_eq!(Config::builder().source(site.open().source(["held"])).load().unwrap().get_int("held.port"), Ok(81));

    drop(lock);
    assert_eq!(heard.change(), json!(["updated", "held", 2, port(80), port(81)]));
    assert_eq!(store.history("held", false).unwrap()[1].action, StoreAction::Edit);
}

/// The disk is a small tmpfs, in a namespace of the reader's own. It is reached from outside through `/proc`.
#[test]
fn an_edit_by_hand_is_read_on_a_full_disk_and_recorded_later() {
    let site = Site::start(Backend::Directory);
    let (home, disk) = (site.home.path().to_str().unwrap(), site.file(""));
    fs::create_dir(&disk).unwrap();
    let script = r#"mount -t tmpfs -o size=256k disk "$0/config" && echo $$ > "$0/pid" && exec "$1""#;
    let program = &Language::Rust.default_command().unwrap()[0];
    let command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, home, program];
    let mut driver = Driver::new(Language::Rust, command.map(String::from).into(), REPLY_TIMEOUT);
    let mut call = |op, fields| {
        let reply = driver.call(&request(op, fields)).expect("unshare must be able to mount a tmpfs");
        reply.unwrap_or_else(|error| panic!("{op}: {}", error.printed))
    };
    call("open", site.options.clone());
    let pid = fs::read_to_string(site.home.path().join("pid")).unwrap();
    let disk = format!("/proc/{}/root{}", pid.trim(), disk.display());
    let registration = json!({"id": "a", "name": "", "description": "", "schema": {"map": []}, "seed": "first"});
    call("register", registration.clone());

    let mut filler = File::create(format!("{disk}filler")).unwrap();
    while filler.write_all(&[1; 4096]).is_ok() {}
    for text in ["second", "third"] {
        fs::write(format!("{disk}a.yaml"), format!("value: {text}\n")).unwrap();
        call("open", site.options.clone());
        assert_eq!(call("register", registration.clone()), 1);
        assert_eq!(call("get", json!({"id": "a"})), text);
        assert_eq!(call("list", json!({}))[0]["revision"], 1);
    }

    filler.set_len(0).unwrap();
    let history = call("history", json!({"id": "a"}));
    assert_eq!([&history[1]["action"], &history[1]["value"]], ["edit", "third"]);
}
