//! Checks of a write that a server must carry out as a directory does.

use dagstack_config::store::{Registration, StoreErrorCode::SchemaInvalid};
use dagstack_store::admin::{AdminStore, parse_value};
use serde_json::json;

use crate::site::*;

on_every_backend!(a_flag_is_compiled);

fn a_flag_is_compiled(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    store.register("flags", anything().seed(json!({"a": {}}))).unwrap();
    let value = json!({"a": {"percentge": 50}, "b": {"percentage": 33.333}});
    assert_eq!(paths(&refused(store.set("flags", value.clone()), SchemaInvalid)), ["a.percentge", "b.percentage"]);
    refused(AdminStore::from(store.clone()).check("flags", &value.into(), None), SchemaInvalid);

    store.set("flags", parse_value("text", b"a: {allow: [007, 8]}").unwrap()).unwrap();
    assert_eq!(get(&site.open(), "flags"), json!({"a": {"allow": ["007", 8]}}));
}

#[test]
fn one_match_that_never_ends_is_given_up() {
    let site = Site::start(Backend::Server);
    let store = site.open();
    // It looks to the end from every character, and never backtracks. The server is stopped with the test.
    store.register("a", Registration::new(json!({"pattern": "^(?:(?=.*$).)*$"}), "A", "")).unwrap();
    assert_mentions(&refused(store.set("a", "x".repeat(300_000)), SchemaInvalid).message, &["within 3s"]);
    assert_eq!(store.set("a", "short"), Ok(2));
}
