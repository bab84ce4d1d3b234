//! Where a server's keys land in the tree.

use dagstack_config::{
    Config, InMemorySource, ProcessEnvironment, Reason,
    host::{Loader, source_from_options},
};
use serde_json::{Value, json};
use server_tests::{Mode, Store, etcd::Etcd, eventually, sqlite::Sqlite};

fn server<S: Store>(keys: &[(&str, &str)]) -> S {
    let mut store = S::start(Mode::Open);
    keys.iter().for_each(|(key, value)| store.put(key, value));
    store
}

fn load<S: Store>(lower: &Value, store: &S) -> dagstack_config::Result<Config> {
    Config::builder().source(InMemorySource::new(lower.clone())).source(S::source(store.direct())).watch(true).load()
}

fn tree(lower: &Value, keys: &[(&str, &str)]) -> Value {
    load(lower, &server::<Sqlite>(keys)).unwrap().get_section("").unwrap()
}

fn warnings<S: Store>(lower: &Value, store: &S) -> Vec<String> {
    let spec = source_from_options(store.direct()).unwrap();
    let mut loader = Loader::new();
    loader.add_tree("lower", serde_json::from_value(lower.clone()).unwrap(), false, &ProcessEnvironment).unwrap();
    loader.add(&spec, &ProcessEnvironment).unwrap();
    loader.finish().unwrap().warnings
}

fn twins() -> Value {
    json!({"flags": {"new_ui": {"default": true}, "new-ui": {"default": true, "killed": false}}})
}

#[test]
fn a_kill_reaches_the_flag_with_the_exact_name() {
    let mut etcd = server::<Etcd>(&[]);
    let config = load(&twins(), &etcd).unwrap();
    let flags = config.flags("flags").unwrap();
    etcd.put("flags/new_ui/killed", "true");
    eventually("the kill", || !flags.enabled("new_ui", "c").unwrap());
    assert!(flags.enabled("new-ui", "c").unwrap());
}

#[test]
fn a_kill_may_end_in_a_line_break() {
    let mut etcd = server::<Etcd>(&[]);
    let config = load(&twins(), &etcd).unwrap();
    let flags = config.flags("flags").unwrap();
    etcd.put("flags/new-ui/killed", "true\n");
    eventually("the kill", || !flags.enabled("new-ui", "c").unwrap());
    assert!(config.status().iter().all(|source| source.healthy));
}

#[test]
fn a_key_never_replaces_what_a_document_beside_it_holds() {
    for key in ["nodes/0", "port/tcp"] {
        let sqlite = server::<Sqlite>(&[("more.yaml", "nodes: [a]\nport: 1"), (key, "x")]);
        let error = load(&json!({}), &sqlite).unwrap_err();
        assert!(error.details().contains(&format!("more.yaml and {key} both set it")), "{error}");
    }
}

#[test]
fn an_exact_name_wins_at_each_level() {
    for key in ["flags/new_ui/killed", "Flags/new_ui/killed", "flags.new_ui.killed", "flags/new_ui.killed"] {
        let flags = &tree(&twins(), &[(key, "true")])["flags"];
        assert_eq!((&flags["new_ui"]["killed"], &flags["new-ui"]["killed"]), (&json!("true"), &json!(false)), "{key}");
    }
    let lower = json!({"db": {"pool": {"min": 1}, "pool_size": 2, "poolSize": 3}});
    let expected = json!({"db": {"pool": {"min": 1, "size": "4"}, "pool_size": 2, "poolSize": "5"}});
    assert_eq!(tree(&lower, &[("db/pool/size", "4"), ("db/poolSize", "5")]), expected);
}

#[test]
fn a_name_that_may_mean_either_twin_is_refused() {
    for key in ["flags/newui/killed", "FLAGS_NEW_UI_KILLED"] {
        let error = load(&twins(), &server::<Sqlite>(&[(key, "true")])).unwrap_err();
        assert_eq!(error.reason(), Reason::ValidationFailed);
        assert!(["flags.new_ui", "flags.new-ui"].iter().all(|twin| error.details().contains(twin)), "{error}");
    }
}

#[test]
fn dots_lead_into_a_map_and_otherwise_stay_in_the_key() {
    let lower = json!({"db": {"port": 1}, "index": 1, "hosts": {"a.b": 1, "a": {"b": 2}}});
    let keys = [("db.user", "u"), ("index.html", "i"), ("hosts/a.b", "3"), ("hosts/example.com", "e")];
    let expected = json!({
        "db": {"port": 1, "user": "u"}, "index": 1, "index.html": "i",
        "hosts": {"a.b": "3", "a": {"b": 2}, "example.com": "e"},
    });
    assert_eq!(tree(&lower, &keys), expected);
}

#[test]
fn a_new_key_that_resembles_another_is_warned_of() {
    let lower = json!({"db": {"pool_size": 1, "replica1": "a", "min_idle": 1}, "flags": {"old": {"default": true}}});
    let slips = [
        ("DB_POOL_SISE", "db.pool_size"),
        ("db/pool_sise", "db.pool_size"),
        ("flags.odl.killed", "flags.old"),
        ("flags/olf/killed", "flags.old"),
    ];
    let others = ["db/replica2", "db/max_idle", "flags/new/default", "queue/depth"];
    let keys: Vec<_> = slips.iter().map(|(key, _)| *key).chain(others).map(|key| (key, "s3cret")).collect();
    let warnings = warnings(&lower, &server::<Etcd>(&keys));
    assert_eq!(warnings.len(), slips.len(), "{warnings:#?}");
    for (warning, (key, near)) in warnings.iter().zip(slips) {
        assert!(warning.contains(key) && warning.ends_with(&format!("'{near}'")), "{warning}");
        assert!(!warning.contains("s3cret"), "{warning}");
    }
}

#[test]
fn a_key_sets_one_item_of_a_list() {
    let lower = json!({"nodes": [{"url": "a", "weight": 1}, {"url": "b"}, {"url": "c"}]});
    let mut sqlite = server::<Sqlite>(&[("nodes/0/url", "x"), ("nodes/1/more.yaml", "weight: 2")]);
    let config = load(&lower, &sqlite).unwrap();
    let nodes = |url| json!([{"url": url, "weight": 1}, {"url": "b", "weight": 2}, {"url": "c"}]);
    assert_eq!(config.get_section::<Value>("nodes").unwrap(), nodes("x"));
    sqlite.put("nodes/0/url", "y");
    config.reload().unwrap();
    assert_eq!(config.get_section::<Value>("nodes").unwrap(), nodes("y"));
}

#[test]
fn a_key_never_turns_a_list_or_a_scalar_into_a_map() {
    let lower = json!({"nodes": [{"url": "a"}], "port": 1});
    for (key, path) in [
        ("nodes/1/url", "nodes"),
        ("nodes/url", "nodes"),
        ("nodes/more.yaml", "nodes"),
        ("port/tcp", "port"),
        ("PORT/a/more.yaml", "port"),
    ] {
        let error = load(&lower, &server::<Sqlite>(&[(key, "a: 1")])).unwrap_err();
        assert_eq!((error.reason(), error.path()), (Reason::ValidationFailed, path), "{error}");
        assert!(error.details().contains(key), "{error}");
    }
}
