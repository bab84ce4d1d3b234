//! What is stored. `fixtures/store-1` was written in format 1; it is never rewritten, and every version must open it.
//! It lacks only `.store/.gitignore`, which would keep it out of this repository.

use std::{path::Path, process::Command};

use dagstack_config::store::StoreErrorCode;
use serde_json::{Value as Json, json};

use crate::site::*;

fn copy(from: &Path) -> Site {
    let site = Site::new();
    assert!(Command::new("cp").arg("-R").arg(from).arg(site.home.path().join("config")).status().unwrap().success());
    site
}

#[test]
fn format_1_opens() {
    let site = copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-1"));
    let store = site.open_with(json!({"variables": ["HTTP_PORT"]}));
    let history = |id| -> Json {
        let changes = store.history(id, true).unwrap();
        changes.into_iter().map(|change| json!([change.revision, change.by, change.action, change.value])).collect()
    };
    let listed = store.list().unwrap().into_iter().map(|entry| json!([entry.id, entry.name, entry.metadata]));
    assert_eq!(listed.collect::<Json>(), json!([["http", "HTTP", {"team": "edge"}], ["notes", "notes", null]]));
    assert_eq!(get(&store, "http"), port(3111));
    assert_eq!(
        history("http"),
        json!([
            [1, "deploy", "register", port(80)],
            [2, "deploy", "set", port(81)],
            [3, "deploy", "rollback", port(80)],
            [4, "file", "edit", port("${HTTP_PORT:3111}")],
        ])
    );
    assert_eq!(history("retired"), json!([[1, "deploy", "register", port(1)], [2, "deploy", "delete", null]]));

    refused(store.set("http", port(70000)), StoreErrorCode::SchemaInvalid);
    refused(store.set("notes", 1), StoreErrorCode::SchemaUnavailable);
    assert_eq!(store.rollback("http", 2), Ok(5));
    assert!(site.read("http.yaml").contains("  port: 81  # Open in the firewall.\n"));
    assert_eq!(store.warnings().unwrap().take(), None);
}

#[test]
fn the_files_alone_restore_the_values() {
    let site = Site::new();
    site.open().register("http", http().seed(port(81))).unwrap();
    std::fs::remove_dir_all(site.file(".store")).unwrap();
    let store = site.open();
    store.register("http", http().seed(port(80))).unwrap();
    assert_eq!(get(&store, "http"), port(81));
}
