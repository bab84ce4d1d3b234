//! Each source's revision is its server's own, of the content that was accepted.

use std::fs;

use dagstack_config::{Config, HttpSource, KubernetesSecretSource, Tls};
use serde_json::{Value, json};
use server_tests::{
    Language, Mode, Port, Program, Store,
    consul::Consul,
    etcd::Etcd,
    eventually,
    http::url,
    kubernetes::{Cluster, ConfigMap, NAME, Namespace},
    nginx::Nginx,
    rotation::{revision, with_password},
    sqlite::Sqlite,
    suite::{base, becomes, builder, fails},
    vault::Vault,
    with,
};
use tempfile::TempDir;

#[track_caller]
fn reaches(config: &Config, expected: &str) {
    eventually(&format!("the revision {expected}"), || revision(config) == expected);
}

/// `newest` asks the server for the revision of its last write.
fn follows_the_server<S: Store>(newest: impl Fn(&S) -> String) {
    let (mut store, folder) = (S::start(Mode::Open), TempDir::new().unwrap());
    let spec = with(store.direct(), json!({"cache": folder.path().join("cache")}));
    store.put("db.host", "first");
    let config = builder::<S>(spec.clone()).load().unwrap();
    assert_eq!(revision(&config), newest(&store));
    config.on_section_change("db.pool_size", |_: u32, _: u32| {}).unwrap();
    store.put("db.host", "second");
    let accepted = newest(&store);
    reaches(&config, &accepted);
    let fingerprint = config.fingerprint();

    store.put("db.pool_size", "rejected");
    fails(&config);
    assert_ne!(newest(&store), accepted);
    assert_eq!((revision(&config), config.fingerprint()), (accepted, fingerprint.clone()));
    let counted = format!("rejected_total{{source=\"{}\"}} 1\n", config.status().pop().unwrap().source_id);
    assert!(config.metrics().contains(&counted), "{}", config.metrics());

    // The content is again what is in force, so only the revision moves.
    store.delete("db.pool_size");
    let restored = newest(&store);
    reaches(&config, &restored);
    assert_eq!((config.version(), config.fingerprint()), (2, fingerprint.clone()));
    let cached = || serde_json::from_slice::<Value>(&fs::read(folder.path().join("cache")).unwrap()).unwrap();
    eventually("the cache to have it", || cached()["revision"] == restored);
    config.close();

    store.stop();
    let offline = builder::<S>(spec).load().unwrap();
    assert_eq!((revision(&offline), offline.fingerprint()), (restored, fingerprint));
}

fn etcd_revision(etcd: &Etcd) -> String {
    etcd.call("kv/range", json!({"key": "AA=="}))["header"]["revision"].as_str().unwrap().into()
}

#[test]
fn etcd_gives_its_revision() {
    follows_the_server(etcd_revision);
}

#[test]
fn consul_gives_its_index() {
    follows_the_server(|consul: &Consul| consul.admin.reply_header("/v1/kv/app/?recurse", "X-Consul-Index"));
}

#[test]
fn a_config_map_gives_its_resource_version() {
    follows_the_server(|config_map: &ConfigMap| config_map.namespace.resource_version("configmaps", NAME));
}

#[test]
fn each_language_gives_the_same_revision_and_fingerprint() {
    let mut etcd = Etcd::start(Mode::Open);
    let mut programs = Language::ALL.map(Program::start);
    for (number, program) in programs.iter_mut().enumerate() {
        // Each has seen another number of changes.
        etcd.put("fresh", &number.to_string());
        program.load(Etcd::load_request(etcd.direct()));
    }
    etcd.put("fresh", "last");
    let fingerprint = Config::builder().source(Etcd::source(etcd.direct())).load().unwrap().fingerprint();
    let expected = json!([etcd_revision(&etcd)]);
    for program in &mut programs {
        eventually("the revision", || program.call(json!({"op": "revisions"})) == expected);
        assert_eq!(program.call(json!({"op": "fingerprint"})), fingerprint);
    }
}

#[test]
fn a_source_with_no_revision_gives_a_hash_without_its_secrets() {
    let mut sqlite = Sqlite::start(Mode::Open);
    sqlite.put("db.password", "first");
    let config = builder::<Sqlite>(sqlite.direct()).load().unwrap();
    let first = revision(&config);
    sqlite.put("db.password", "second");
    becomes(&config, "db.password", "second");
    assert_eq!(revision(&config), first);
    sqlite.put("db.host", "other");
    becomes(&config, "db.host", "other");
    assert_ne!(revision(&config), first);
}

#[test]
fn a_cache_from_the_first_release_gives_a_hash() {
    let (dead, folder) = (Port::free(), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    fs::write(&cache, include_str!("fixtures/cache-1-keys.json").replace(":2379", &format!(":{dead}"))).unwrap();
    let spec = json!({"kind": "etcd", "endpoints": [url(false, dead.number)], "prefix": "/app", "cache": cache});
    assert_eq!(revision(&builder::<Etcd>(spec).load().unwrap()).len(), 16);
}

#[test]
fn an_etag_is_shown_unless_its_document_holds_a_secret() {
    let mut nginx = Nginx::with(Mode::Open, r#"etag off; add_header ETag '"from-the-content"';"#);
    let folder = TempDir::new().unwrap();
    let source = HttpSource::new(nginx.url("app.yaml")).cache(folder.path().join("cache"));
    let load = || revision(&base().source(source.clone()).watch(false).load().unwrap());
    let served = |document: &str| {
        nginx.serve("app.yaml", document);
        load()
    };
    assert_eq!(served("db: {host: h}"), r#""from-the-content""#);
    assert_eq!(served("dsn: postgres://app:first@db"), served("dsn: postgres://app:second@db"));
    let hash = served("db: {host: h, password: first}");
    assert_ne!(served("db: {host: other, password: first}"), hash);
    assert_eq!(served("db: {host: h, password: second}"), hash);
    nginx.stop();
    assert_eq!(load(), hash);
}

#[test]
fn vault_gives_the_version_of_a_secret_and_of_a_layer() {
    let vault = Vault::start(Mode::Open);
    let rotate = |password: &str| vault.write("app/db", json!({"password": password}));
    rotate("first");
    let referring = with_password(vault.reader(), "vault:secret/app/db#password").watch(false);
    let layered = base().source(vault.reader().backend().unwrap().layer("secret/app/db").at("db")).watch(false);
    let configs = [referring, layered].map(|builder| builder.load().unwrap());
    let before = configs.each_ref().map(Config::fingerprint);
    assert_eq!(configs.each_ref().map(revision), ["secret/app/db=1", "1"]);
    rotate("second");
    for (config, before) in configs.iter().zip(before) {
        config.refresh_secrets().and_then(|()| config.reload()).unwrap();
        let ((content, secrets), now) = (before.split_once('-').unwrap(), config.fingerprint());
        assert!(now.starts_with(content) && !now.ends_with(secrets), "{before}, then {now}");
    }
    assert_eq!(configs.each_ref().map(revision), ["secret/app/db=2", "2"]);
}

#[test]
fn a_kubernetes_secret_gives_its_resource_version() {
    let namespace = Namespace::within(Cluster::shared());
    namespace.put_secret(&[("password", b"first")]);
    let source = KubernetesSecretSource::new().api_server(namespace.cluster.address()).namespace(&namespace.name);
    let source = source.token(&namespace.token).tls(Tls::new().ca_file(&namespace.cluster.ca.file));
    let config = with_password(source, "k8ssecret:app#password").load().unwrap();
    assert_eq!(revision(&config), format!("app={}", namespace.resource_version("secrets", NAME)));
}
