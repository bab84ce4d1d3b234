//! The readers' reports. conformance/cases/store-instances.yaml has what one process shows in every language.

use std::{fs, time::Duration};

use dagstack_config::{
    Config,
    store::{Registration, Store},
};
use dagstack_store::admin::AdminStore;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value as Json, json};
use server_tests::{
    Language, Mode,
    etcd::{Etcd, PASSWORD, PREFIX},
    eventually,
    http::url,
};

use crate::site::*;

on_every_backend!(
    a_write_names_the_instance_that_refused_it,
    only_those_that_follow_an_entry_are_its_instances,
    a_crash_is_told_from_a_close,
);

/// A section whose validator quotes the value.
struct Unprivileged;

impl<'de> Deserialize<'de> for Unprivileged {
    fn deserialize<D: Deserializer<'de>>(section: D) -> Result<Self, D::Error> {
        match Json::deserialize(section)?["port"].as_i64() {
            Some(port @ ..1024) => Err(D::Error::custom(format!("{port}, or {port:#x}, is privileged"))),
            _ => Ok(Unprivileged),
        }
    }
}

fn registered(backend: Backend) -> (Site, Store) {
    let site = Site::start(backend);
    let operator = site.open();
    operator.register("http", http().seed(port(8080))).unwrap();
    (site, operator)
}

fn named(site: &Site, name: &str) -> Store {
    site.open_with(json!({"instance_name": name}))
}

fn layer(store: &Store) -> Config {
    Config::builder().source(store.source(["http"])).load().unwrap()
}

fn fleet(store: &Store) -> Json {
    json!(AdminStore::from(store.clone()).fleet("http").unwrap())
}

/// Waits until the running instances are as `a accepted 2`, and the ended ones as `b exited`.
#[track_caller]
fn assert_becomes(store: &Store, expected: &[&str]) {
    eventually(&format!("{expected:?}"), || {
        let fleet = fleet(store);
        let running = fleet["instances"].as_array().unwrap().iter();
        let running = running.map(|it| format!("{} {} {}", it["name"], it["state"], it["revision"]));
        let ended = fleet["ended"].as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["ended"]));
        running.chain(ended).map(|line| line.replace('"', "")).eq(expected.iter().copied())
    });
}

fn a_write_names_the_instance_that_refused_it(backend: Backend) {
    let (site, operator) = registered(backend);
    let (lenient, strict) =
        (named(&site, "lenient"), site.open_with(json!({"instance_name": "strict", "labels": {"zone": "a"}})));
    let (_heard, config) = (Heard::of(&lenient, Some("http"), &[]), layer(&strict));
    config.on_section_change("http", |_: Unprivileged, _| {}).unwrap();
    assert_becomes(&operator, &["lenient accepted 1", "strict accepted 1"]);
    let run = |arguments: &[&str]| {
        let output = site.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };

    operator.set("http", port(443)).unwrap();
    assert_becomes(&operator, &["lenient accepted 2", "strict rejected 1"]);
    // This changes nothing, so the answers are in, however slow the machine is.
    let summary = "accepted by 1 of 2\n  strict rejected it: validation_failed at http\n";
    assert_eq!(run(&["set", "http", "{port: 443}"]), ["'http' is at revision 2\n", summary]);
    let [table, _] = run(&["instances", "http"]);
    assert_eq!(
        table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect::<Vec<_>>(),
        [
            "revision 2 of 'http' is accepted by 1 of 2",
            "NAME REVISION STATE LABELS NOTE",
            "lenient 2 accepted",
            "strict 1 rejected zone=a validation_failed at http",
        ]
    );
    let [listed, _] = run(&["instances", "http", "--json"]);
    assert_eq!(serde_json::from_str::<Json>(&listed).unwrap(), fleet(&operator));

    operator.rollback("http", 1).unwrap();
    assert_becomes(&operator, &["lenient accepted 3", "strict accepted 3"]);
    assert_eq!(fleet(&operator)["instances"][1]["rejection"], Json::Null);
}

