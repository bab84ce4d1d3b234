use std::{collections::BTreeMap, sync::Arc, thread, time::Duration};

use dagstack_config::{Config, InMemorySource, Map, Reason, Source, limits, source_from_url};
use serde_json::{Value, json};
use server_tests::{
    Access, Mode, Port, Proxy, Store,
    etcd::{Etcd, encode},
    eventually,
    http::url,
    suite,
    suite::{Heard, base, becomes, builder, fails, recovers, unavailable},
    with,
};

suite!(Etcd);
suite!(Etcd:
    starts_from_its_cache,
    substitutes_on_request,
    reads_keys_as_paths_and_documents,
);

const DELETE: Option<&str> = None;

fn load(spec: Value) -> Config {
    builder::<Etcd>(spec).load().unwrap()
}

#[test]
fn a_prefix_ends_at_its_slash() {
    let etcd = Etcd::start(Mode::Open);
    etcd.commit(["/app", "/app.x", "/app/mine", "/app0", "/apple/x"].map(|key| (key, Some("1"))));
    let keys = |prefix| {
        let source = Etcd::source(with(etcd.direct(), json!({"prefix": prefix})));
        Config::builder().source(source).load().unwrap().get_section::<Value>("").unwrap()
    };
    assert_eq!(keys("/app"), json!({"mine": "1"}));
    assert_eq!(keys("/app/"), json!({"mine": "1"}));
    etcd.commit([("/app", DELETE)]);
    assert_eq!(keys("")["apple"], json!({"x": "1"}));
}

#[test]
fn a_transaction_is_one_change() {
    let etcd = Etcd::start(Mode::Open);
    etcd.commit([("/app/old", Some("1"))]);
    let config = load(etcd.direct());
    let heard = Heard::on(&config);
    etcd.commit([("/app/db/host", Some("a")), ("/app/name", Some("b")), ("/app/old", None)]);
    heard.expect(&["db.host=a", "name=b", "old="]);
    assert_eq!(config.version(), 2);
}

#[test]
fn an_expired_lease_is_a_delete() {
    let etcd = Etcd::start(Mode::Open);
    let config = load(etcd.direct());
    let heard = Heard::on(&config);
    let lease = etcd.call("lease/grant", json!({"TTL": "4"}));
    etcd.call("kv/put", json!({"key": encode("/app/name"), "value": encode("leased"), "lease": lease["ID"]}));
    heard.expect(&["name=leased", "name=app"]);
}

#[test]
fn a_reply_past_the_limit_is_refused_as_it_streams() {
    let etcd = Etcd::start(Mode::Open);
    let (value, count) = ("x".repeat(1 << 20), (limits::SOURCE_BYTES >> 20) + 1);
    (0..count).for_each(|n| _ = etcd.commit([(format!("/app/m{n}"), Some(&value))]));
    let proxy = Proxy::before(etcd.port());
    let error = builder::<Etcd>(with(etcd.spec(Access::at(proxy.port)), json!({"timeout": 60}))).load().unwrap_err();
    assert_eq!(error.reason(), Reason::ParseError, "{error}");
    assert!(error.details().contains("64 MiB"), "{error}");
    assert!(proxy.received() < 8 << 20, "{}", proxy.received());
}

#[test]
fn more_keys_than_a_page_holds_are_all_read_at_one_revision() {
    let etcd = Etcd::cluster(1, Mode::Open, &["--max-txn-ops", "20000"]);
    etcd.commit((0..17_000).map(|n| (format!("/app/many/k{n}"), Some(n.to_string()))));
    let write = |n: u32| etcd.commit(["/app/a", "/app/z"].map(|key| (key, Some(n.to_string()))));
    write(0);
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            for _ in 0..3 {
                let config = builder::<Etcd>(with(etcd.direct(), json!({"timeout": 30}))).watch(false).load().unwrap();
                assert_eq!(config.get_int("a").unwrap(), config.get_int("z").unwrap());
            }
        });
        (1..).take_while(|_| !reader.is_finished()).for_each(|n| _ = write(n));
    });
    let config = load(with(etcd.direct(), json!({"timeout": 30})));
    assert_eq!(config.get_section::<BTreeMap<String, u32>>("many").unwrap().len(), 17_000);
    etcd.call("kv/deleterange", json!({"key": encode("/app/"), "range_end": encode("/app0")}));
    eventually("the keys to go", || !config.has("many"));
    assert_eq!(config.version(), 2);
}

