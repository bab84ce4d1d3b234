//! What a source's content means.

use dagstack_config::{Config, EnvSource, Reason, YamlFileSource};
use serde_json::json;
use tempfile::TempDir;

use super::{Heard, becomes, builder, fails, recovers};
use crate::{Mode, Store, with};

/// The server's keys override and create, and the rest shows through.
pub fn loads_and_overrides<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("db.host", "rémote ✓");
    store.put("db.pool_size", "20");
    store.put("fresh", "");
    let config = builder::<S>(store.direct()).load().unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "rémote ✓");
    assert_eq!(config.get_int("db.pool_size").unwrap(), 20);
    assert_eq!(config.get_string("fresh").unwrap(), "");
    assert_eq!(config.get_string("name").unwrap(), "app");
    let status = config.status().pop().unwrap();
    assert!(status.healthy && status.watched, "{status:?}");
    assert_eq!(config.explain("db.host").unwrap().source_id, status.source_id);

    let unwatched = builder::<S>(store.direct()).watch(false).load().unwrap();
    store.put("db.host", "later");
    becomes(&config, "db.host", "later");
    assert_eq!(unwatched.get_string("db.host").unwrap(), "rémote ✓");
    unwatched.reload().unwrap();
    assert_eq!(unwatched.get_string("db.host").unwrap(), "later");
}

/// Each change is heard once, and a delete lets the lower layer show again.
pub fn follows_changes_and_deletes<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("db.host", "one");
    let config = builder::<S>(store.direct()).load().unwrap();
    let heard = Heard::on(&config);
    store.put("db.host", "two");
    heard.expect(&["db.host=two"]);
    store.put("db.host", "two");
    store.put("fresh", "new");
    heard.expect(&["fresh=new"]);
    store.delete("db.host");
    heard.expect(&["db.host=localhost"]);
    assert_eq!(config.version(), 4);
}

/// A place with no keys is an empty layer, and is watched.
pub fn starts_empty_and_becomes_empty<S: Store>() {
    let mut store = S::start(Mode::Open);
    let config = builder::<S>(store.direct()).load().unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "localhost");
    let heard = Heard::on(&config);
    store.put("fresh", "new");
    heard.expect(&["fresh=new"]);
    store.delete("fresh");
    heard.expect(&["fresh="]);
    assert!(config.status().iter().all(|status| status.healthy));
}

/// Overlay over server over variables over files. A change below a higher layer's key notifies no one.
pub fn keeps_its_place_among_the_layers<S: Store>() {
    let (mut store, folder) = (S::start(Mode::Open), TempDir::new().unwrap());
    let file = folder.path().join("app.yaml");
    std::fs::write(&file, "{a: file, b: file, c: file, d: file}").unwrap();
    store.put("c", "server");
    store.put("d", "server");
    let layers = Config::builder().source(YamlFileSource::new(&file)).source(EnvSource::new("APP_"));
    let variables = [("APP_B", "variable"), ("APP_C", "variable"), ("APP_D", "variable")];
    let config = layers.source(S::source(store.direct())).env(variables).load().unwrap();
    config.set("d", "overlay").unwrap();
    let values = ["a", "b", "c", "d"].map(|path| config.get_string(path).unwrap());
    assert_eq!(values, ["file", "variable", "server", "overlay"]);

    let heard = Heard::on(&config);
    store.put("d", "hidden");
    store.delete("c");
    heard.expect(&["c=variable"]);
    config.reset("d").unwrap();
    heard.expect(&["d=hidden"]);
}

/// Whoever writes to the server cannot read the process's variables.
pub fn substitutes_nothing_by_default<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("db.host", "${PRIVATE}");
    let config = builder::<S>(store.direct()).env([("PRIVATE", "inside")]).load().unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "${PRIVATE}");
    store.put("fresh", "${secret:env:PRIVATE}");
    becomes(&config, "fresh", "${secret:env:PRIVATE}");
}

/// With `interpolate`, references are resolved, but not in the cache.
pub fn substitutes_on_request<S: Store>() {
    let (mut store, folder) = (S::start(Mode::Open), TempDir::new().unwrap());
    store.put("db.host", "${PRIVATE}");
    store.put("fresh", "${secret:env:PRIVATE}");
    let cache = folder.path().join("cache");
    let spec = with(store.direct(), json!({"interpolate": true, "cache": cache}));
    let config = builder::<S>(spec).env([("PRIVATE", "inside")]).load().unwrap();
    assert_eq!(["db.host", "fresh"].map(|path| config.get_string(path).unwrap()), ["inside", "inside"]);
    let cached = std::fs::read_to_string(cache).unwrap();
    assert!(cached.contains("${secret:env:PRIVATE}") && !cached.contains("inside"), "{cached}");
}

/// For stores whose keys may hold `/`: loose names, levels and documents.
pub fn reads_keys_as_paths_and_documents<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("DB/Pool-Size", "9");
    store.put("queue/mail/depth", "3");
    store.put("queue/", "");
    store.put("db/extra.yaml", "host: from-yaml\nreplicas: [a, b]");
    store.put("top.json", r#"{"retries": 2}"#);
    let config = builder::<S>(store.direct()).load().unwrap();
    let expected = json!({
        "db": {"host": "from-yaml", "pool_size": "9", "replicas": ["a", "b"]},
        "name": "app", "queue": {"mail": {"depth": "3"}}, "retries": 2,
    });
    assert_eq!(config.get_section::<serde_json::Value>("").unwrap(), expected);

    store.put("db/host", "from-key");
    becomes(&config, "db.host", "from-key");
    store.put("top.json", "{broken");
    let error = fails(&config);
    assert!(format!("{error:?}").contains("top.json"), "{error:?}");
    assert_eq!(config.get_int("retries").unwrap(), 2);
    assert_eq!(builder::<S>(store.direct()).load().unwrap_err().reason(), Reason::ParseError);
    store.delete("top.json");
    recovers(&config);
    assert!(!config.has("retries"));
}