fn only_those_that_follow_an_entry_are_its_instances(backend: Backend) {
    let (site, operator) = registered(backend);
    let (bystander, silent) = (named(&site, "bystander"), site.open_with(json!({"report": false})));
    bystander.get("http").unwrap();
    let _unwatched = Config::builder().source(bystander.source(["http"])).watch(false).load().unwrap();
    let _others = (Heard::of(&bystander, None, &[]), Heard::of(&bystander, Some("other"), &[]), layer(&silent));
    server_tests::output(&mut site.command(&["get", "http"]));
    let follower = named(&site, "follower");
    let (heard, config) = (Heard::of(&follower, Some("http"), &[]), layer(&follower));
    operator.set("http", port(8081)).unwrap();
    assert_becomes(&operator, &["follower accepted 2"]);
    drop((heard, config));
    assert_becomes(&operator, &[]);
}

fn a_crash_is_told_from_a_close(backend: Backend) {
    let (site, operator) = registered(backend);
    let closed = named(&site, "closed");
    let _heard = Heard::of(&closed, Some("http"), &[]);
    let mut killed = server_tests::Program::start(Language::Rust);
    killed.call(request("open", server_tests::with(site.options.clone(), json!({"instance_name": "killed"}))));
    killed.call(request("subscribe", json!({"name": "it", "id": "http"})));
    assert_becomes(&operator, &["closed accepted 1", "killed accepted 1"]);

    let process = fleet(&operator)["instances"][1]["key"].clone();
    closed.close();
    drop(killed);
    assert_becomes(&operator, &["closed exited", "killed crashed"]);
    assert_eq!(fleet(&operator)["ended"][1]["key"], process);
}

#[test]
fn a_servers_end_is_no_crash_of_its_clients() {
    let (mut site, _) = registered(Backend::Server);
    let (reader, direct) = (named(&site, "web"), open(json!({"location": site.file("")})).unwrap());
    let _config = layer(&reader);
    assert_becomes(&direct, &["web accepted 1"]);
    let server = site.server.as_mut().unwrap();
    server.process.stop();
    assert_becomes(&direct, &["web lost"]);
    direct.set("http", port(8081)).unwrap();
    server.process.resume();
    assert_becomes(&direct, &["web accepted 2"]);
}

