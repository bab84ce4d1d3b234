use dagstack_config::{Config, InMemorySource, Reason, Value, YamlFileSource, host::exact_json};
use serde::Deserialize;

fn load(yaml: &str) -> Config {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.yaml");
    std::fs::write(&path, yaml).unwrap();
    Config::builder().source(YamlFileSource::new(path)).watch(false).load().unwrap()
}

#[test]
fn an_integer_field_takes_what_its_type_holds() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Wide(u64, u64, i128, u128);
    let config =
        load("a: [18446744073709551615, 0xFFFFFFFFFFFFFFFF, -12345678901234567890123, '18446744073709551616']");
    assert_eq!(config.get_section::<Wide>("a").unwrap(), Wide(u64::MAX, u64::MAX, -12345678901234567890123, 1 << 64));
    let error = config.get_section::<u64>("a[3]").unwrap_err();
    assert!(error.details().contains("from 0 to 18446744073709551615"), "{error}");
}

#[test]
fn exact_json_writes_back_what_it_read() {
    let json = r#"{"a":[1.10,2.0,1E3,-0,12345678901234567.89,-12345678901234567890123,0.5,7],"b\"1.10":"1.10 \\","m":["\u0030640","-\u003010"]}"#;
    let value: Value = exact_json::from_slice(json.as_bytes()).unwrap();
    assert_eq!(exact_json::to_string(&value), json);
    // Outside the module, serde sees plain values.
    assert_eq!(serde_json::to_value(&value).unwrap()["m"], serde_json::json!(["0640", "-010"]));
    let config = Config::builder().source(InMemorySource::new(value)).load().unwrap();
    assert_eq!(config.get_int("m[0]").unwrap_err().reason(), Reason::TypeMismatch);
    assert_eq!(config.get("a[0]").unwrap(), Value::Float(1.1));
}

#[test]
fn exact_json_writes_the_value_of_a_spelling_that_json_lacks() {
    let value = load("a: [0x1F, +5, 007, .5, 5., 0640, '0640']").get("a").unwrap();
    assert_eq!(exact_json::to_string(&value), r#"[31,5,7,0.5,5,"\u0030640","0640"]"#);
}

#[test]
fn exact_json_refuses_what_is_not_json() {
    for text in ["{1.10: 2}", "[0640]", "[1.10", "[1.10, \"\\", "[1.10.2]", "[\"", "-"] {
        let error = exact_json::from_slice::<Value>(text.as_bytes()).unwrap_err();
        assert!(error.column() <= text.len(), "{text}: {error}");
    }
    let keys: Value = exact_json::from_slice(br#"{"\u0030640" : 1}"#).unwrap();
    assert_eq!(keys.as_map().unwrap().get("0640"), Some(&Value::Int(1)));
}
