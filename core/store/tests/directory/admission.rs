//! What a write must pass, and what must not stand in its way.

use std::fs;

use dagstack_config::{
    Config,
    store::{Registration, StoreErrorCode::SchemaInvalid},
};
use dagstack_store::admin::AdminStore;
use serde_json::{Value as Json, json};

use crate::site::*;

#[test]
fn a_mask_is_refused() {
    let site = Site::new();
    let store = site.open();
    store.register("db", anything().seed(json!({"password": "hunter2"}))).unwrap();
    let value = json!({"password": "[MASKED]", "urls": ["pg://app:[MASKED]@db"], "key": "[MASKED at key]"});
    assert_eq!(paths(&refused(store.set("db", value.clone()), SchemaInvalid)), ["key", "password", "urls[0]"]);
    refused(AdminStore::from(store.clone()).check("db", &value.clone().into(), None), SchemaInvalid);
    refused(store.register("db", anything().initial_value(value)), SchemaInvalid);
    assert_eq!(get(&store, "db"), json!({"password": "hunter2"}));
}

#[test]
fn backtracking_is_bounded_for_the_whole_value() {
    let site = Site::new();
    let store = site.open();
    let pattern = r"^(a+)+\1b$|c";
    // Each of these is within the limit for one match, and matches in the end.
    let slow = |at: usize| format!("{}c{at}", "a".repeat(13));
    let texts = || (0..1000).map(slow);
    let keys: Json = texts().map(|key| (key, json!(1))).collect();
    let cases = [
        ("items", json!({"items": {"pattern": pattern}}), texts().collect(), json!([slow(0), "aab"])),
        ("keys", json!({"patternProperties": {pattern: {"type": "integer"}}}), keys.clone(), json!({slow(0): 1})),
        ("names", json!({"propertyNames": {"pattern": pattern}}), keys, json!({slow(0): 1})),
        ("endless", json!({"not": {"pattern": pattern}}), json!("a".repeat(100)), json!("aaa")),
    ];
    for (id, schema, costly, fitting) in cases {
        store.register(id, Registration::new(schema, id, "")).unwrap();
        assert_mentions(&refused(store.set(id, costly), SchemaInvalid).message, &["takes too long", pattern]);
        assert_eq!(store.set(id, fitting), Ok(2), "{id}");
    }
}

/// Puts `value` in force without a check, as an earlier release could have.
fn stored_by_an_earlier_release(site: &Site, id: &str, value: &Json) {
    let name = format!(".store/entries/{id}/1.json");
    let mut record: Json = serde_json::from_str(&site.read(&name)).unwrap();
    record["value"] = value.clone();
    site.write(&name, &record.to_string());
    site.write(&format!("{id}.yaml"), &json!({"value": value}).to_string());
}

#[test]
fn a_fault_that_is_stored_already_blocks_no_read_start_or_kill() {
    let site = Site::new();
    let flag = json!({"properties": {"description": {"type": "string", "format": "duration"}}});
    let registration = || Registration::new(json!({"additionalProperties": flag}), "Flags", "");
    site.open().register("flags", registration().seed(json!({}))).unwrap();
    let mut value = json!({
        "typo": {"percentge": 50},
        "masked": {"description": "[MASKED]"},
        "unset": {"killed": "${KILL}"},
        "old": {"default": true},
    });
    stored_by_an_earlier_release(&site, "flags", &value);

    let store = site.open_with(json!({"variables": ["KILL"]}));
    assert_eq!(store.register("flags", registration()), Ok(1));
    assert_eq!(plain(&store.with_environment([("KILL", "no")]).get("flags").unwrap())["typo"], value["typo"]);
    for key in ["old", "typo", "masked"] {
        value[key]["killed"] = true.into();
        store.set("flags", value.clone()).unwrap();
    }
    value["typo"]["percentge"] = 60.into();
    assert_eq!(paths(&refused(store.set("flags", value), SchemaInvalid)), ["typo.percentge"]);

    store.set("flags", json!({"masked": {"description": "1s"}})).unwrap();
    assert_eq!(paths(&refused(store.rollback("flags", 1), SchemaInvalid)), ["masked.description"]);
}

#[test]
fn a_refused_edit_by_hand_still_kills() {
    let site = Site::new();
    site.open()
        .register("flags", anything().seed(json!({"new": {"percentage": 5}, "old": {"default": true}})))
        .unwrap();
    let text = "value:\n  new: {percentge: 50}\n  old: {default: false, killed: true}\n";
    site.write("flags.yaml", text);
    for _restart in 0..2 {
        let store = site.open();
        assert_eq!(get(&store, "flags"), json!({"new": {"percentage": 5}, "old": {"default": true, "killed": true}}));
        assert_eq!(store.entry("flags").unwrap().summary.revision, 2);
        assert_warns(&store, &["new.percentge", "last good value"]);
    }
    assert_eq!(site.read("flags.yaml"), text);
}

#[test]
fn a_refused_edit_kills_among_other_settings_too() {
    let site = Site::new();
    let store = site.open();
    store.register("shop", anything().seed(json!({"size": 1, "flags": {"f": {"default": true}}}))).unwrap();
    site.write("shop.yaml", "value: {size: '[MASKED]', flags: {f: {default: true, killed: true, reason: outage}}}\n");
    assert_eq!(get(&store, "shop"), json!({"size": 1, "flags": {"f": {"default": true, "killed": true}}}));
}

#[test]
fn a_mask_pasted_into_the_file_is_not_in_force() {
    let site = Site::new();
    let store = site.open();
    store.register("db", anything().seed(json!({"password": "hunter2"}))).unwrap();
    site.write("db.yaml", "value: {password: '[MASKED]'}\n");
    assert_eq!(get(&store, "db"), json!({"password": "hunter2"}));
    assert_warns(&store, &["password: it holds [MASKED]"]);
}

#[test]
fn a_customer_id_in_a_file_means_what_is_written() {
    let site = Site::new();
    let bootstrap = site.home.path().join("boot.yaml");
    fs::write(&bootstrap, "workers:\n- name: flags\n  config: {a: {allow: [007]}}\n").unwrap();
    site.open_with(json!({"bootstrap": bootstrap})).register("flags", anything()).unwrap();
    let enabled = || {
        let flags = Config::builder().source(site.open().source(["flags"])).load().unwrap().flags("flags").unwrap();
        ["007", "07", "7"].map(|customer| flags.enabled("a", customer).unwrap())
    };
    assert_eq!(enabled(), [true, false, false]);

    site.write("flags.yaml", "value:\n  a:\n    allow: [07]\n");
    assert_eq!(enabled(), [false, true, false]);
    site.open().set("flags", json!({"a": {"allow": ["07"]}, "b": {}})).unwrap();
    assert_eq!(site.read("flags.yaml"), "value:\n  a:\n    allow: [07]\n  b: {}\n");
    site.open().set("flags", json!({"a": {"allow": [7]}})).unwrap();
    assert_eq!(enabled(), [false, false, true]);
}