/// A source that runs between the read of the one below it and the start of its watch.
struct Meanwhile<F>(F);

impl<F: Fn() + Send + Sync> Source for Meanwhile<F> {
    fn id(&self) -> String {
        "meanwhile".into()
    }

    fn load(&self) -> dagstack_config::Result<dagstack_config::Value> {
        self.0();
        Ok(Map::default().into())
    }
}

/// With so long a timeout, no idle check can repair what the watch gets wrong.
fn load_around(etcd: &Arc<Etcd>, spec: Value, meanwhile: impl Fn(&Etcd) + Send + Sync + 'static) -> Config {
    let etcd = etcd.clone();
    builder::<Etcd>(with(spec, json!({"timeout": 3600}))).source(Meanwhile(move || meanwhile(&etcd))).load().unwrap()
}

#[test]
fn a_large_backlog_comes_by_the_watch() {
    let etcd = Arc::new(Etcd::start(Mode::Open));
    let config = load_around(&etcd, etcd.direct(), |etcd| {
        (0..6).for_each(|n| _ = etcd.commit([(format!("/app/m{n}"), Some("x".repeat(1 << 20)))]));
    });
    eventually("the backlog", || (0..6).all(|n| config.has(&format!("m{n}"))));
    assert_eq!(etcd.calls("Range"), 1);
}

#[test]
fn a_delete_at_the_compacted_revision_is_not_lost() {
    let etcd = Arc::new(Etcd::start(Mode::Open));
    etcd.commit([("/app/old", Some("1"))]);
    let config = load_around(&etcd, etcd.direct(), |etcd| {
        etcd.compact(etcd.commit([("/app/old", None), ("/app/new", Some("1"))]));
    });
    becomes(&config, "new", "1");
    assert!(!config.has("old"), "half of the transaction was applied");
}

#[test]
fn a_watch_of_compacted_history_reads_again() {
    let etcd = Arc::new(Etcd::start(Mode::Open));
    let config = load_around(&etcd, etcd.direct(), |etcd| {
        etcd.commit([("/app/name", Some("compacted"))]);
        etcd.compact(etcd.commit([("/other", Some("1"))]));
    });
    becomes(&config, "name", "compacted");
}

#[test]
fn a_cluster_restored_to_an_earlier_revision_is_followed() {
    let (mut old, mut restored) = (Etcd::start(Mode::Open), Etcd::start(Mode::Open));
    (0..10).for_each(|n| old.put("name", &n.to_string()));
    restored.put("name", "restored");
    let proxy = Proxy::before(old.port());
    let config = load(with(old.spec(Access::at(proxy.port)), json!({"timeout": 2})));
    old.put("name", "watched");
    becomes(&config, "name", "watched");
    proxy.go_silent();
    proxy.lead_to(restored.port());
    becomes(&config, "name", "restored");
    restored.put("name", "later");
    becomes(&config, "name", "later");
}

#[test]
fn a_restored_cluster_that_is_past_the_known_revision_is_followed() {
    let (mut old, mut restored) = (Etcd::start(Mode::Open), Etcd::start(Mode::Open));
    old.put("name", "lost");
    restored.put("name", "restored");
    (0..10).for_each(|n| _ = restored.commit([("/other", Some(n.to_string()))]));
    let proxy = Proxy::before(old.port());
    // With a second endpoint, the check after a silence fails over, and does not fail.
    let endpoints = [url(false, proxy.port), url(false, proxy.port)];
    let config = load(with(old.direct(), json!({"endpoints": endpoints, "timeout": 2})));
    old.put("name", "watched");
    becomes(&config, "name", "watched");
    proxy.go_silent();
    proxy.lead_to(restored.port());
    becomes(&config, "name", "restored");
}

