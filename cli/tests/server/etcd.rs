use std::{
    net::TcpListener,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{
    rig::{Process, Server, eventually, token},
    support::Folder,
};

#[test]
#[ignore = "needs etcd; `make test-serve` runs it"]
fn servers_on_one_etcd_share_entries_and_tokens() {
    let folder = Folder::with(&[]);
    let [clients, peers] =
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|free| free.local_addr().unwrap());
    let arguments = format!(
        "--name e --data-dir data --listen-client-urls http://{clients} --advertise-client-urls http://{clients} \
         --listen-peer-urls http://{peers} --initial-advertise-peer-urls http://{peers} --initial-cluster e=http://{peers}"
    );
    let mut etcd = Command::new(Path::new(&std::env::var_os("SERVERS").unwrap()).join("bin/etcd"));
    etcd.args(arguments.split(' ')).current_dir(folder.path()).env_clear().stderr(Stdio::null());
    let etcd = Process(etcd.spawn().unwrap());
    let store = format!("--store etcd://{clients}/app");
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

    drop(etcd);
    eventually("the outage shows", || second.get("", "/healthz").status == 503);
    assert_eq!(second.get(&first.admin, "/v1/entries/a").refusal(), "503 ADAPTER_ERROR");
}
