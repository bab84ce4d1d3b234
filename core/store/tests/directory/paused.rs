//! A process that holds a lock is paused.

use std::fs::File;

use dagstack_config::{
    Config,
    store::{StoreAction, StoreErrorCode},
};
use serde_json::{Value as Json, json};

use crate::site::*;

/// With the entries `held` and `other`, and the lock of the first, as its paused writer has it.
fn site_with_a_held_lock() -> (Site, File) {
    let site = Site::new();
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

#[test]
fn a_subscriber_gives_up_on_a_process_that_is_paused_while_it_checks_a_lease() {
    let site = Site::new();
    let store = site.open();
    store.register("held", http().seed(port(80))).unwrap();
    let lease = File::create(site.file(".store/leases/held")).unwrap();
    lease.lock().unwrap();
    let refusal = refused(store.subscribe(Some("held"), &[], drop).map(drop), StoreErrorCode::AdapterError);
    assert_mentions(&refusal.message, &["'held'", "paused"]);

    drop(lease);
    let heard = Heard::of(&store, Some("held"), &[]);
    store.set("held", port(81)).unwrap();
    assert_eq!(heard.event().revision, 2);
}