#[test]
fn behind_a_grpc_proxy_clients_hear_changes_and_a_denial_is_no_outage() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), tempfile::TempDir::new().unwrap());
    etcd.enable_login();
    let proxy = etcd.grpc_proxy();
    // No idle check can stand in for the watch.
    let spec = with(etcd.spec(Access::at(proxy.port.number)), json!({"timeout": 3600}));
    let cached = with(spec.clone(), json!({"cache": folder.path().join("cache")}));
    let configs = [load(spec), load(cached.clone())];
    etcd.put("name", "proxied");
    configs.iter().for_each(|config| becomes(config, "name", "proxied"));
    etcd.call("auth/user/revoke", json!({"name": "reader", "role": "reader"}));
    assert!(unavailable::<Etcd>(cached).details().contains("permission denied"));
}

#[test]
fn behind_a_grpc_proxy_an_expired_token_is_replaced_on_the_same_connection() {
    let mut etcd = Etcd::cluster(1, Mode::Open, &["--auth-token-ttl", "1"]);
    etcd.enable_login();
    let grpc_proxy = etcd.grpc_proxy();
    let proxy = Proxy::before(grpc_proxy.port.number);
    let _config = load(with(etcd.spec(Access::at(proxy.port)), json!({"timeout": 2})));
    eventually("a second login", || proxy.sent().matches("reader-pa55word").count() >= 2);
    assert_eq!(proxy.connections(), 1);
}

#[test]
fn an_idle_client_transfers_no_values() {
    let mut etcd = Etcd::start(Mode::Open);
    etcd.put("large", &"x".repeat(100_000));
    let proxy = Proxy::before(etcd.port());
    let config = load(with(etcd.spec(Access::at(proxy.port)), json!({"timeout": 2})));
    let loaded = proxy.received();
    eventually("a quiet check", || etcd.calls("Watch") >= 2);
    etcd.compact(etcd.commit([("/other", Some("1"))]));
    eventually("a check after other writes", || etcd.calls("Watch") >= 3);
    assert!(proxy.received() - loaded < 20_000, "{}", proxy.received() - loaded);
    assert_eq!(proxy.connections(), 1);
    etcd.put("name", "after");
    becomes(&config, "name", "after");
}

#[test]
fn a_member_without_quorum_is_reported() {
    let mut etcd = Etcd::cluster(3, Mode::Open, &[]);
    let config = load(with(etcd.direct(), json!({"timeout": 10})));
    etcd.members[1..].iter_mut().for_each(|member| member.process.stop());
    assert!(fails(&config).details().contains("leader"));
    etcd.members[1].process.resume();
    etcd.put("name", "after");
    becomes(&config, "name", "after");
}

#[test]
fn a_load_passes_over_dead_silent_and_wrong_endpoints() {
    let mut etcd = Etcd::start(Mode::Open);
    etcd.put("name", "found");
    let (dead, silent, wrong) = (Port::free(), Proxy::before(etcd.port()), Proxy::before(etcd.port()));
    silent.go_silent();
    wrong.answer("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}");
    let endpoints = [wrong.port, silent.port, dead.number, etcd.port()].map(|port| url(false, port));
    // Each load starts at a random member.
    eventually("every endpoint to be tried", || {
        assert_eq!(load(with(etcd.direct(), json!({"endpoints": endpoints}))).get_string("name").unwrap(), "found");
        silent.connections() > 0 && wrong.connections() > 0
    });
}

#[test]
fn an_expired_token_is_replaced() {
    let mut etcd = Etcd::cluster(1, Mode::Open, &["--auth-token-ttl", "1"]);
    etcd.enable_login();
    let proxy = Proxy::before(etcd.port());
    let config = load(with(etcd.spec(Access::at(proxy.port)), json!({"timeout": 2})));
    eventually("a second login", || proxy.sent().matches("reader-pa55word").count() >= 2 && etcd.calls("Watch") >= 2);
    etcd.put("name", "after");
    becomes(&config, "name", "after");

    // The watch is the first call that has the expired token.
    let etcd = Arc::new(etcd);
    let config = load_around(&etcd, etcd.direct(), |_| thread::sleep(Duration::from_secs(3)));
    etcd.commit([("/app/name", Some("last"))]);
    becomes(&config, "name", "last");
}

