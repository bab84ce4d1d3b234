//! The routes of rollouts: who may call them, and what they show.

use dagstack_config::store::Store;
use serde_json::json;

use crate::{rig::*, support::Folder};

#[test]
fn a_staged_secret_is_masked_wherever_a_value_is() {
    let (folder, server) = serving();
    server.register("db", json!({"size": 1, "password": "hunter2-old"}));
    let reader = token(&folder, "reader --read-only");
    let instance = Store::options().location(&server.url).token(&reader).instance_name("web").open().unwrap();
    instance.subscribe(Some("db"), &[], drop).unwrap();
    let progress = || server.get(&reader, "/v1/entries/db/rollout").json();
    eventually("the instance", || progress()["fleet"] == 1);
    let mut events = server.listen(&reader, "?masked=true");
    assert_eq!(events.next().unwrap().name, "sync");

    let body = json!({
        "value": {"size": 2, "password": null, "api_key": "hunter2-new"},
        "keep": [{"at": ["password"], "from": ["password"]}],
        "if_revision": 1,
        "percents": [100],
        "bake_seconds": 3600,
    });
    assert_eq!(server.call(&reader, "POST /v1/entries/db/rollout", body.clone()).status, 403);
    assert_eq!(server.ok("POST /v1/entries/db/rollout", body), json!({"revision": 2}));
    eventually("its acceptance", || progress()["accepted"] == 1);
    assert_eq!(progress()["staged"], json!(["web"]));
    let staged = |query: &str| server.get(&reader, &format!("/v1/entries/db{query}")).json()["staged_value"].take();
    assert_eq!(staged(""), json!({"size": 2, "password": "hunter2-old", "api_key": "hunter2-new"}));
    assert_eq!(staged("?masked=true"), json!({"size": 2, "password": "[MASKED]", "api_key": "[MASKED]"}));
    for path in ["", "/db/history", "/db/compare?from=1&to=2", "/db/rollout"] {
        let reply = server.get(&reader, &format!("/v1/entries{path}"));
        assert!(reply.text.contains("started") && !reply.text.contains("hunter2"), "{reply:?}");
    }
    let event = events.next().unwrap().data;
    assert!(event["rollout"]["step"] == "started" && !event.to_string().contains("hunter2"), "{event}");

    assert_eq!(server.call(&server.admin, "POST /v1/entries/db/check", json!({"value": {}})).status, 409);
    assert_eq!(server.call(&reader, "POST /v1/entries/db/rollout/abort", json!({})).status, 403);
    assert_eq!(server.call(&server.admin, "POST /v1/entries/db/rollout/abort", json!({"began": 1})).status, 409);
    assert_eq!(server.ok("POST /v1/entries/db/rollout/abort", json!({"began": 2})), json!({"revision": 3}));
    instance.close();
}

#[test]
fn a_flag_that_a_rollout_brings_is_killed_with_the_fields_that_the_schema_requires() {
    let folder = Folder::with(&[
        ("schema.json", r#"{"additionalProperties": {"required": ["description"]}}"#),
        ("old.yaml", "old: {description: Old}"),
        ("new.yaml", "old: {description: Old}\nnew: {description: New, default: true}"),
    ]);
    let ok = |arguments: &str| {
        let run = folder.run(&format!("{arguments} --store config"));
        assert_eq!(run.status, 0, "{run:?}");
    };
    ok("store register flags --schema schema.json --seed old.yaml");
    let instance = Store::options().location(folder.path().join("config").to_str().unwrap()).open().unwrap();
    instance.subscribe(Some("flags"), &[], drop).unwrap();
    eventually("the instance", || !instance.instances("flags").unwrap().is_empty());
    ok("store set flags --file new.yaml --rollout 100 --bake 1h --detach");
    ok("flags kill new");
    let killed = json!({"description": "New", "default": true, "killed": true});
    for side in [instance.get("flags").unwrap(), instance.entry("flags").unwrap().value] {
        assert_eq!(json!(side)["new"], killed);
    }
    instance.close();
}
