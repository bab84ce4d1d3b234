//! A schema at the load, over a real etcd and its offline cache.

use std::{fs, path::Path};

use dagstack_config::{Config, ConfigBuilder, Reason};
use serde::Deserialize;
use serde_json::json;
use server_tests::{
    Mode, Store,
    etcd::Etcd,
    eventually,
    suite::{fails, recovers},
    with,
};
use tempfile::TempDir;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    pool_size: u16,
    #[serde(default)]
    hosts: Vec<String>,
}

fn builder(etcd: &Etcd, cache: &Path) -> ConfigBuilder {
    Config::builder().schema::<Settings>().source(Etcd::source(with(etcd.direct(), json!({"cache": cache}))))
}

fn pool_size(config: &Config) -> u16 {
    config.settings::<Settings>().unwrap().pool_size
}

#[test]
fn remote_keys_find_fields_that_no_layer_has() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    etcd.put("pool-size", "7");
    etcd.put("hosts", "a,b");
    let config = builder(&etcd, &folder.path().join("cache")).load().unwrap();
    assert_eq!(pool_size(&config), 7);
    etcd.put("hosts", "c,d");
    eventually("the new hosts", || config.settings::<Settings>().unwrap().hosts == ["c", "d"]);
}

#[test]
fn a_restart_after_a_typo_starts_from_the_last_good_cache() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    for (key, typo, repair) in [("pool_size", "seven", "7"), ("more.yaml", "hosts: [", "hosts: []")] {
        etcd.put("pool_size", "7");
        let running = builder(&etcd, &cache).load().unwrap();
        let good = fs::read_to_string(&cache).unwrap();
        etcd.put(key, typo);
        fails(&running);
        running.close();

        let restarted = builder(&etcd, &cache).load().unwrap();
        assert_eq!(pool_size(&restarted), 7);
        assert!(!restarted.status().pop().unwrap().healthy);
        assert_eq!(fs::read_to_string(&cache).unwrap(), good);

        etcd.put(key, repair);
        etcd.put("pool_size", "8");
        eventually("the repair", || pool_size(&restarted) == 8);
        recovers(&restarted);
        eventually("the cache to follow", || fs::read_to_string(&cache).unwrap().contains(r#""pool_size":"8""#));
    }
}

#[test]
fn a_start_from_the_last_good_cache_keeps_a_kill_that_came_with_the_typo() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    etcd.put("pool_size", "7");
    etcd.put("flags/beta/default", "true");
    builder(&etcd, &cache).watch(false).load().unwrap();
    etcd.put("pool_size", "seven");
    etcd.put("flags/beta/killed", "true");
    let restarted = builder(&etcd, &cache).watch(false).load().unwrap();
    assert!(!restarted.flags("flags").unwrap().enabled("beta", "customer").unwrap());
}

#[test]
fn content_that_fails_is_never_cached_and_its_error_is_the_one_shown() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    etcd.put("pool_size", "seven");
    assert_eq!(builder(&etcd, &cache).load().unwrap_err().reason(), Reason::ValidationFailed);
    assert!(!cache.exists());

    // A program with no schema leaves a cache that fails in another way.
    etcd.put("pool_size", "70000");
    Config::builder().source(Etcd::source(with(etcd.direct(), json!({"cache": cache})))).watch(false).load().unwrap();
    etcd.put("pool_size", "seven");
    let error = builder(&etcd, &cache).load().unwrap_err();
    assert!(error.details().contains("expected an integer") && !error.details().contains("65535"), "{error}");
}

#[test]
fn an_argument_that_hides_a_typo_does_not_let_it_replace_the_cache() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("cache");
    let load = |args: &[&str]| builder(&etcd, &cache).watch(false).args(args.iter().copied());
    let (first, hiding, plain) = (load(&["--pool-size", "5"]), load(&["--pool-size", "5"]), load(&[]));
    // The argument supplies a required field, and the cache is written all the same.
    etcd.put("hosts", "a");
    first.load().unwrap();
    assert!(fs::read_to_string(&cache).unwrap().contains("hosts"));

    etcd.put("pool_size", "7");
    builder(&etcd, &cache).watch(false).load().unwrap();
    let good = fs::read_to_string(&cache).unwrap();
    etcd.put("pool_size", "seven");
    let config = hiding.load().unwrap();
    assert_eq!(pool_size(&config), 5);
    assert!(config.status().iter().any(|source| !source.healthy));
    assert_eq!(fs::read_to_string(&cache).unwrap(), good);
    assert_eq!(pool_size(&plain.load().unwrap()), 7);
}