#[test]
fn a_login_is_needed_only_where_the_cluster_asks() {
    let mut etcd = Etcd::start(Mode::Open);
    let anonymous = etcd.direct();
    load(with(etcd.direct(), json!({"username": "reader", "password": "unused"})));
    etcd.enable_login();
    assert!(unavailable::<Etcd>(anonymous).details().contains("a username and a password"));
    let forbidden = unavailable::<Etcd>(with(etcd.direct(), json!({"prefix": "/other"})));
    assert!(forbidden.details().contains("permission denied"), "{forbidden}");
}

#[test]
fn a_client_certificate_can_name_the_user() {
    let mut etcd = Etcd::start(Mode::Locked);
    etcd.put("name", "found");
    let ca = etcd.ca().unwrap();
    unavailable::<Etcd>(with(etcd.direct(), json!({"tls": {"ca_file": ca.file}})));
    let named = ca.issue_to("named", "/CN=reader", "IP:127.0.0.1");
    let tls = json!({"ca_file": ca.file, "cert_file": named.cert_file, "key_file": named.key_file});
    let spec = json!({"kind": "etcd", "endpoints": etcd.endpoints(), "prefix": "/app", "tls": tls});
    assert_eq!(load(spec).get_string("name").unwrap(), "found");
}

#[test]
fn an_unknown_authority_is_accepted_only_on_request() {
    let mut etcd = Etcd::start(Mode::Locked);
    etcd.put("name", "found");
    let mut spec = etcd.direct();
    spec["tls"].as_object_mut().unwrap().remove("ca_file");
    assert!(unavailable::<Etcd>(spec.clone()).details().contains("certificate"));
    spec["tls"]["insecure"] = true.into();
    assert_eq!(load(spec).get_string("name").unwrap(), "found");
}

#[test]
fn a_value_that_is_not_text_is_named_and_changes_nothing() {
    let mut etcd = Etcd::start(Mode::Open);
    let config = load(etcd.direct());
    etcd.commit([("/app/blob", Some(b"\xc3\x28"))]);
    assert!(fails(&config).details().contains("'blob'"));
    etcd.delete("blob");
    recovers(&config);
    assert_eq!(config.version(), 1);
}

fn persisting(etcd: &Etcd, tree: Value, frozen: &[&str]) -> dagstack_config::Result<Config> {
    let source = Etcd::source(with(etcd.direct(), json!({"persist_frozen": true})));
    Config::builder().source(InMemorySource::new(tree)).source(source).frozen(frozen.iter().copied()).watch(true).load()
}

