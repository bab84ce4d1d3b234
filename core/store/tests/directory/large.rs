//! A directory reads no more than it must, and misses no change for that.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use dagstack_config::store::{Registration, Store};
use dagstack_store::admin::AdminStore;
use serde_json::json;

use crate::site::*;

/// Waits until the entry's files are old enough for a reader to keep what it reads of them.
fn settle(store: &Store) {
    let store = AdminStore::from(store.clone());
    eventually("the files to settle", || store.fingerprint("http").is_some());
}

fn write_long_ago(site: &Site, name: &str, text: &str) {
    site.write(name, text);
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000);
    File::options().write(true).open(site.file(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_reader_sees_each_change_to_an_entry_that_it_has_kept() {
    let site = Site::new();
    let (reader, writer) = (site.open(), site.open());
    let settled = || {
        settle(&reader);
        reader.list().unwrap();
    };
    writer.register("http", http().seed(port(80))).unwrap();
    settled();
    writer.set("http", port(81)).unwrap();
    assert_eq!(get(&reader, "http"), port(81));

    // As `cp -p` leaves it: the same inode, length and time of modification.
    for number in [82, 83] {
        write_long_ago(&site, "http.yaml", &format!("value: {{port: {number}}}\n"));
        settle(&reader);
        assert_eq!(get(&reader, "http"), port(number));
        settled();
    }

    // A new schema leaves the entry's file alone.
    writer.register("http", Registration::new(json!({}), "HTTP", "The port")).unwrap();
    settle(&reader);
    assert_eq!(plain(reader.list().unwrap()[0].schema.as_ref().unwrap().value()), json!({}));

    writer.delete("http").unwrap();
    assert!(reader.list().unwrap().is_empty());
}

#[test]
fn a_subscription_to_one_entry_reads_no_other() {
    let site = Site::new();
    let store = site.open();
    store.register("http", http().seed(port(80))).unwrap();
    write_long_ago(&site, "other.yaml", "value: 1\n");
    let heard = Heard::of(&store, Some("http"), &[]);
    store.set("http", port(81)).unwrap();
    assert_eq!(heard.change(), json!(["updated", "http", 2, port(80), port(81)]));
    // Reading it would have recorded it.
    assert!(!site.file(".store/entries/other").exists());
}

#[test]
fn a_later_subscription_hears_only_what_follows_it() {
    let site = Site::new();
    let store = site.open();
    for id in ["first", "second", "third"] {
        store.register(id, http().seed(port(80))).unwrap();
        store.set(id, port(81)).unwrap();
    }
    let _first = Heard::of(&store, Some("first"), &[]);
    let second = Heard::of(&store, Some("second"), &[]);
    store.set("second", port(82)).unwrap();
    assert_eq!(second.change(), json!(["updated", "second", 3, port(81), port(82)]));
    let every = Heard::of(&store, None, &[]);
    store.set("third", port(82)).unwrap();
    assert_eq!(every.change(), json!(["updated", "third", 3, port(81), port(82)]));
    assert!(every.rest().is_empty() && second.rest().is_empty());
}

#[test]
fn a_listing_on_several_threads_is_whole_and_sorted() {
    let site = Site::new();
    let store = site.open();
    store.register("model", anything().seed(1)).unwrap();
    let ids: Vec<String> = (0..1100).map(|number| format!("entry-{number:04}")).collect();
    for id in &ids {
        site.write(&format!("{id}.yaml"), "value: 1\n");
        let records = site.file(&format!(".store/entries/{id}"));
        fs::create_dir(&records).unwrap();
        for name in ["1.json", "schema-1.json"] {
            fs::hard_link(site.file(".store/entries/model").join(name), records.join(name)).unwrap();
        }
    }
    store.delete("model").unwrap();
    assert_eq!(store.list().unwrap().into_iter().map(|summary| summary.id).collect::<Vec<_>>(), ids);
}
