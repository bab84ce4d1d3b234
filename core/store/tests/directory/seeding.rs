//! The bootstrap file.

use std::{fs, path::PathBuf};

use dagstack_config::store::{Store, StoreErrorCode};
use serde_json::json;

use crate::site::*;

fn bootstrap(site: &Site, text: &str) -> PathBuf {
    let path = site.home.path().join("boot.yaml");
    fs::write(&path, text).unwrap();
    path
}

fn start(site: &Site) -> Store {
    site.open_with(json!({"bootstrap": site.home.path().join("boot.yaml")}))
}

#[test]
fn a_block_that_was_never_stored_is_not_lost() {
    let site = Site::new();
    let text = "workers:\n- config:\n    port: 70000\n  name: http\n";
    let path = bootstrap(&site, text);
    refused(start(&site).register("http", http()), StoreErrorCode::SchemaInvalid);
    start(&site);
    assert_eq!(fs::read_to_string(&path).unwrap(), text);

    site.open().register("http", http().seed(port(80))).unwrap();
    let store = start(&site);
    let warning = store.warnings().unwrap().take().unwrap();
    assert_eq!(fs::read_to_string(warning.split_once("kept in ").unwrap().1).unwrap(), text);
    assert!(fs::read_to_string(&path).unwrap().starts_with("workers:\n- # config: now"));
    assert_eq!(get(&store, "http"), port(80));
}

#[test]
fn a_block_that_cannot_go_alone_stays() {
    let texts = [
        "workers:\n- {name: http, config: {port: 80}}\n",
        "workers:\n- name: http\n  config: &shared {port: 80}\n- name: idle\n  config: *shared\n",
        "workers:\n- name: http\n  config:\n    port: ${secret:env:A,B:-80}\n",
    ];
    for text in texts {
        let site = Site::new();
        let path = bootstrap(&site, text);
        start(&site).register("http", http()).unwrap();
        assert_warns(&start(&site), &["cannot be rewritten"]);
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[test]
fn a_blocks_variables_outlive_it_whatever_ends_the_lines() {
    for text in
        ["workers:\r- name: http\r  config:\r    port: ${P}\r", "workers:\n- name: http\n  config:\n    port: ${P}"]
    {
        let site = Site::new();
        let path = bootstrap(&site, text);
        start(&site).register("http", http()).unwrap();
        start(&site);
        assert!(fs::read_to_string(path).unwrap().contains("# config: now"));
        assert_eq!(get(&start(&site).with_environment([("P", "80")]), "http"), port(80));
    }
}

#[test]
fn the_stores_own_block() {
    let site = Site::new();
    let open = |block: &str| {
        open(json!({"bootstrap": bootstrap(&site, &format!("workers:\n- name: configuration\n  config: {block}\n"))}))
    };
    let store = open("{location: '${WHERE:-./settings}', ttl_seconds: 0.2}").unwrap();
    store.register("http", http().seed(port(80))).unwrap();
    assert!(site.home.path().join("settings/http.yaml").exists());
    let all = Heard::of(&store, None, &[]);
    drop(Heard::of(&store, Some("http"), &[]));
    assert_eq!(all.change(), json!(["deleted", "http", 2, port(80), null]));

    assert_mentions(
        &refused(open("{ttl_second: 5}"), StoreErrorCode::AdapterError).message,
        &["boot.yaml", "'ttl_seconds'?"],
    );
    assert_mentions(
        &refused(open("{location: a, ttl_seconds: -1}"), StoreErrorCode::AdapterError).message,
        &["ttl_seconds"],
    );
}

#[test]
fn an_adapter_is_another_way_to_write_the_location() {
    let site = Site::new();
    let open = |block: &str| {
        open(json!({"bootstrap": bootstrap(&site, &format!("workers:\n- name: configuration\n  config: {block}\n"))}))
    };
    let store = open("{adapter: {name: fs, config: {directory: '${WHERE:-./settings}'}}}").unwrap();
    store.register("http", http().seed(port(80))).unwrap();
    assert!(site.home.path().join("settings/http.yaml").exists());
    for (block, why) in [
        ("{adapter: {name: redis}}", "the only adapter is 'fs'"),
        ("{adapter: {name: fs, config: {directroy: a}}}", "misspelling of 'directory'"),
        ("{adapter: fs}", "adapter takes a map"),
        ("{adapter: {name: fs}, location: a}", "keep one"),
    ] {
        assert_mentions(&refused(open(block), StoreErrorCode::AdapterError).message, &[why]);
    }
}
