//! A number keeps its text in its file and in its record.

use dagstack_config::{Value, store::Store};
use dagstack_store::admin::parse_value;
use dagstack_values::json::exact;
use serde_json::json;

use crate::site::*;

const LONG: &str = "12345678901234567890123";

fn yaml(text: &str) -> Value {
    parse_value("value", text.as_bytes()).unwrap()
}

fn stored(store: &Store) -> String {
    exact::to_string(&store.get("app").unwrap())
}

#[test]
fn a_file_and_its_record_agree_on_the_text() {
    let site = Site::new();
    let store = site.open();
    store.register("app", anything().seed(json!({"tag": 1.1}))).unwrap();
    site.write("app.yaml", "value:\n  tag: 1.10  # pinned\n  mask: 0x1F\n  id: 1\n");
    assert_eq!(stored(&site.open()), r#"{"tag":1.10,"mask":31,"id":1}"#);
    assert_eq!(store.set("app", yaml(&format!("{{tag: 1.20, mask: 31, id: {LONG}}}"))).unwrap(), 3);
    assert_eq!(site.read("app.yaml"), format!("value:\n  tag: 1.20  # pinned\n  mask: 0x1F\n  id: {LONG}\n"));
    assert_eq!(site.open().entry("app").unwrap().summary.revision, 3);
}

#[test]
fn a_float_from_a_program_is_not_taken_for_an_edit() {
    let site = Site::new();
    let floats = json!([1e-5, 1e-7, 1e16, 1e20, 1e21, 1.5e300, -0.25]);
    site.open().register("app", anything().seed(json!([]))).unwrap();
    site.write("app.yaml", &format!("# kept\n{}", site.read("app.yaml")));
    assert_eq!(site.open().set("app", floats.clone()).unwrap(), 2);
    assert_eq!(site.open().set("app", floats).unwrap(), 2);
    assert!(site.read("app.yaml").starts_with("# kept\n"));
}

#[test]
fn a_number_keeps_its_text_when_a_program_moves_it() {
    let site = Site::new();
    let store = site.open();
    let seed = "{pythons: [3.10, 3.11], tiers: [{n: a, rate: 0.1234567890123456789012}], modes: [0640], old: 1.50}";
    store.register("app", anything().seed(yaml(seed))).unwrap();
    let mut value = serde_json::to_value(store.get("app").unwrap()).unwrap();
    for (list, item) in [("pythons", json!(3.9)), ("tiers", json!({"n": "z", "rate": 1})), ("modes", json!(1))] {
        value[list].as_array_mut().unwrap().insert(0, item);
    }
    value["tiers"][1]["n"] = json!("b");
    value["new"] = value.as_object_mut().unwrap().remove("old").unwrap();
    store.set("app", value).unwrap();
    let expected = "{pythons: [3.9, 3.10, 3.11], modes: [1, 0640], new: 1.50,
        tiers: [{n: z, rate: 1}, {n: b, rate: 0.1234567890123456789012}]}";
    let file = yaml(&site.read("app.yaml"));
    assert!(file.as_map().unwrap().get("value").unwrap().reads_like(&yaml(expected)), "{}", site.read("app.yaml"));
}
