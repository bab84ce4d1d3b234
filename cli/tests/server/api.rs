use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::{Reply, eventually, serving};

#[test]
fn each_failure_has_its_status_and_code() {
    let (folder, server) = serving();
    let schema = json!({"properties": {"port": {"type": "integer"}}});
    server.ok("PUT /v1/entries/a", json!({"schema": schema, "name": "A", "seed": {"port": 1}}));
    folder.write("config/by-hand.yaml", "value: 1\n");
    eventually("the file is an entry", || server.get(&server.admin, "/v1/entries/by-hand").status == 200);
    for (id, body, expected) in [
        ("none", json!({"value": 1}), "404 NOT_REGISTERED"),
        ("none", json!({"value": 1, "if_revision": 1, "keep": []}), "404 NOT_REGISTERED"),
        ("by-hand", json!({"value": 2}), "409 SCHEMA_UNAVAILABLE"),
        ("a", json!({"value": {}, "if_revision": 2}), "409 CONFLICT"),
        ("a", json!({"value": {}, "if_revision": 2, "keep": []}), "409 CONFLICT"),
        ("a", json!({"value": {"port": "hunter2"}}), "422 SCHEMA_INVALID"),
        ("a", json!({"value": "x".repeat(1 << 20)}), "422 SCHEMA_INVALID"),
        ("a", json!({"value": {}, "if_revison": 2}), "400 ADAPTER_ERROR"),
        ("a", json!({"value": {}, "if_revision": "hunter2"}), "400 ADAPTER_ERROR"),
        ("a", json!({"value": {}, "keep": []}), "400 ADAPTER_ERROR"),
        ("a", json!([{}]), "400 ADAPTER_ERROR"),
    ] {
        let set = server.call(&server.admin, &format!("PUT /v1/entries/{id}/value"), body.clone());
        assert!(set.refusal() == expected && !set.text.contains("hunter2"), "{expected}: {set:?}");
        assert_eq!(server.call(&server.admin, &format!("POST /v1/entries/{id}/check"), body).text, set.text);
    }
    assert_eq!(server.ok("POST /v1/entries/a/check", json!({"value": {"port": 2}})), json!({}));
    assert_eq!(server.value("a"), json!({"port": 1}));
    assert_eq!(server.get(&server.admin, "/v1/entries/none").refusal(), "404 NOT_FOUND");
    assert_eq!(server.get(&server.admin, "/v1/entries/a?maskd=true").status, 400);
}

