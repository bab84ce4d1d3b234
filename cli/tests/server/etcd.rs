use serde_json::json;

use crate::{
    ofrep::ask,
    rig::{Etcd, Server, eventually, token},
    support::Folder,
};

#[test]
#[ignore = "needs etcd; `make test-serve` runs it"]
fn servers_on_one_etcd_share_entries_and_tokens() {
    let folder = Folder::with(&[]);
    let etcd = Etcd::start(&folder);
    let store = format!("--store etcd://{}/app", etcd.address);
    eventually("etcd is up", || folder.run(&format!("store list {store}")).status == 0);

    let (first, second) = (Server::start(&folder, &store), Server::start(&folder, &store));
    assert_eq!(second.admin, "");
    let reader = token(&folder, &format!("reader --read-only {store}"));
    let mut stream = second.listen(&reader, "");
    first.register("a", json!(0));
    assert_eq!([stream.heard(), stream.heard()], ["sync {}", "registered a 1"]);
    for round in 1..10 {
        first.set("a", json!(round));
        assert_eq!(second.get(&reader, "/v1/entries/a").json()["value"], round);
    }
    assert_eq!(second.get(&first.admin, "/v1/entries").json()["entries"].as_array().unwrap().len(), 1);
    assert_eq!(stream.by_ref().take(9).count(), 9);

    assert_eq!(folder.run(&format!("token revoke reader {store}")).status, 0);
    first.set("a", json!("unheard"));
    assert!(stream.next().is_none());
    assert_eq!(second.get(&reader, "/v1/entries").status, 401);

    first.register("flags", json!({"a": {"default": true}}));
    let web = token(&folder, &format!("web --evaluate-only {store}"));
    let reason = |server: &Server| ask(server, &web, "a", json!({})).json()["reason"].take();
    assert_eq!(reason(&first), "STATIC");
    eventually("the other server has the flag", || reason(&second) == "STATIC");
    first.set("flags", json!({"a": {"default": true, "killed": true}}));
    assert_eq!(reason(&first), "DISABLED");
    eventually("the other server has the kill", || reason(&second) == "DISABLED");

    drop(etcd);
    eventually("the outage shows", || second.get("", "/healthz").status == 503);
    assert_eq!(second.get(&first.admin, "/v1/entries/a").refusal(), "503 ADAPTER_ERROR");
    assert_eq!(second.get(&first.admin, "/v1/entries/flags/flags").status, 503);
    // A failure would give each provider the default in its code, and so undo the kill.
    assert_eq!(reason(&second), "DISABLED");
}
