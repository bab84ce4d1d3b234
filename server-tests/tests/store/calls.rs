//! Every call, code and event.

use std::thread;

use dagstack_config::{
    Value,
    store::{Registration, StoreAction, StoreErrorCode, StoreEventKind},
};
use dagstack_store::admin::ENTRY_BYTES;
use serde_json::{Value as Json, json};

use crate::site::*;

on_every_backend!(
    registration,
    codes,
    values_come_back_exactly,
    history_and_rollback,
    history_keeps_1000_changes,
    an_entry_holds_1_mib,
    events,
    eight_processes_lose_no_write,
);

fn registration(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    assert_eq!(store.list().unwrap(), []);
    assert_eq!(store.register("http", http().seed(port(80))), Ok(1));
    assert_eq!(store.register("http", http().seed(port(1))), Ok(1));
    assert_eq!(store.set("http", port(81)), Ok(2));
    assert_eq!(store.set("http", port(81)), Ok(2));

    let renamed = Registration::new(json!({"required": ["port"]}), "Web", "Renamed").metadata(json!({"team": "edge"}));
    assert_eq!(store.register("http", renamed.clone()), Ok(3));
    let summary = site.open().schema("http").unwrap();
    assert_eq!((&*summary.name, &*summary.description, &*summary.updated_by), ("Web", "Renamed", AUTHOR));
    assert_eq!((&summary.metadata, summary.schema.as_ref().unwrap().value()), (&renamed.metadata, &renamed.schema));
    assert_eq!(get(&store, "http"), port(81));

    let stricter = Registration::new(json!({"required": ["host"]}), "Web", "");
    assert_eq!(paths(&refused(store.register("http", stricter.clone()), StoreErrorCode::SchemaInvalid)), ["host"]);
    assert_eq!(store.schema("http").unwrap(), summary);
    assert_eq!(store.register("http", stricter.initial_value(json!({"host": "a"}))), Ok(4));
    assert_eq!(get(&store, "http"), json!({"host": "a"}));

    store.register("bare", http()).unwrap();
    refused(store.get("bare"), StoreErrorCode::NotFound);
    store.register("bare", http().seed(port(1))).unwrap();
    assert_eq!(get(&store, "bare"), port(1));

    let ids = ["0", "a", "a-b", "a_b", "ab", "bare", "http", &"z".repeat(64)];
    for id in ids.iter().rev() {
        store.register(id, anything()).unwrap();
    }
    assert_eq!(store.list().unwrap().into_iter().map(|summary| summary.id).collect::<Vec<_>>(), ids);
}

fn codes(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    refused(store.set("http", port(1)), StoreErrorCode::NotRegistered);
    refused(store.get("http"), StoreErrorCode::NotFound);
    refused(store.schema("http"), StoreErrorCode::NotFound);
    refused(store.delete("http"), StoreErrorCode::NotFound);
    refused(store.history("http", false), StoreErrorCode::NotFound);
    for id in ["", "-a", "_a", "HTTP", "a.b", "../a", "a/b", "a?b", "é", &"a".repeat(65)] {
        refused(store.get(id), StoreErrorCode::InvalidId);
        refused(store.register(id, http()), StoreErrorCode::InvalidId);
        refused(store.listen(&[id], &[]).map(drop), StoreErrorCode::InvalidId);
    }

    store.register("http", http().seed(port(80))).unwrap();
    let error = refused(store.set("http", json!({"port": 70707, "host": ["canary"]})), StoreErrorCode::SchemaInvalid);
    assert_eq!(paths(&error), ["host", "port"]);
    assert!(!error.message.contains("70707") && !error.message.contains("canary"), "{error}");
    refused(store.set("http", port("3111")), StoreErrorCode::SchemaInvalid);
    refused(store.set("http", Value::Null), StoreErrorCode::SchemaInvalid);

    assert_eq!(store.set_if("http", port(81), 1), Ok(2));
    refused(site.open().set_if("http", port(82), 1), StoreErrorCode::Conflict);
    // Revisions go on after a deletion, so an old one cannot match a new entry.
    assert_eq!(store.delete("http"), Ok(3));
    refused(store.set("http", port(1)), StoreErrorCode::NotRegistered);
    assert_eq!(store.register("http", http().seed(port(80))), Ok(4));
    refused(store.set_if("http", port(82), 1), StoreErrorCode::Conflict);

    // In etcd every entry has a schema.
    if backend != Backend::Etcd {
        site.write("by-hand.yaml", "value: 1\n");
        refused(store.set("by-hand", 2), StoreErrorCode::SchemaUnavailable);
        assert_eq!(get(&store, "by-hand"), 1);
    }
    if backend == Backend::Server {
        refused(site.open_with(json!({"token": "wrong"})).get("http"), StoreErrorCode::AdapterError);
    }
    store.close();
    refused(store.get("http"), StoreErrorCode::AdapterError);
}

