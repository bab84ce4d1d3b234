use serde_json::{Value, json};

use crate::{
    rig::{Server, eventually, serving},
    support::Folder,
};

#[test]
fn every_kind_of_change_is_heard_once_in_order() {
    let (folder, server) = serving();
    let [mut all, mut only, mut masked] =
        ["", "?id=b", "?masked=true"].map(|query| server.listen(&server.admin, query));
    assert_eq!(all.heard(), "sync {}");
    server.register("a", json!({"password": "hunter2"}));
    assert_eq!(all.heard(), "registered a 1");
    server.set("a", json!("line\n\nevent: deleted"));
    assert_eq!(all.next().unwrap().data["old_value"], json!({"password": "hunter2"}));
    folder.write("config/a.yaml", "value: 3\n");
    assert_eq!(all.heard(), "updated a 3");
    server.ok("DELETE /v1/entries/a", Value::Null);
    assert_eq!(all.heard(), "deleted a 4");
    server.register("b", json!(1));
    assert_eq!([only.heard(), only.heard()], ["sync {}", "registered b 1"]);
    let event = masked.nth(1).unwrap().data;
    assert_eq!(event.as_object().unwrap().keys().collect::<Vec<_>>(), ["at", "by", "id", "kind", "revision"]);
}

#[test]
fn a_new_stream_does_not_hear_of_an_acknowledged_write() {
    let (_folder, server) = serving();
    server.register("a", json!(1));
    for revision in 1..30 {
        let mut stream = server.listen(&server.admin, "");
        server.set("a", json!(revision + 1));
        assert_eq!(stream.heard(), format!(r#"sync {{"a":{revision}}}"#));
        if revision % 2 == 0 {
            assert_eq!(stream.heard(), format!("updated a {}", revision + 1));
        }
    }
}

#[test]
fn a_stream_resumes_after_a_break_and_syncs_after_a_restart() {
    let (folder, server) = serving();
    let (admin, mut stream) = (server.admin.clone(), server.listen(&server.admin, ""));
    server.register("a", json!(1));
    let resume = format!("\nLast-Event-ID: {}", stream.nth(1).unwrap().id);
    drop(stream);
    server.set("a", json!(2));
    server.ok("DELETE /v1/entries/a", Value::Null);
    let mut stream = server.listen(&admin, &resume);
    assert_eq!([stream.heard(), stream.heard()], ["updated a 2", "deleted a 3"]);

    drop(server);
    assert_eq!(Server::start(&folder, "").listen(&admin, &resume).heard(), r#"sync {"a":3}"#);
}

#[test]
fn a_stalled_subscriber_holds_up_no_one_and_costs_bounded_memory() {
    const WRITES: usize = 150;
    let (_folder, server) = serving();
    server.register("a", json!(""));
    let stalled: Vec<_> = (0..20).map(|_| server.listen(&server.admin, "")).collect();
    let mut healthy = server.listen(&server.admin, "");
    healthy.next();
    // Each event has 1 MB of values.
    for write in 0..WRITES {
        server.set("a", json!(format!("{write}{}", "x".repeat(500_000))));
        assert_eq!(healthy.heard(), format!("updated a {}", write + 2));
    }
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).unwrap();
        assert!(peak.parse::<usize>().unwrap() < 110_000, "{peak} kB");
    }
    // What it hears has no gap: its stream ends instead.
    let revisions: Vec<_> =
        stalled.into_iter().next().unwrap().skip(1).map(|event| event.data["revision"].clone()).collect();
    assert!(revisions.len() < WRITES && revisions.iter().zip(2..).all(|(heard, expected)| *heard == expected));
    eventually("the others are let go", || server.metric("streams") == 1);
}

#[test]
fn an_open_stream_keeps_its_entry_alive() {
    let folder = Folder::with(&[]);
    let server = Server::start(&folder, "--ttl 300ms");
    ["kept", "left", "never"].iter().for_each(|id| server.register(id, json!(1)));
    let [mut all, first, second] = ["", "?id=kept", "?id=kept"].map(|query| server.listen(&server.admin, query));
    all.next();
    drop(first);
    drop(server.listen(&server.admin, "?id=left"));
    assert_eq!(all.heard(), "deleted left 2");
    assert_eq!(server.value("kept"), 1);
    drop(second);
    assert_eq!(all.heard(), "deleted kept 2");
    assert_eq!(server.value("never"), 1);
}