#[test]
fn frozen_values_are_persisted_with_their_types() {
    let etcd = Etcd::start(Mode::Open);
    let first =
        json!({"shard": {"count": 16, "name": "007"}, "on": true, "ratio": 0.5, "zones": ["a"], "map": {"a": 1}});
    let second = json!({"shard": {"count": 2, "name": "x"}, "on": false, "ratio": 1.5, "zones": [], "map": {"a": 2}});
    let frozen = ["shard.count", "shard.name", "on", "ratio", "zones", "map"];
    for tree in [&first, &second] {
        assert_eq!(persisting(&etcd, tree.clone(), &frozen).unwrap().get_section::<Value>("").unwrap(), first);
    }
    assert_eq!(etcd.get("/app/shard/name").unwrap(), "007");
    assert_eq!(etcd.get("/app/shard/count.json").unwrap(), r#"{"count":16}"#);

    let config = persisting(&etcd, second, &frozen).unwrap();
    etcd.commit([("/app/shard/name", Some("changed")), ("/app/free", Some("1"))]);
    becomes(&config, "free", "1");
    assert_eq!(config.get_string("shard.name").unwrap(), "007");
}

#[test]
fn frozen_numbers_are_persisted_with_their_text() {
    use dagstack_config::host::exact_json;
    let etcd = Etcd::start(Mode::Open);
    let written = r#"{"list":[0.1234567890123456789],"mode":"\u0030640","tag":1.10}"#;
    for tree in [written, r#"{"list":[],"mode":1,"tag":1.1}"#] {
        let tree: dagstack_config::Value = exact_json::from_slice(tree.as_bytes()).unwrap();
        let source = Etcd::source(with(etcd.direct(), json!({"persist_frozen": true})));
        let builder = Config::builder().source(InMemorySource::new(tree)).source(source);
        let config = builder.frozen(["list", "mode", "tag"]).load().unwrap();
        assert_eq!(exact_json::to_string(&config.get("").unwrap()), written);
    }
}

#[test]
fn a_document_s_misspelt_key_is_warned_of() {
    let mut etcd = Etcd::start(Mode::Open);
    etcd.put("db/more.yaml", "poolSise: 3");
    let lower = InMemorySource::new(json!({"db": {"poolSize": 1}}));
    let audit = Config::builder().source(lower).source(Etcd::source(etcd.direct())).audit();
    let named = |finding: &dagstack_config::audit::Finding| finding.message.contains("'poolSise' in db/more.yaml");
    assert!(audit.findings().iter().any(named), "{:?}", audit.findings());
}

#[test]
fn a_frozen_value_that_etcd_holds_is_kept() {
    let mut etcd = Etcd::start(Mode::Open);
    etcd.put("SHARD_COUNT", "4");
    let config = persisting(&etcd, json!({"shard_count": 16}), &["shard_count"]).unwrap();
    assert_eq!(config.get_int("shard_count").unwrap(), 4);
    assert_eq!(etcd.get("/app/shard_count.json"), None);
}

#[test]
fn a_start_from_the_cache_needs_every_frozen_key_to_be_in_it() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), tempfile::TempDir::new().unwrap());
    let spec = with(etcd.direct(), json!({"persist_frozen": true, "cache": folder.path().join("cache")}));
    builder::<Etcd>(spec.clone()).frozen(["name"]).load().unwrap();
    etcd.stop();
    builder::<Etcd>(spec.clone()).frozen(["name"]).load().unwrap();
    let error = builder::<Etcd>(spec).frozen(["name", "db.host"]).load().unwrap_err();
    assert_eq!(error.reason(), Reason::SourceUnavailable);
}

#[test]
fn more_frozen_keys_than_one_transaction_takes_are_persisted() {
    let etcd = Etcd::start(Mode::Open);
    let names: Vec<String> = (0..150).map(|n| format!("k{n}")).collect();
    let tree = |value| names.iter().map(|name| (name.clone(), json!(value))).collect::<Value>();
    let frozen: Vec<&str> = names.iter().map(String::as_str).collect();
    persisting(&etcd, tree(1), &frozen).unwrap();
    assert_eq!(persisting(&etcd, tree(2), &frozen).unwrap().get_section::<Value>("").unwrap(), tree(1));
}

#[test]
fn a_masked_key_is_not_persisted_and_a_reader_cannot_persist() {
    let mut etcd = Etcd::start(Mode::Open);
    let error = persisting(&etcd, json!({"db": {"password": "hunter2"}}), &["db"]).unwrap_err();
    assert_eq!(error.reason(), Reason::ValidationFailed);
    assert_eq!(etcd.get("/app/db.json"), None);
    let error = persisting(&etcd, json!({"home": "${secret:env:PATH}"}), &["home"]).unwrap_err();
    assert!(error.details().contains("masked"), "{error}");
    etcd.enable_login();
    let error = persisting(&etcd, json!({"id": 1}), &["id"]).unwrap_err();
    assert!(error.details().contains("permission denied"), "{error}");
}

#[test]
fn a_url_takes_the_variables_of_etcdctl() {
    let mut etcd = Etcd::start(Mode::Locked);
    etcd.put("name", "by url");
    let spec = etcd.direct();
    let text = |pointer| spec.pointer(pointer).unwrap().as_str().unwrap();
    let variables = [
        ("ETCDCTL_USER", "reader"),
        ("ETCDCTL_PASSWORD", text("/password")),
        ("ETCDCTL_CACERT", text("/tls/ca_file")),
        ("ETCDCTL_CERT", text("/tls/cert_file")),
        ("ETCDCTL_KEY", text("/tls/key_file")),
    ];
    let dead = Port::free();
    let url = format!("etcd+https://127.0.0.1:{dead},127.0.0.1:{}/app#timeout=20s", etcd.port());
    let config = base().source(source_from_url(&url, &variables).unwrap()).load().unwrap();
    assert_eq!(config.get_string("name").unwrap(), "by url");
}
