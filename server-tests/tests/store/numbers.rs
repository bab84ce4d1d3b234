//! A stored number keeps the text that was written.

use dagstack_config::{
    Config, Reason, Value,
    host::exact_json,
    store::{Registration, Store, StoreErrorCode, StoreEventKind},
};
use dagstack_store::admin::parse_value;
use serde_json::json;

use crate::site::*;

on_every_backend!(a_number_keeps_its_text, a_long_integer_is_an_integer_to_a_schema, other_text_is_a_change);

const LONG: &str = "12345678901234567890123";

fn yaml(text: &str) -> Value {
    parse_value("value", text.as_bytes()).unwrap()
}

fn stored(store: &Store) -> String {
    exact_json::to_string(&store.get("app").unwrap())
}

fn a_number_keeps_its_text(backend: Backend) {
    let site = Site::start(backend);
    let value = yaml(&format!("{{id: {LONG}, mode: 0640, n: 1, price: 12345678901234567.89, tag: 1.10}}"));
    site.open().register("app", anything().seed(value)).unwrap();
    let expected = format!(r#"{{"id":{LONG},"mode":"\u0030640","n":1,"price":12345678901234567.89,"tag":1.10}}"#);
    let store = site.open();
    assert_eq!(stored(&store), expected);

    // A program that writes back what it read has plain numbers and strings.
    let mut changed = get(&store, "app");
    changed["n"] = json!(2);
    assert_eq!(store.set("app", changed).unwrap(), 2);
    assert_eq!(stored(&site.open()), expected.replace(r#""n":1"#, r#""n":2"#));

    let config = Config::builder().source(store.source(["app"])).load().unwrap();
    assert_eq!(config.get_int("app.mode").unwrap_err().reason(), Reason::TypeMismatch);
    assert_eq!(config.get_section::<i128>("app.id").unwrap().to_string(), LONG);
}

fn a_long_integer_is_an_integer_to_a_schema(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    let schema = "{properties: {id: {type: integer, maximum: 99999999999999999999999}, name: {type: string}}}";
    store.register("app", Registration::new(yaml(schema), "App", "")).unwrap();
    store.set("app", yaml(&format!("{{id: {LONG}, name: '{LONG}'}}"))).unwrap();
    assert_eq!(stored(&site.open()), format!(r#"{{"id":{LONG},"name":"{LONG}"}}"#));
    let too_large = refused(store.set("app", yaml(&format!("id: {LONG}0"))), StoreErrorCode::SchemaInvalid);
    assert_eq!(paths(&too_large), ["id"]);
    let ambiguous = refused(store.set("app", yaml("id: 0640")), StoreErrorCode::SchemaInvalid);
    assert_mentions(&ambiguous.fields[0].message, &["write 0o640 or 640"]);
}

fn other_text_is_a_change(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    store.register("app", anything().seed(yaml("tag: 1.1"))).unwrap();
    let heard = Heard::of(&store, Some("app"), &[StoreEventKind::Updated]);
    assert_eq!(store.set("app", yaml("tag: 1.10")).unwrap(), 2);
    assert_eq!(exact_json::to_string(&heard.event().new_value), r#"{"tag":1.10}"#);
    assert_eq!(store.rollback("app", 1).unwrap(), 3);
    assert_eq!(stored(&site.open()), r#"{"tag":1.1}"#);
}

#[test]
fn the_command_line_sets_and_gets_the_text() {
    let site = Site::start(Backend::Server);
    site.open().register("app", anything().seed(yaml("{tag: 1.10, next: 1}"))).unwrap();
    let run = |arguments: &[&str]| {
        let output = site.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run(&["set", "app", "--path", "next", "1.20"]);
    run(&["set", "app", "--path", "id", LONG]);
    assert_eq!(run(&["get", "app"]), format!("tag: 1.10\nnext: 1.20\nid: {LONG}\n"));
    assert_eq!(run(&["get", "app", "next"]), "1.20\n");
}
