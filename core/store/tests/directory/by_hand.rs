//! A directory's files, as a person edits them.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::PermissionsExt,
    time::SystemTime,
};

use dagstack_config::{
    Config,
    store::{Registration, StoreAction, StoreErrorCode},
};
use serde_json::json;

use crate::site::*;

fn site_with_http() -> Site {
    let site = Site::new();
    site.open().register("http", http().seed(port(80))).unwrap();
    site
}

#[test]
fn the_file_has_only_what_a_person_edits() {
    let site = site_with_http();
    assert_eq!(site.read("http.yaml"), "id: http\nname: HTTP\ndescription: The port\nvalue:\n  port: 80\n");
    assert_eq!(site.file(".store").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(site.read(".store/.gitignore"), "*\n");
}

#[test]
fn an_edit_made_while_nothing_runs_is_checked_and_recorded() {
    let site = site_with_http();
    site.write("http.yaml", "value: {port: 81}\n");
    assert_eq!(get(&site.open(), "http"), port(81));
    let last = site.open().history("http", true).unwrap().pop().unwrap();
    assert_eq!((last.revision, last.action, &*last.by), (2, StoreAction::Edit, "file"));

    let wrong = [
        ("value: {port: 70000}\n", "port: expected at most"),
        ("value: {port: 1\n", "http.yaml"),
        ("port: 1\n", "under 'value'"),
        ("id: other\nvalue: {port: 1}\n", "the file's name"),
    ];
    for (text, why) in wrong {
        site.write("http.yaml", text);
        let restarted = site.open();
        restarted.register("http", http().seed(port(80))).unwrap();
        assert_eq!(get(&restarted, "http"), port(81));
        assert_warns(&restarted, &[why, "last good value"]);
        assert_eq!(site.read("http.yaml"), text);
    }
}

#[test]
fn setting_the_value_in_force_repairs_a_broken_file() {
    let site = site_with_http();
    site.write("http.yaml", "value: {port: 1\n");
    let store = site.open();
    store.set("http", port(80)).unwrap();
    assert!(site.read("http.yaml").ends_with("port: 80\n"));
    assert_warns(&store, &["last good value"]);
    let copy = store.warnings().unwrap().take().unwrap();
    assert_eq!(fs::read_to_string(copy.split_once("kept in ").unwrap().1).unwrap(), "value: {port: 1\n");
}

#[test]
fn an_edit_for_the_next_schema_counts_once_that_is_registered() {
    let site = site_with_http();
    site.write("http.yaml", "value: {address: ':80'}\n");
    let store = site.open();
    store.register("http", Registration::new(json!({"required": ["address"]}), "http", "")).unwrap();
    assert_eq!(get(&store, "http"), json!({"address": ":80"}));
}

#[test]
fn half_a_save_is_never_taken() {
    let site = site_with_http();
    let store = site.open();
    let heard = Heard::of(&store, None, &[]);
    let mut file = File::create(site.file("http.yaml")).unwrap();
    file.write_all(b"value:\n  port: 80").unwrap();
    // The file is older than the time for which a save must be steady, and the watch has had its turn.
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    site.open().register("marker", anything().seed(1)).unwrap();
    assert_eq!(heard.event().id, "marker");
    assert_eq!(store.schema("http").unwrap().revision, 1);
    file.write_all(b"80\n").unwrap();
    drop(file);
    assert_eq!(heard.change(), json!(["updated", "http", 2, port(80), port(8080)]));

    fs::rename(site.file("http.yaml"), site.file("http.yaml~")).unwrap();
    assert_eq!(get(&store, "http"), port(8080));
    site.write("http.yaml", "value: {port: 81}\n");
    assert_eq!(heard.change(), json!(["updated", "http", 3, port(8080), port(81)]));
}

#[test]
fn removing_the_file_before_a_start_seeds_it_anew() {
    let site = site_with_http();
    site.open().set("http", port(81)).unwrap();
    fs::remove_file(site.file("http.yaml")).unwrap();
    let store = site.open();
    assert_eq!(store.register("http", http().seed(port(80))), Ok(4));
    assert_eq!(get(&store, "http"), port(80));
}

#[test]
fn an_unreadable_entry_holds_back_no_other() {
    let site = site_with_http();
    let store = site.open();
    store.register("damaged", anything().seed(1)).unwrap();
    let config = Config::builder().source(store.source(["broken", "damaged", "http"])).load().unwrap();
    let heard = Heard::of(&store, Some("http"), &[]);

    site.write("broken.yaml", "value: [\n");
    fs::create_dir(site.file("folder.yaml")).unwrap();
    site.write(".store/entries/damaged/1.json", "{");
    refused(store.get("broken"), StoreErrorCode::AdapterError);
    refused(store.get("damaged"), StoreErrorCode::AdapterError);
    assert_eq!(store.list().unwrap().into_iter().map(|entry| entry.id).collect::<Vec<_>>(), ["http"]);

    site.open().set("http", port(81)).unwrap();
    assert_eq!(heard.event().revision, 2);
    eventually("the change", || plain(&config.snapshot().unwrap()) == json!({"damaged": 1, "http": port(81)}));
}