fn values_come_back_exactly(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    store.register("any", anything()).unwrap();
    let texts =
        ["", " ", "null", "yes", "0x10", "1e3", "a: b", "# a", "a\nb\n", "\r\n", "\0\u{7f}\u{85}\u{feff}", "😀"];
    let values = [
        json!([i64::MIN, i64::MAX, 0.1, 1e300, 5e-324, 0.1 + 0.2, true, null, [], {}, [[]]]),
        json!(texts),
        Json::Object(
            texts.iter().chain(&["<<", "1", &"k".repeat(2000)]).map(|key| ((*key).into(), json!([1]))).collect(),
        ),
        json!("text"),
        (0..63).fold(json!([]), |inner, _| json!([inner])),
    ];
    for (revision, value) in (2..).zip(values) {
        assert_eq!(store.set("any", value.clone()), Ok(revision));
        let entry = site.open().entry("any").unwrap();
        assert_eq!((plain(&entry.value), entry.summary.revision), (value, revision));
    }
    let whole = store.set("any", Value::Float(2.0)).unwrap();
    assert_eq!((get(&store, "any").as_f64(), store.schema("any").unwrap().revision), (Some(2.0), whole));
    assert_eq!(store.warnings().unwrap().take(), None);
    refused(store.set("any", Value::Float(f64::NAN)), StoreErrorCode::SchemaInvalid);
    refused(store.set("any", (0..70).fold(json!([]), |inner, _| json!([inner]))), StoreErrorCode::SchemaInvalid);
}

fn history_and_rollback(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    let first = json!({"port": 80, "password": "hunter2"});
    store.register("http", http().seed(first.clone())).unwrap();
    store.set("http", port(8080)).unwrap();
    assert_eq!(store.rollback("http", 1), Ok(3));
    assert_eq!(get(&store, "http"), first);

    let low = Registration::new(json!({"properties": {"port": {"maximum": 1023}}}), "HTTP", "");
    store.register("http", low).unwrap();
    assert_eq!(paths(&refused(store.rollback("http", 2), StoreErrorCode::SchemaInvalid)), ["port"]);
    for revision in [0, 5, 1 << 50] {
        refused(store.rollback("http", revision), StoreErrorCode::NotFound);
    }
    store.delete("http").unwrap();
    refused(store.rollback("http", 1), StoreErrorCode::NotRegistered);

    let history = store.history("http", false).unwrap();
    let actions: Vec<_> = history.iter().map(|change| change.action).collect();
    assert_eq!(
        actions,
        [StoreAction::Register, StoreAction::Set, StoreAction::Rollback, StoreAction::Register, StoreAction::Delete]
    );
    assert!(history.iter().all(|change| change.by == AUTHOR && change.at > 0));
    assert_eq!(plain(&history[0].value), json!({"port": 80, "password": "[MASKED]"}));
    assert_eq!(plain(&store.history("http", true).unwrap()[0].value), first);
}

fn history_keeps_1000_changes(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    store.register("count", anything().seed(1)).unwrap();
    let reader = site.open();
    let heard = Heard::of(&reader, Some("count"), &[]);
    for count in 2..=1005 {
        store.set("count", count).unwrap();
    }
    let kept = store.history("count", true).unwrap().into_iter().map(|change| json!([change.revision, change.value]));
    assert!(kept.eq((6..=1005).map(|count| json!([count, count]))));
    for count in 2..=1005 {
        assert_eq!(heard.change(), json!(["updated", "count", count, count - 1, count]));
    }
    refused(store.rollback("count", 5), StoreErrorCode::NotFound);
    assert_eq!(store.rollback("count", 6), Ok(1006));
    match &site.etcd {
        Some(etcd) => {
            let is_kept = |revision: u64| etcd.get(&format!("/settings/history/count/{revision:020}")).is_some();
            assert_eq!((is_kept(6), is_kept(7)), (false, true));
        }
        None => {
            assert_eq!([6, 7].map(|at| site.file(&format!(".store/entries/count/{at}.json")).exists()), [false, true])
        }
    }
}

