//! `ttl_seconds`.

use std::{
    fs,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use dagstack_config::{
    Config,
    store::{StoreAction, StoreErrorCode, StoreEventKind},
};
use serde_json::json;
use server_tests::{Language, eventually};

use crate::site::*;

on_every_backend!(only_an_entry_that_was_left_expires, a_crash_ends_a_lease);

const TTL: u64 = 3;

fn only_an_entry_that_was_left_expires(backend: Backend) {
    let site = Site::with_ttl(backend, TTL);
    let (store, other) = (site.open(), site.open());
    for id in ["left", "rejoined", "shared", "never"] {
        store.register(id, anything().seed(1)).unwrap();
    }
    let deletions = Heard::of(&store, None, &[StoreEventKind::Deleted]);
    let subscribe = |store, id| Heard::of(store, Some(id), &[]);

    let _stays = subscribe(&other, "shared");
    drop(subscribe(&store, "shared"));
    drop(subscribe(&store, "rejoined"));
    thread::sleep(Duration::from_millis(700));
    let in_time = subscribe(&other, "rejoined");
    let last = subscribe(&store, "left");
    let left_at = Instant::now();
    drop(last);

    assert_eq!(deletions.change(), json!(["deleted", "left", 2, 1, null]));
    assert!(left_at.elapsed().as_secs() >= TTL);
    refused(store.get("left"), StoreErrorCode::NotFound);
    let history = store.history("left", true).unwrap();
    assert_eq!((plain(&history[0].value), history[1].action), (json!(1), StoreAction::Expire));

    // The new entry has had no subscriber.
    store.register("left", anything().seed(1)).unwrap();
    thread::sleep(Duration::from_millis(700));
    let left_at = Instant::now();
    drop(in_time);
    assert_eq!(deletions.event().id, "rejoined");
    assert!(left_at.elapsed().as_secs() >= TTL);
    assert_eq!(
        store.list().unwrap().into_iter().map(|entry| entry.id).collect::<Vec<_>>(),
        ["left", "never", "shared"]
    );
}

fn a_crash_ends_a_lease(backend: Backend) {
    let site = Site::with_ttl(backend, 1);
    let store = site.open();
    store.register("http", http().seed(port(80))).unwrap();
    let deletions = Heard::of(&store, None, &[StoreEventKind::Deleted]);
    let mut subscriber = site.program(Language::Rust);
    subscriber.call(request("subscribe", json!({"name": "s", "id": "http"})));

    // Past etcd's lease too, which must have been renewed.
    thread::sleep(Duration::from_secs(if backend == Backend::Etcd { 9 } else { 2 }));
    assert_eq!(get(&store, "http"), port(80));
    // It is killed.
    drop(subscriber);
    assert_eq!(deletions.event().id, "http");
}

#[test]
fn subscribers_keep_their_entries_in_a_directory_that_is_restored() {
    let site = Site::with_ttl(Backend::Directory, 1);
    let store = site.open();
    for id in ["alone", "first", "second", "absent", "left"] {
        store.register(id, anything().seed(1)).unwrap();
    }
    let alone = Heard::of(&store, Some("alone"), &[]);
    let absent = Heard::of(&store, Some("absent"), &[]);
    let layer = Config::builder().source(store.source(["first", "second"])).load().unwrap();
    let is_stamped = |id: &str| site.file(&format!(".store/leases/{id}")).metadata().is_ok_and(|file| file.len() > 0);
    eventually("the layer's lease", || is_stamped("second"));

    let backup = site.home.path().join("backup");
    assert!(Command::new("cp").arg("-a").arg(site.file("")).arg(&backup).status().unwrap().success());
    fs::rename(site.file(""), site.home.path().join("old")).unwrap();
    drop(absent);
    let stamp = |folder: &Path, id| fs::read(folder.join(".store/leases").join(id)).unwrap();
    let restored = ["alone", "first", "second"].map(|id| (id, stamp(&backup, id)));
    fs::rename(&backup, site.file("")).unwrap();
    eventually("the new leases", || restored.iter().all(|(id, old)| stamp(&site.file(""), id) != *old));

    // Another process comes and goes, and the last entry shows that the time to live has passed.
    let other = site.open();
    ["alone", "first", "left"].into_iter().for_each(|id| drop(Heard::of(&other, Some(id), &[])));
    eventually("an expiry", || store.get("left").is_err());
    let ids: Vec<_> = store.list().unwrap().into_iter().map(|entry| entry.id).collect();
    assert_eq!(ids, ["absent", "alone", "first", "second"]);

    drop((alone, layer));
    eventually("the other expiries", || store.list().unwrap().len() == 1);
}
