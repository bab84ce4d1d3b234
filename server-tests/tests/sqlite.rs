use std::fs;

use dagstack_config::{Reason, source_from_url};
use serde_json::json;
use server_tests::{
    Mode, Store,
    sqlite::Sqlite,
    suite,
    suite::{Heard, base, becomes, builder, fails, unavailable},
    with,
};

suite!(Sqlite:
    keeps_to_the_model,
    loads_and_overrides,
    follows_changes_and_deletes,
    starts_empty_and_becomes_empty,
    keeps_its_place_among_the_layers,
    substitutes_nothing_by_default,
    substitutes_on_request,
    reads_keys_as_paths_and_documents,
    is_unavailable_when_stopped,
    starts_from_its_cache,
    catches_up_after_a_restart,
    leaves_nothing_open,
    works_in_each_language,
);

#[test]
fn a_commit_in_wal_mode_is_seen() {
    let mut sqlite = Sqlite::start(Mode::Open);
    sqlite.run("PRAGMA journal_mode = WAL");
    let config = builder::<Sqlite>(sqlite.direct()).load().unwrap();
    let modified = sqlite.file.metadata().unwrap().modified().unwrap();
    sqlite.put("name", "logged");
    becomes(&config, "name", "logged");
    assert_eq!(sqlite.file.metadata().unwrap().modified().unwrap(), modified);
}

#[test]
fn a_file_put_in_its_place_is_seen_even_with_the_same_time() {
    let (sqlite, mut other) = (Sqlite::start(Mode::Open), Sqlite::start(Mode::Open));
    other.put("name", "replaced");
    let modified = sqlite.file.metadata().unwrap().modified().unwrap();
    fs::File::open(&other.file).unwrap().set_modified(modified).unwrap();
    let config = builder::<Sqlite>(sqlite.direct()).load().unwrap();
    fs::rename(&other.file, &sqlite.file).unwrap();
    becomes(&config, "name", "replaced");
}

#[test]
fn a_damaged_file_is_not_an_empty_layer() {
    let mut sqlite = Sqlite::start(Mode::Open);
    sqlite.put("name", "kept");
    let config = builder::<Sqlite>(sqlite.direct()).load().unwrap();
    let (heard, whole) = (Heard::on(&config), fs::read(&sqlite.file).unwrap());
    for damage in [&b""[..], &[7; 8192]] {
        fs::write(&sqlite.file, damage).unwrap();
        fails(&config);
        unavailable::<Sqlite>(sqlite.direct());
    }
    fs::write(&sqlite.file, whole).unwrap();
    sqlite.put("name", "after");
    heard.expect(&["name=after"]);
}

#[test]
fn a_missing_file_is_not_created_and_a_wrong_table_is_named() {
    let mut sqlite = Sqlite::start(Mode::Open);
    sqlite.run(
        "CREATE TABLE other (name, value); CREATE TABLE twice (key, value); INSERT INTO twice VALUES (1, 2), (1, 3)",
    );
    for (table, message) in [("none", "no such table"), ("other", "no such column"), ("twice", "occurs twice")] {
        let error = unavailable::<Sqlite>(with(sqlite.direct(), json!({"table": table})));
        assert!(error.details().contains(message), "{error}");
    }
    let injected = with(sqlite.direct(), json!({"table": r#"settings" t UNION SELECT 1, 2 --"#}));
    assert_eq!(builder::<Sqlite>(injected).load().unwrap_err().reason(), Reason::ValidationFailed);
    sqlite.stop();
    unavailable::<Sqlite>(sqlite.direct());
    assert!(!sqlite.file.exists());
}

#[test]
fn rows_past_the_size_limit_are_refused() {
    let sqlite = Sqlite::start(Mode::Open);
    sqlite.run(
        "CREATE VIEW one (key, value) AS SELECT 'one', zeroblob(70000000);
         CREATE VIEW endless (key, value) AS WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
           SELECT i, hex(zeroblob(50000)) FROM n",
    );
    for table in ["one", "endless"] {
        let error = builder::<Sqlite>(with(sqlite.direct(), json!({"table": table}))).load().unwrap_err();
        assert_eq!(error.reason(), Reason::ParseError, "{error}");
    }
}

#[test]
fn a_url_names_the_table_and_any_value_is_text() {
    let sqlite = Sqlite::start(Mode::Open);
    sqlite.run("INSERT INTO settings VALUES ('db/pool_size', 7), ('name', NULL), ('blob', x'6869')");
    let source = source_from_url(&format!("sqlite://{}#table=settings", sqlite.file.display()), &[]).unwrap();
    let config = base().source(source).load().unwrap();
    assert_eq!(["db.pool_size", "name", "blob"].map(|path| config.get_string(path).unwrap()), ["7", "app", "hi"]);
}