fn an_entry_holds_1_mib(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    store.register("big", anything().seed("")).unwrap();
    let heard = Heard::of(&store, Some("big"), &[]);
    let room = ENTRY_BYTES - r#"Anything{}null"""#.len();
    // Together they are more than one page of history, or one reply of etcd.
    let values: Vec<String> = ('a'..='j').map(|letter| letter.to_string().repeat(room)).collect();
    for value in &values {
        store.set("big", value.as_str()).unwrap();
    }
    for size in [room + 1, 8 * ENTRY_BYTES] {
        assert_mentions(
            &refused(store.set("big", "x".repeat(size)), StoreErrorCode::SchemaInvalid).message,
            &["1 MiB"],
        );
    }
    let wordy = Registration::new(json!({"description": "x".repeat(100)}), "Anything", "");
    refused(store.register("big", wordy), StoreErrorCode::SchemaInvalid);
    assert!(get(&store, "big") == values[9]);
    let history = store.history("big", true).unwrap();
    assert!(history[1..].iter().map(|change| change.value.as_str().unwrap()).eq(&values));
    assert!(values.iter().all(|value| heard.event().new_value.as_str() == Some(value)));
}

fn events(backend: Backend) {
    let site = Site::start(backend);
    let (reader, writer) = (site.open(), site.open());
    let (all, one) = (Heard::of(&reader, None, &[]), Heard::of(&reader, Some("http"), &[]));
    let deletions = Heard::of(&reader, None, &[StoreEventKind::Deleted]);

    writer.register("other", anything().seed(1)).unwrap();
    assert_eq!(all.event().by, AUTHOR);
    writer.register("http", http().seed(port(80))).unwrap();
    writer.register("http", http()).unwrap();
    writer.set("http", port(81)).unwrap();
    writer.set("http", port(81)).unwrap();
    refused(writer.set("http", port("x")), StoreErrorCode::SchemaInvalid);
    writer.register("http", http().metadata("new")).unwrap();
    writer.rollback("http", 1).unwrap();
    writer.delete("http").unwrap();
    writer.register("http", http().seed(port(82))).unwrap();
    for heard in [&all, &one] {
        assert_eq!(heard.change(), json!(["registered", "http", 1, null, port(80)]));
        assert_eq!(heard.change(), json!(["updated", "http", 2, port(80), port(81)]));
        assert_eq!(heard.change(), json!(["registered", "http", 3, port(81), port(81)]));
        assert_eq!(heard.change(), json!(["updated", "http", 4, port(81), port(80)]));
        assert_eq!(heard.change(), json!(["deleted", "http", 5, port(80), null]));
        assert_eq!(heard.change(), json!(["registered", "http", 6, null, port(82)]));
    }
    assert_eq!(deletions.event().revision, 5);

    assert!(one.rest().is_empty());
    writer.set("http", port(83)).unwrap();
    assert_eq!(all.event().revision, 7);
    assert!(one.rest().is_empty() && deletions.rest().is_empty());
}

fn eight_processes_lose_no_write(backend: Backend) {
    const WRITES: usize = 20;
    let site = Site::start(backend);
    let store = site.open();
    store.register("log", anything().seed("")).unwrap();
    let programs: Vec<_> = ('a'..='h').map(|letter| (letter, site.driver())).collect();
    thread::scope(|scope| {
        for (letter, mut driver) in programs {
            scope.spawn(move || {
                let mut call = |op, fields| driver.call(&request(op, fields)).unwrap();
                let mut written = 0;
                while written < WRITES {
                    let entry = call("entry", json!({"id": "log"})).unwrap();
                    let value = format!("{}{letter}", entry["value"].as_str().unwrap());
                    match call("set", json!({"id": "log", "value": value, "if_revision": entry["revision"]})) {
                        Ok(_) => written += 1,
                        Err(error) => assert_eq!(error.reason, "CONFLICT", "{error:?}"),
                    }
                }
            });
        }
    });
    let log = store.get("log").unwrap();
    let log = log.as_str().unwrap();
    assert!(('a'..='h').all(|letter| log.matches(letter).count() == WRITES), "{log}");
    let history = store.history("log", true).unwrap();
    assert!(history.iter().map(|change| change.value.as_str().unwrap()).eq((0..=log.len()).map(|end| &log[..end])));
}
