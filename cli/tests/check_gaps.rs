//! What `check` must see though it has no secret, no variable and no deployment at hand.

mod support;

use serde_json::{Value as Json, json};
use support::{Folder, Run};

const CHECK: &str = "check --all-envs --strict --allow-unset --schema schema.json";

fn check(value: &str, field: &Json) -> Run {
    let schema = json!({"properties": {"k": field, "other": {}}}).to_string();
    Folder::with(&[("app-config.yaml", &format!("k: {value}")), ("schema.json", &schema)]).run(CHECK)
}

#[test]
fn the_local_layer_hides_nothing_from_a_check_of_all_environments() {
    let folder = Folder::with(&[
        ("app-config.yaml", "port: many\nurl: ${ref:host}"),
        ("app-config.local.yaml", "name: x\nport: 1\nhost: h"),
        (
            "schema.json",
            r#"{"properties": {"port": {"type": "integer"}, "name": {}, "url": {}, "host": {}}, "required": ["name"]}"#,
        ),
    ]);
    assert_eq!(folder.run(CHECK).out.matches("without app-config.local.yaml, ").count(), 3);
    folder.write("app-config.prod.yaml", "port: 2\nhost: p");
    folder.write("app-config.stage.yaml", "port: 2\nhost: s\nname: s");
    let run = folder.run(CHECK);
    let words = [
        "name: without app-config.local.yaml, the schema requires",
        "app-config.prod.yaml: error",
        "1 error in 2 environments",
    ];
    assert!(run.status == 1 && words.iter().all(|word| run.out.contains(word)), "{run:?}");
    assert_eq!(folder.run("check --env prod --schema schema.json").status, 0);
    folder.write("dagstack.toml", "check.environments = ['local,prod']");
    assert_eq!(folder.run(CHECK).status, 0);
}

#[test]
fn the_default_of_a_secret_must_fit() {
    let (integer, default) = (json!({"type": "integer", "minimum": 1}), "${secret:env:P:-hunter2}");
    let integers = json!({"type": "array", "items": integer});
    for (value, field) in [
        (default.to_owned(), &integer),
        ("${secret:env:P:-0}".into(), &integer),
        (format!("['{default}']"), &integers),
        ("${secret:env:P:-1,hunter2}".into(), &integers),
        (format!("${{ref:other}}\nother: {default}"), &integer),
        (format!("&a {default}\nother: *a"), &integer),
    ] {
        let run = check(&value, field);
        assert!(run.status == 1 && run.out.contains("with the secret's default, "), "{value}: {run:?}");
        assert!(!run.out.contains("hunter2"));
    }
    for (value, field) in
        [("${secret:env:P:-1}", &integer), ("${secret:env:P}", &integer), ("${secret:env:P:-1,2}", &integers)]
    {
        assert_eq!(check(value, field).status, 0, "{value}");
    }
    let flag = Folder::with(&[("app-config.yaml", "flags:\n  a:\n    percentage: ${secret:env:P:-200}")]);
    assert_eq!(flag.run("check").status, 1);
    flag.write("app-config.prod.yaml", "flags: {a: {percentage: 1}}");
    assert_eq!(flag.run("check --env prod").status, 0);
}

#[test]
fn the_text_around_a_variable_must_leave_room_for_a_value() {
    let level = json!({"type": "string", "enum": ["info", "debug"]});
    let cases = json!([
        ["x${L}", level, 1], ["${L}x", level, 1], ["in${L}nfo", level, 1], ["${A}u${B}e${C}", level, 1],
        ["${L}", level, 0], ["de${L}", level, 0], ["${A}e${B}u${C}", level, 0],
        ["['x${L}']", {"type": "array", "items": level}, 1],
        ["{a: 'x${L}'}", {"additionalProperties": {"type": "integer"}}, 1],
        ["x${L}", {"enum": [1, 2]}, 1], ["1${L}", {"enum": [10, 2]}, 0],
        ["x${L}", {"anyOf": [level, {"type": "integer"}, {"type": "null"}]}, 1],
        ["x${L}", {"anyOf": [level, {"type": "string"}]}, 0],
    ]);
    for case in cases.as_array().unwrap() {
        let run = check(case[0].as_str().unwrap(), &case[1]);
        assert!(run.status == case[2] && (run.status == 0 || run.out.contains("the text around")), "{case}: {run:?}");
    }
}