#[test]
fn servers_on_one_etcd_show_each_others_clients_once() {
    let (site, operator) = registered(Backend::Etcd);
    let mut servers = vec![Server::start(site.options["location"].as_str().unwrap(), 0)];
    let token = servers[0].token();
    servers.push(Server::start(site.options["location"].as_str().unwrap(), 0));
    let report = |server: &Server, sequence: u64, revision: u64, ended: &str| {
        let body = json!({
            "secret": "0123456789abcdef", "sequence": sequence, "name": "web", "seat": "web", "labels": {},
            "started_at": 0, "entries": {"http": {"revision": revision}}, "ended": ended,
        });
        let mut socket = std::net::TcpStream::connect(("127.0.0.1", server.port.number)).unwrap();
        let (token, body) = (token.as_str().unwrap(), body.to_string());
        let head =
            format!("POST /v1/instances HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
        std::io::Write::write_all(&mut socket, format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        assert!(std::io::read_to_string(socket).unwrap().contains(" 200 "));
    };
    report(&servers[1], 1, 0, "crashed");
    let client = open(json!({"location": url(false, servers[0].port.number), "token": token})).unwrap();
    assert_becomes(&client, &["web crashed"]);
    report(&servers[0], 2, 1, "exited");
    assert_becomes(&operator, &["web exited"]);
}

#[test]
fn an_instance_is_back_after_its_directory_is_restored_or_its_leases_are_lost() {
    let (site, operator) = registered(Backend::Directory);
    let reader = named(&site, "web");
    let _config = layer(&reader);
    assert_becomes(&operator, &["web accepted 1"]);
    fs::rename(site.file(".store/instances"), site.home.path().join("old")).unwrap();
    assert_becomes(&operator, &["web accepted 1"]);
    // A copy of a running reader's files is no sign of a crash.
    let backup = site.home.path().join("backup");
    server_tests::output(std::process::Command::new("cp").arg("-a").arg(site.file("")).arg(&backup));
    assert_becomes(&open(json!({"location": backup})).unwrap(), &["web lost"]);

    let (site, operator) = registered(Backend::Etcd);
    let (reader, etcd) = (named(&site, "web"), site.etcd.as_ref().unwrap());
    let _heard = Heard::of(&reader, Some("http"), &[]);
    assert_becomes(&operator, &["web accepted 1"]);
    for lease in etcd.call("lease/leases", json!({}))["leases"].as_array().unwrap() {
        etcd.call("lease/revoke", json!({"ID": lease["ID"]}));
    }
    operator.set("http", port(8081)).unwrap();
    assert_becomes(&operator, &["web accepted 2"]);
}

#[test]
fn the_files_of_a_long_gone_process_are_removed_and_a_log_stays_short() {
    let (site, operator) = registered(Backend::Directory);
    let files = || Vec::from_iter(fs::read_dir(site.file(".store/instances")).unwrap().map(|it| it.unwrap().path()));
    let gone = named(&site, "gone");
    let _heard = Heard::of(&gone, Some("http"), &[]);
    gone.close();
    assert_becomes(&operator, &["gone exited"]);
    let (old, long_ago) = (files(), std::time::SystemTime::now() - Duration::from_secs(600));
    let age = || old.iter().for_each(|path| fs::File::open(path).unwrap().set_modified(long_ago).unwrap());
    // The closed store's thread may still be renewing them.
    eventually("that it is forgotten", || {
        age();
        fleet(&operator)["ended"] == json!([])
    });
    age();

    let labels = Json::from_iter((0..16).map(|n| (format!("{n:0128}"), "x".repeat(128))));
    let reader = site.open_with(json!({"instance_name": "web", "labels": labels}));
    let _heard = Heard::of(&reader, Some("http"), &[]);
    for revision in 2..12 {
        operator.set("http", port(revision)).unwrap();
        assert_becomes(&operator, &[&format!("web accepted {revision}")]);
    }
    assert_eq!(old.iter().filter(|path| path.exists()).count(), 1);
    assert!(files().iter().all(|path| path.metadata().unwrap().len() < 30_000));
}

#[test]
fn a_reader_that_cannot_report_reads_as_usual() {
    let assert_reads = |reader: Store, operator: &Store, why: &str| {
        let heard = Heard::of(&reader, Some("http"), &[]);
        assert_warns(&reader, &["is not listed among the store's instances", why]);
        operator.set("http", port(8081)).unwrap();
        assert_eq!(plain(&heard.event().new_value), port(8081));
        reader.report_unhealthy("anything");
        assert_eq!(get(&reader, "http"), port(8081));
    };
    // Root may write anywhere, so a file stands in the folder's way.
    let (site, operator) = registered(Backend::Directory);
    site.write(".store/instances", "");
    assert_reads(site.open(), &operator, "exists");

    let mut etcd = Etcd::cluster(1, Mode::Open, &[]);
    etcd.enable_login();
    for folder in ["leases", "subscribed"] {
        let [key, end] = ["/", "0"].map(|last| server_tests::etcd::encode(format!("{PREFIX}{folder}{last}")));
        etcd.call(
            "auth/role/grant",
            json!({"name": "reader", "perm": {"permType": "READWRITE", "key": key, "range_end": end}}),
        );
    }
    let location = format!("etcd://127.0.0.1:{}{PREFIX}", etcd.members[0].port);
    let login = |name: &str| open(json!({"location": location, "username": name, "password": PASSWORD})).unwrap();
    let operator = login("root");
    operator.register("http", http().seed(port(8080))).unwrap();
    assert_reads(login("reader"), &operator, "permission denied");
}

#[test]
fn a_change_that_waits_for_a_restart_is_shown() {
    let (site, operator) = registered(Backend::Directory);
    let schema = json!({"properties": {"port": {"type": "integer", "x-restart": true}}});
    operator.register("http", Registration::new(schema, "HTTP", "")).unwrap();
    let reader = named(&site, "web");
    let _config = layer(&reader);
    for (number, revision, needs_restart) in [(8081, 3, true), (8080, 4, false)] {
        operator.set("http", port(number)).unwrap();
        assert_becomes(&operator, &[&format!("web accepted {revision}")]);
        assert_eq!(operator.instances("http").unwrap()[0].needs_restart, needs_restart);
    }
}

#[test]
fn a_refused_edit_by_hand_is_no_readers_rejection() {
    let (site, operator) = registered(Backend::Directory);
    let reader = named(&site, "web");
    let config = layer(&reader);
    site.write("http.yaml", &site.read("http.yaml").replace("8080", "70000"));
    eventually("the refusal", || !config.status()[0].healthy);
    reader.report_unhealthy("a mark");
    assert_becomes(&operator, &["web unhealthy 1"]);
    assert_eq!(operator.instances("http").unwrap()[0].rejected_revision, None);
}
