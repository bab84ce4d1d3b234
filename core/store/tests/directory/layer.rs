//! A directory's entries as a layer of a configuration.

use std::fs;

use dagstack_config::{Config, Error, store::Store};
use serde_json::json;

use crate::site::*;

fn layer(store: &Store, ids: &[&str]) -> Config {
    Config::builder().source(store.source(ids.iter().copied())).load().unwrap()
}

fn last_error(config: &Config) -> Option<Error> {
    config.status().into_iter().find_map(|source| source.last_error)
}

fn becomes(config: &Config, path: &str, value: &str) {
    eventually(value, || config.get_string(path).is_ok_and(|found| found == value));
}

fn fails(config: &Config) -> Error {
    let mut error = None;
    eventually("an error in the status", || {
        error = last_error(config);
        error.is_some()
    });
    error.unwrap()
}

fn recovers(config: &Config) {
    eventually("a status without errors", || last_error(config).is_none());
}

#[test]
fn follows_a_directory_whose_records_are_removed_and_keeps_its_values_while_it_is_gone() {
    let site = Site::new();
    let store = site.open();
    store.register("a", anything().seed("first")).unwrap();
    store.set("a", "second").unwrap();
    let (config, heard) = (layer(&store, &["a"]), Heard::of(&store, Some("a"), &[]));

    // The running store may put a file back while the folder is being emptied.
    eventually("the records are removed", || fs::remove_dir_all(site.file(".store")).is_ok());
    site.write("a.yaml", "value: third\n");
    becomes(&config, "a", "third");
    while plain(&heard.event().new_value) != "third" {}

    fs::remove_dir_all(site.file("")).unwrap();
    fails(&config);
    assert_eq!(config.get_string("a").unwrap(), "third");
    site.open().register("a", anything().seed("fourth")).unwrap();
    becomes(&config, "a", "fourth");
    recovers(&config);
}

#[test]
fn a_refused_edit_is_unhealthy_and_its_kill_counts() {
    let site = Site::new();
    let store = site.open();
    store.register("flags", anything().seed(json!({"f": {"default": true}}))).unwrap();
    let config = layer(&store, &["flags"]);
    let flags = config.flags("flags").unwrap();
    site.write("flags.yaml", "value: {f: {default: true, killed: true}, g: {percentge: 5}}\n");
    eventually("the kill", || !flags.enabled("f", "").unwrap());
    assert_mentions(fails(&config).details(), &["percentge"]);
    let started_later = layer(&store, &["flags"]);
    assert!(!started_later.flags("flags").unwrap().enabled("f", "").unwrap());
    site.write("flags.yaml", "value: {f: {default: true, killed: true}}\n");
    recovers(&config);
}
