use dagstack_config::{
    Segment, Value,
    host::{Issue, Section, Shape, Typed},
};

use crate::support::load;

fn section(value: &str, shape: &str) -> Section {
    load(format!("s: {value}")).unwrap().section("s", &Shape::from_json(shape).unwrap()).unwrap()
}

#[test]
fn a_union_converts_only_when_no_member_takes_the_value_as_it_is() {
    let value = |text, shape| section(text, shape).value().clone();
    assert_eq!(value("'5'", r#"[{"union": ["int", "string"]}]"#), Typed::Value("5".into()));
    assert_eq!(value("'5'", r#"[{"union": [{"literal": ["auto"]}, "int"]}]"#), Typed::Value(Value::Int(5)));
    assert!(!section("x", r#"[{"union": ["bool", "int"]}]"#).is_valid());
}

#[test]
fn a_tagged_union_reports_the_fields_of_the_member_that_its_tag_names() {
    let shape = r#"[{"union": [
        {"record": {"fields": [["kind", {"literal": ["a"]}]]}},
        {"record": {"fields": [["kind", {"literal": ["b"]}], ["x", "int"], ["y", "int"]]}}]}]"#;
    let error = section("{kind: b, x: no, y: no}", shape).error(Vec::new());
    assert_eq!(error.problems().iter().map(|problem| problem.path.as_str()).collect::<Vec<_>>(), ["s.x", "s.y"]);
}

#[test]
fn deeply_nested_unions_end() {
    let member = r#"{"record": {"fields": [["next", {"ref": 0}]]}}"#;
    let shape = format!(r#"[{{"union": [{member}, {member}, {member}, "int"]}}]"#);
    assert!(section(&format!("{}'1'{}", "{next: ".repeat(100), "}".repeat(100)), &shape).is_valid());
    assert!(section("1", r#"[{"nullable": {"ref": 0}}]"#).is_valid());
}

#[test]
fn an_issues_path_loses_the_steps_that_are_not_in_the_data() {
    let path = ["a", "Member", "b"].map(|key| Segment::Key(key.into())).to_vec();
    let error = section("{a: {c: 1}}", r#"["any"]"#).error(vec![Issue { path, message: "required".into() }]);
    assert_eq!(error.path(), "s.a.b");
}
