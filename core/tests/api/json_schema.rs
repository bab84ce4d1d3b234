use dagstack_config::{
    Config, InMemorySource, Reason, Value,
    audit::{Code, Lint},
    schema::Schema,
};
use serde_json::{Value as Json, json};

fn faults(schema: Json, value: Json) -> Vec<String> {
    let error = Schema::new(schema).unwrap().validate(&value.into()).err();
    error.iter().flat_map(|error| error.problems()).map(|each| format!("{}: {}", each.path, each.message)).collect()
}

#[test]
fn strings_convert_through_every_way_of_composing_schemas() {
    let int = json!({"type": "integer"});
    let schemas = [
        json!({"properties": {"a": int}}),
        json!({"properties": {"a": {"type": ["integer", "null"]}}}),
        json!({"properties": {"a": {"enum": [7, 8]}}}),
        json!({"properties": {"a": {"$ref": "#/$defs/an%20int"}}, "$defs": {"an int": int}}),
        json!({"allOf": [{"properties": {"a": {"type": "number"}}}, {"properties": {"a": int}}]}),
        json!({"type": "object", "oneOf": [{"properties": {"a": int}}, {"properties": {"b": int}, "required": ["b"]}]}),
        json!({"if": {"required": ["a"]}, "then": {"properties": {"a": int}}}),
        json!({"patternProperties": {"^a": int}}),
        json!({"additionalProperties": int}),
    ];
    for schema in schemas {
        let compiled = Schema::new(schema.clone()).unwrap();
        assert_eq!(compiled.validate(&json!({"a": "7"}).into()), Ok(Value::from(json!({"a": 7}))), "{schema}");
        assert!(compiled.validate(&json!({"a": "x"}).into()).is_err(), "{schema}");
    }
}

#[test]
fn any_value_can_be_validated_and_a_duration_stays_as_written() {
    let schema = Schema::new(json!({"type": "string", "format": "duration", "maximum": 60_000})).unwrap();
    assert_eq!(schema.validate(&"1m".into()), Ok("1m".into()));
    assert!(schema.validate(&"61s".into()).is_err());
    assert!(schema.validate(&30.into()).is_err());
}

#[test]
fn a_union_reports_the_member_that_was_meant() {
    let member = |kind, field: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, field: {"type": "integer", "minimum": 1}}});
    let schema = json!({"anyOf": [{"type": "null"}, member("disk", "size"), member("s3", "parts")]});
    assert_eq!(faults(schema, json!({"kind": "s3", "parts": "0"})), ["parts: expected at least 1"]);
}

#[test]
fn a_required_key_may_be_absent_if_it_has_a_default() {
    let schema = json!({"properties": {"a": {"default": 1}, "0": {}}, "required": ["a", "0"]});
    assert_eq!(faults(schema, json!({})), ["0: the schema requires this key, and it is not set"]);
}

#[test]
fn no_message_quotes_the_value() {
    let keywords = [
        json!({"type": "integer"}),
        json!({"enum": ["a", {}]}),
        json!({"const": {}}),
        json!({"pattern": "^a"}),
        json!({"maxLength": 1}),
        json!({"format": "email"}),
        json!({"not": {}}),
        json!({"oneOf": [{}, {}]}),
        json!({"anyOf": [{"type": "array"}, {"maxLength": 1}]}),
        json!(false),
    ];
    for keyword in keywords {
        let found =
            faults(json!({"items": keyword, "contains": false, "uniqueItems": true}), json!(["hunter2", "hunter2"]));
        assert!(found.len() >= 4 && !found.concat().contains("hunter2"), "{found:?}");
    }
}

#[test]
fn another_document_is_never_read() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.json");
    std::fs::write(&other, "{}").unwrap();
    let error = Schema::new(json!({"$ref": format!("file://{}", other.display())})).unwrap_err();
    assert_eq!(error.reason(), Reason::ValidationFailed);
}

#[test]
fn a_schema_that_only_refers_to_itself_ends() {
    assert_eq!(faults(json!({"$ref": "#"}), json!(1)), [""; 0]);
    assert_eq!(faults(json!({"anyOf": [{"type": "integer"}, {"$ref": "#"}]}), json!(1)), [""; 0]);
}

#[test]
fn a_record_of_many_fields_finds_each() {
    let fields: Json = (0..100).map(|at| (format!("k{at}"), json!({"type": "integer"}))).collect();
    let value: Json = (0..100).map(|at| (format!("k{at}"), json!("1"))).collect();
    assert_eq!(faults(json!({"properties": fields}), value), [""; 0]);
}

#[test]
fn an_audit_passes_unknown_values_and_reports_a_misspelt_key_once() {
    let int = json!({"type": "integer"});
    let fields =
        json!({"unset": {"anyOf": [int, {"type": "null"}]}, "vault": int, "overridden": int, "pool_size": int});
    let base = json!({"unset": "${A}", "vault": "${secret:vault:a/b}", "overridden": "${B}", "pool_size": 1});
    let mut audit = Config::builder()
        .source(InMemorySource::new(base).interpolate(true))
        .source(InMemorySource::new(json!({"overridden": "x", "pool_sise": 2})).id("upper"))
        .env([])
        .audit();
    audit.check_schema("", &Schema::new(json!({"type": "object", "properties": fields})).unwrap());

    let found: Vec<_> = audit.findings().iter().map(|finding| (finding.path.as_str(), finding.code)).collect();
    let expected = [
        ("overridden", Code::Error(Reason::EnvUnresolved)),
        ("unset", Code::Error(Reason::EnvUnresolved)),
        ("overridden", Code::Error(Reason::ValidationFailed)),
        ("pool_sise", Code::Warning(Lint::UnknownKey)),
    ];
    assert_eq!(found, expected);
    assert_eq!(audit.findings()[3].help.as_deref(), Some("did you mean 'pool_size'?"));
}