#[test]
fn keys_keep_their_order() {
    let (_folder, server) = serving();
    let body = r#"{"schema":{"properties":{"z":{},"a":{}}},"name":"","seed":{"z":1,"a":2}}"#;
    assert_eq!(Reply::read(server.send(&server.admin, "PUT /v1/entries/a", body)).status, 200);
    for path in ["", "/a", "/a?masked=true", "/a/history"] {
        assert!(server.get(&server.admin, &format!("/v1/entries{path}")).text.contains(r#"{"z":{},"a":{}}"#));
    }
    assert!(server.get(&server.admin, "/v1/entries/a").text.contains(r#"{"z":1,"a":2}"#));
}

#[test]
fn hidden_secrets_survive_a_save_that_moves_them() {
    let (_folder, server) = serving();
    let (one, two) = (json!({"password": "hunter1"}), json!({"url": "postgres://app:hunter2@db"}));
    server.register("a", json!({"hosts": [one, two]}));
    let shown = server.ok("GET /v1/entries/a?masked=true", Value::Null);
    assert_eq!(shown["hidden"], json!([["hosts", 0, "password"], ["hosts", 1, "url"]]));
    assert!(!format!("{shown}{}", server.ok("GET /v1/entries/a/history", Value::Null)).contains("hunter"));

    let value = json!({"hosts": [shown["value"]["hosts"][1], {}]});
    let save = |keep| {
        server.call(&server.admin, "PUT /v1/entries/a/value", json!({"value": value, "if_revision": 1, "keep": keep}))
    };
    assert_eq!(save(json!([{"at": ["hosts"], "from": ["hosts"]}])).status, 422);
    assert_eq!(save(json!([{"at": ["hosts", 5], "from": shown["hidden"][0]}])).status, 422);
    let moved = json!([
        {"at": ["hosts", 0, "url"], "from": shown["hidden"][1]},
        {"at": ["hosts", 1, "password"], "from": shown["hidden"][0]},
    ]);
    assert_eq!(save(moved).json(), json!({"revision": 2}));
    assert_eq!(server.value("a"), json!({"hosts": [two, one]}));
}

#[test]
fn a_comparison_tells_only_which_secrets_are_equal() {
    let (_folder, server) = serving();
    server.register("a", json!({"passwords": ["hunter1", "hunter2"]}));
    server.set("a", json!({"passwords": ["hunter2", "hunter3", "hunter2"]}));
    let compared = server.ok("GET /v1/entries/a/compare?from=1&to=2", Value::Null);
    assert!(!compared.to_string().contains("hunter"));
    let [from, to] = [0, 1].map(|side| &compared["revisions"][side]["identities"]);
    assert_eq!((from, to), (&json!([0, 1]), &json!([1, 2, 1])));
    assert_eq!(server.ok("GET /v1/entries/a/compare?from=9&to=2", Value::Null)["revisions"][0], Value::Null);

    let save = |revision| {
        let keep = json!([{"at": ["password"], "from": ["passwords", 0], "revision": revision}]);
        server.call(&server.admin, "PUT /v1/entries/a/value", json!({"value": {}, "if_revision": 2, "keep": keep}))
    };
    assert_eq!([save(9).status, save(1).status], [422, 200]);
    assert_eq!(server.value("a"), json!({"password": "hunter1"}));
    assert_eq!(
        server.ok("POST /v1/entries/a/mask", json!({"value": {"password": "hunter4", "user": "app"}})),
        json!({"value": {"password": "[MASKED]", "user": "app"}, "hidden": [["password"]]})
    );
}

#[test]
fn a_revision_with_another_time_is_another_revision() {
    let (_folder, server) = serving();
    server.register("a", json!({"password": "hunter1"}));
    server.set("a", json!({"password": "hunter2"}));
    let history = server.ok("GET /v1/entries/a/history", Value::Null);
    let [first, second] = [0, 1].map(|at| history["revisions"][at]["at"].as_u64().unwrap());
    let status = |call, body| server.call(&server.admin, call, body).status;
    let save = |base: u64, source: u64| {
        let keep = json!([{"at": ["password"], "from": ["password"], "revision": 1, "updated_at": source}]);
        status("PUT /v1/entries/a/value", json!({"value": {}, "if_revision": 2, "if_updated_at": base, "keep": keep}))
    };
    assert_eq!([save(second + 1, first), save(second, first + 1)], [409, 422]);
    assert_eq!(status("PUT /v1/entries/a/value", json!({"value": {}, "if_revision": 2, "if_updated_at": 1})), 409);
    assert_eq!(status("PUT /v1/entries/a/value", json!({"value": {}, "if_updated_at": second})), 400);
    assert_eq!(server.value("a"), json!({"password": "hunter2"}));
    assert_eq!(save(second, first), 200);
}

#[test]
fn a_syntax_error_names_the_line_at_fault() {
    let (_folder, server) = serving();
    for (text, line) in [
        ("a: 1\n\tb: 2\nc: 3", 2),
        ("a:\n  b 2\n  c: 3", 2),
        ("a: 1\nb: \"x\nc: 3\nd: \"4\"", 2),
        ("a: 1\nb: [1, 2\nc: 3", 2),
        ("a: 1\nb: {x: 1\nc: 3", 2),
        ("a: [\n  1,\n  b: c: d]", 3),
        ("{\n\"a\": 1\n\"b\": 2}", 3),
    ] {
        let error = &server.call(&server.admin, "POST /v1/yaml/parse", json!({"text": text})).json()["error"];
        assert_eq!(error["line"], line, "{text}: {error}");
    }
}

#[test]
fn a_read_is_never_stale_whoever_wrote() {
    let (folder, server) = serving();
    server.register("a", json!(0));
    for round in 1..10 {
        // Long enough, in some rounds, for the server to keep its reading.
        std::thread::sleep(Duration::from_millis(round % 3 * 100));
        server.value("a");
        assert_eq!(folder.run(&format!("store set a {round}")).status, 0);
        assert_eq!(server.value("a"), round);
    }
    std::thread::sleep(Duration::from_millis(200));
    server.value("a");
    folder.write("schema.json", r#"{"type": "integer"}"#);
    assert_eq!(folder.run("store register a --schema schema.json").status, 0);
    assert_eq!(server.ok("GET /v1/entries/a", Value::Null)["schema"], json!({"type": "integer"}));
}

#[test]
fn the_core_parses_yaml_and_evaluates_flags() {
    let (_folder, server) = serving();
    let parse = |text: &str| server.call(&server.admin, "POST /v1/yaml/parse", json!({"text": text}));
    assert_eq!(parse("- no\n- ${A:1}").json()["value"], json!(["no", "${A:1}"]));
    assert_eq!(
        parse("a: |\n  text\n\nb:\n  - 1").json()["outline"],
        json!([{"key": "a", "line": 1}, {"key": "b", "line": 4, "parts": [{"line": 5}]}])
    );
    assert_eq!(parse("a: .nan").status, 422);
    assert_eq!(parse("a: 1\nb: 2\nb: 3").json()["error"]["line"], 3);

    server.register("flags", json!({"checkout_split_payment": {"percentage": "${SHARE:60}"}}));
    assert_eq!(server.ok("GET /v1/entries/flags/flags", Value::Null)["flags"][0]["percentage"], 60.0);
    let evaluate = |key| {
        server.call(
            &server.admin,
            "POST /v1/entries/flags/flags/evaluate",
            json!({"key": key, "customer_id": "customer-7"}),
        )
    };
    assert_eq!(
        evaluate("checkout_split_payment").json(),
        json!({"value": true, "reason": "percentage", "bucket": 5853})
    );
    assert_eq!(evaluate("none").refusal(), "404 NOT_FOUND");
    server.set("flags", json!({"a": {"killed": "${KILL_A}"}, "b": {"default": true}}));
    assert_eq!(evaluate("a").refusal(), "422 SCHEMA_INVALID");
    assert_eq!(evaluate("b").json()["value"], true);
    let listed = server.ok("GET /v1/entries/flags/flags", Value::Null);
    assert_eq!((&listed["flags"][0]["key"], &listed["unreadable"][0]["key"]), (&json!("b"), &json!("a")));
    assert!(listed["unreadable"][0]["message"].as_str().unwrap().starts_with("a.killed: its template has no default"));
}
