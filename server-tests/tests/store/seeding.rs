//! The bootstrap file.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use dagstack_config::store::{Store, StoreErrorCode};
use serde_json::json;
use server_tests::{Language, with};

use crate::site::*;

on_every_backend!(only_the_stored_block_changes);

const BEFORE: &str = "# Workers, démarrés in order.
region:   ${REGION:-eu}   # not a worker

workers:
  - name: 'idle'
    config: {token: \"${TOKEN}\"}

  - name: http   # public
    # About the block.
    ";
const BLOCK: &str = "config:   # goes
      # So does this.
      port: ${HTTP_PORT:3111}
      hosts: [é, ${HOST:a}]
      banner: |
        one

        two
      tail:
      - a  # and this";
const AFTER: &str = "

    # About the image.
    image: web:1
  - {name: bare}
# No line break follows.";

fn bootstrap(site: &Site, text: &str) -> PathBuf {
    let path = site.home.path().join("boot.yaml");
    fs::write(&path, text).unwrap();
    path
}

fn start(site: &Site) -> Store {
    site.open_with(json!({"bootstrap": site.home.path().join("boot.yaml")}))
}

fn only_the_stored_block_changes(backend: Backend) {
    let site = Site::start(backend);
    for (id, mark, newline) in [("http", "", "\n"), ("web", "\u{FEFF}", "\r\n")] {
        let text = |block: &str| [mark, &BEFORE.replace("http", id), block, AFTER].concat().replace('\n', newline);
        let path = bootstrap(&site, &text(BLOCK));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let mut value = json!({"port": 3111, "hosts": ["é", "a"], "banner": "one\n\ntwo\n", "tail": ["a"]});

        // It is killed between storing the block and the start that rewrites the file.
        let mut first = server_tests::Program::start(Language::Rust);
        first.call(request("open", with(site.options.clone(), json!({"bootstrap": path}))));
        let schema = encode(&plain(&http().schema));
        first.call(request("register", json!({"id": id, "name": id, "description": "", "schema": schema})));
        drop(first);
        assert_eq!(fs::read_to_string(&path).unwrap(), text(BLOCK));

        let second = start(&site);
        assert_eq!(get(&second, id), value);
        let place = format!("'{id}' of the store at {}", second.location());
        let rewritten = text(&format!("# config: now the entry {place}; it may read the variables HTTP_PORT, HOST"));
        assert_eq!(fs::read_to_string(&path).unwrap(), rewritten);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(second.warnings().unwrap().take(), None);

        value["port"] = json!(8080);
        assert_eq!(get(&start(&site).with_environment([("HTTP_PORT", "8080")]), id), value);
        assert_eq!(fs::read_to_string(&path).unwrap(), rewritten);
        refused(site.open().get(id), StoreErrorCode::ExpandFailed);
    }
}

#[test]
fn a_block_that_was_never_stored_is_not_lost() {
    let site = Site::start(Backend::Directory);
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
        let site = Site::start(Backend::Directory);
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
        let site = Site::start(Backend::Directory);
        let path = bootstrap(&site, text);
        start(&site).register("http", http()).unwrap();
        start(&site);
        assert!(fs::read_to_string(path).unwrap().contains("# config: now"));
        assert_eq!(get(&start(&site).with_environment([("P", "80")]), "http"), port(80));
    }
}

#[test]
fn the_stores_own_block() {
    let site = Site::start(Backend::Directory);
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
    let site = Site::start(Backend::Directory);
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
