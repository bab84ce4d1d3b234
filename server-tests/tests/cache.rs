//! The cache's file. Every later version must read those in `fixtures/`.

use std::fs;

use serde_json::{Value, json};
use server_tests::{
    Mode, Port, Store,
    etcd::Etcd,
    eventually,
    http::url,
    suite::{builder, unavailable},
    with,
};
use tempfile::TempDir;

const KEYS: &str = include_str!("fixtures/cache-1-keys.json");
const YAML: &str = include_str!("fixtures/cache-1-yaml.json");

fn on_port(fixture: &str, port: u16) -> String {
    fixture.replace(":2379", &format!(":{port}"))
}

fn etcd_at(port: &Port) -> Value {
    json!({"kind": "etcd", "endpoints": [url(false, port.number)], "prefix": "/app"})
}

#[test]
fn the_first_format_is_read() {
    let (dead, folder) = (Port::free(), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    let document = json!({"kind": "http", "url": url(false, dead.number) + "/app.yaml"});
    for (fixture, spec) in [(KEYS, etcd_at(&dead)), (YAML, document)] {
        fs::write(&cache, on_port(fixture, dead.number)).unwrap();
        let config = builder::<Etcd>(with(spec, json!({"cache": cache}))).load().unwrap();
        assert_eq!(config.get_string("db.host").unwrap(), "cached");
        assert_eq!(config.get_int("retries").unwrap(), 2);
    }
}

#[test]
fn a_damaged_later_or_foreign_cache_is_refused() {
    let (dead, folder) = (Port::free(), TempDir::new().unwrap());
    let (cache, whole) = (folder.path().join("cache"), on_port(KEYS, dead.number));
    for (text, message) in [
        ("", "damaged"),
        (&whole[..whole.len() - 1], "damaged"),
        (&whole.replace(r#""format":1"#, r#""format":2"#), "later version"),
        (&whole.replace("/app/", "/other/"), "belongs to"),
    ] {
        fs::write(&cache, text).unwrap();
        let error = unavailable::<Etcd>(with(etcd_at(&dead), json!({"cache": cache})));
        assert!(error.details().contains(message), "{error}");
    }
}

#[test]
fn a_load_replaces_a_damaged_cache_and_needs_none() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    etcd.put("db/host", "cached");
    etcd.put("more.yaml", "retries: 2");
    let cache = folder.path().join("cache");
    fs::write(&cache, "damaged").unwrap();
    builder::<Etcd>(with(etcd.direct(), json!({"cache": cache}))).watch(false).load().unwrap();
    // The first release passes over a field that it does not know, so it reads this too.
    let first_format = on_port(KEYS, etcd.port());
    let expected = format!(r#"{},"revision":"3"}}"#, first_format.strip_suffix('}').unwrap());
    assert_eq!(fs::read_to_string(&cache).unwrap(), expected);
    builder::<Etcd>(with(etcd.direct(), json!({"cache": cache.join("unwritable")}))).load().unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_write_that_failed_is_tried_again_with_no_further_change() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    etcd.put("name", "cached");
    for watch in [true, false] {
        let obstacle = folder.path().join(watch.to_string());
        fs::write(&obstacle, "").unwrap();
        let cache = obstacle.join("cache");
        let _config = builder::<Etcd>(with(etcd.direct(), json!({"cache": cache}))).watch(watch).load().unwrap();
        fs::remove_file(&obstacle).unwrap();
        eventually("the cache to be written", || fs::read_to_string(&cache).is_ok_and(|text| text.contains("cached")));
    }
}

#[test]
fn a_load_that_fails_leaves_the_cache_alone() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    etcd.put("name", "${UNSET}");
    builder::<Etcd>(with(etcd.direct(), json!({"cache": cache, "interpolate": true}))).env([]).load().unwrap_err();
    assert!(!cache.exists());
}

#[test]
fn a_kill_beside_rejected_keys_outlasts_an_outage_and_a_restart() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    let spec = with(etcd.direct(), json!({"cache": cache}));
    etcd.put("flags/old/default", "true");
    let config = builder::<Etcd>(spec.clone()).load().unwrap();
    let flags = config.flags("flags").unwrap();
    etcd.commit([("/app/logo", Some(&b"\xff"[..])), ("/app/broken.yaml", Some(b"[")), ("/app/name/below", Some(b"x"))]);
    etcd.put("flags/new/percentage", "25%");
    etcd.put("flags/old/killed", "true\n");
    eventually("the kill", || !flags.enabled("old", "").unwrap());
    eventually("the cache to have it", || fs::read_to_string(&cache).unwrap().contains("killed"));

    etcd.stop();
    let restarted = builder::<Etcd>(spec).load().unwrap();
    let flags = restarted.flags("flags").unwrap();
    assert!(!flags.enabled("old", "").unwrap() && !restarted.has("flags.new"));
    etcd.resume();
    let keys = ["logo", "broken.yaml", "name/below", "flags/new/percentage", "flags/old/killed"];
    etcd.commit(keys.map(|key| (format!("/app/{key}"), None::<&str>)));
    eventually("the revival", || flags.enabled("old", "").unwrap());
}
