//! The routes and events for the readers' reports. server-tests/tests/store has the libraries' side.

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::rig::{Server, eventually, serving, token};

const SECRET: &str = "0123456789abcdef";

fn report(name: &str, sequence: u64, entries: Value) -> Value {
    let secret = format!("{SECRET}-{name}");
    json!({"secret": secret, "sequence": sequence, "name": name, "seat": name, "labels": {}, "started_at": 1, "entries": entries})
}

fn with(mut report: Value, field: &str, value: impl Into<Value>) -> Value {
    report[field] = value.into();
    report
}

/// The instance runs while the connection is open.
fn send(server: &Server, token: &str, report: &Value) -> TcpStream {
    server.send(token, "POST /v1/instances", &report.to_string())
}

fn fleet_once(server: &Server, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let mut fleet = Value::Null;
    eventually("the list", || {
        fleet = server.ok(&format!("GET /v1/entries/{id}/instances"), Value::Null);
        holds(&fleet)
    });
    fleet
}

#[test]
fn a_read_only_token_reports_for_itself_alone() {
    let (folder, server) = serving();
    server.register("a", json!(1));
    let (first, second) = (token(&folder, "first --read-only"), token(&folder, "second --read-only --id a"));
    let _open = send(&server, &first, &report("web", 1, json!({"a": {"revision": 1}})));
    let listed = fleet_once(&server, "a", |fleet| fleet["accepted"] == 1)["instances"][0].take();
    assert_eq!((&listed["name"], &listed["token"]), (&json!("web"), &json!("first")));
    assert!(!listed.to_string().contains(SECRET));

    // All that the list shows of an instance is not enough to speak for it.
    let mut copy = report("web", 9, json!({"a": {"revision": 0}}));
    for (field, value) in [("key", &listed["key"]), ("secret", &listed["key"]), ("token", &listed["token"])] {
        copy[field] = value.clone();
    }
    assert_eq!(server.call(&second, "POST /v1/instances", with(copy, "ended", "crashed")).status, 200);
    let fleet = fleet_once(&server, "a", |fleet| fleet["ended"] != json!([]));
    assert_eq!((&fleet["instances"], &fleet["ended"][0]["token"]), (&json!([listed]), &json!("second")));
}

#[test]
fn a_report_past_a_limit_is_refused() {
    let (_folder, server) = serving();
    server.register("a", json!(1));
    let many = |count, value: Value| Value::from_iter((0..count).map(|n| (format!("n{n}"), value.clone())));
    let last = || with(report("web", 1, json!({})), "ended", "exited");
    for (field, value, refusal, words) in [
        ("secret", json!("short"), "400 ADAPTER_ERROR", "16 to 64"),
        ("name", json!("n".repeat(145)), "400 ADAPTER_ERROR", "name must be"),
        ("name", json!("\u{1b}[2J"), "400 ADAPTER_ERROR", "control character"),
        ("labels", many(17, json!("x")), "400 ADAPTER_ERROR", "16 labels"),
        ("entries", many(1001, json!({"revision": 1})), "400 ADAPTER_ERROR", "1,000 entries"),
        ("entries", json!({"A": {"revision": 1}}), "400 INVALID_ID", "not an id"),
        ("sequence", json!(SECRET), "400 ADAPTER_ERROR", "wrong type"),
        ("ended", json!("lost"), "400 ADAPTER_ERROR", "exited or crashed"),
    ] {
        let reply = server.call(&server.admin, "POST /v1/instances", with(last(), field, value));
        assert_eq!(reply.refusal(), refusal, "{field}");
        assert!(reply.text.contains(words) && !reply.text.contains(SECRET), "{reply:?}");
    }

    let wordy = json!({"a": {"revision": 1, "unhealthy": {"revision": 1, "reason": "é\n".repeat(5000)}}});
    server.ok("POST /v1/instances", with(last(), "entries", wordy));
    let fleet = fleet_once(&server, "a", |fleet| fleet["ended"] != json!([]));
    assert_eq!(fleet["ended"][0]["unhealthy"], "é ".repeat(100).trim());
}

#[test]
fn a_stream_that_asks_hears_of_the_reports_on_its_entries() {
    let (folder, server) = serving();
    ["a", "b"].iter().for_each(|id| server.register(id, json!(1)));
    let limited = token(&folder, "limited --id a");
    let (mut asking, mut plain) = (server.listen(&limited, "?instances=true"), server.listen(&server.admin, ""));
    assert_eq!((asking.next().unwrap().name, plain.next().unwrap().name), ("sync".into(), "sync".into()));

    let open = send(&server, &server.admin, &report("web", 1, json!({"a": {"revision": 1}, "b": {"revision": 1}})));
    let event = asking.next().unwrap();
    assert_eq!((&*event.name, &*event.id, event.data), ("instances", "", json!({"ids": ["a"]})));

    drop(open);
    assert_eq!(asking.next().unwrap().name, "instances");
    let fleet = fleet_once(&server, "a", |fleet| fleet["total"] == 0);
    assert_eq!(fleet["ended"][0]["ended"], "crashed");
    server.set("a", json!(2));
    assert_eq!(plain.heard(), "updated a 2");
}
