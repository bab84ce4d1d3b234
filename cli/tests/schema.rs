//! The `schema` commands, and what a schema adds to `vars`.

mod support;

use serde_json::json;
use support::Folder;

const SCHEMA: &str = r#"
type: object
required: [name]
properties:
  name: {type: string, pattern: "^(a|b)_", description: "Shown\nin | logs."}
  pin: {type: string, writeOnly: true, default: hunter2}
  db:
    default: {url: "postgres://app:hunter2@db/shop"}
    properties:
      url: {type: string}
      password: {type: string, default: hunter2}
      timeout: {type: string, format: duration, maximum: 60000, default: PT30S}
  servers:
    type: array
    items: {$ref: '#/$defs/Server'}
$defs:
  Server:
    type: object
    required: [port]
    properties:
      port: {type: integer, minimum: 1}
      fallback: {$ref: '#/$defs/Server'}
"#;

fn project() -> Folder {
    Folder::with(&[
        ("old.yaml", SCHEMA),
        ("new.yaml", &SCHEMA.replace("60000", "45000").replace("hunter2", "hunter3")),
        ("wider.yaml", &SCHEMA.replace("60000", "90000")),
        ("app-config.yaml", "pin: ${CODE:-hunter2}\ndb: {timeout: '${WAIT:-5s}'}\n"),
    ])
}

#[test]
fn diff_exits_with_1_for_a_breaking_change_and_with_2_for_a_bad_file() {
    let folder = project();
    let run = folder.run("schema diff old.yaml new.yaml");
    assert_eq!(run.status, 1);
    assert!(run.out.contains("  db.timeout: it must now be at most 45s, not at most 1m [rejects]\n"), "{run:?}");
    assert_eq!(folder.run("schema diff old.yaml wider.yaml").status, 0);

    let drift = folder.run("schema diff old.yaml wider.yaml --both-ways --json");
    let change = &drift.json()["changes"][0];
    assert_eq!((drift.status, &change["from"], &change["path"]), (1, &json!("wider.yaml"), &json!("db.timeout")));

    folder.write("broken.json", "{\n  \"type\": }");
    folder.write("wrong.json", r#"{"type": "whole"}"#);
    for name in ["absent.json", "broken.json", "wrong.json"] {
        let run = folder.run(&format!("schema diff old.yaml {name}"));
        assert!(run.status == 2 && run.err.contains(name), "{run:?}");
    }
}

#[test]
fn docs_has_a_row_for_each_setting() {
    let expected = r"| Setting | Type | Default | Description |
|---|---|---|---|
| `db.password` | string, secret | `[MASKED]` |  |
| `db.timeout` | duration (at most 1m) | `30s` |  |
| `db.url` | string, secret | `postgres://app:[MASKED]@db/shop` |  |
| `name` | string (matching ^(a\|b)\_) | required | Shown in \| logs. |
| `pin` | string, secret | `[MASKED]` |  |
| `servers` | list of map |  |  |
| `servers[*].fallback` | map |  |  |
| `servers[*].port` | integer (at least 1) | required |  |
";
    assert_eq!(project().run("schema docs old.yaml").out, expected);
}

#[test]
fn no_command_prints_the_default_of_a_secret() {
    let commands = [
        "schema diff old.yaml new.yaml",
        "schema diff old.yaml new.yaml --json",
        "schema docs old.yaml",
        "schema docs old.yaml --json",
        "schema editor old.yaml",
        "vars --format env --schema old.yaml --env-prefix APP_",
    ];
    for command in commands {
        let run = project().run(command);
        assert!(run.out.contains("timeout") && run.err.is_empty() && !run.out.contains("hunter"), "{run:?}");
    }
}

#[test]
fn a_copy_of_the_env_example_changes_no_value() {
    let folder = project();
    let options = "--schema old.yaml --env-prefix APP_";
    folder.write("app-config.yaml", "name: a_shop\ndb: {timeout: '${WAIT:-5s}'}\n");
    let example = folder.run(&format!("vars --format env {options}")).out;
    for line in ["\nWAIT=5s\n", "\n# APP_DB__TIMEOUT=30s\n", "\n# APP_PIN=\n", "# Shown in | logs.\n"] {
        assert!(example.contains(line), "{example}");
    }
    folder.write("example.env", &example);
    let without = folder.run(&format!("dump --reveal {options}"));
    assert_eq!(
        (folder.run(&format!("dump --reveal {options} --env-file example.env")).out, 0),
        (without.out, without.status)
    );
}

#[test]
fn an_empty_schema_file_passes_nothing() {
    let run =
        Folder::with(&[("app-config.yaml", "port: 1\n"), ("schema.json", "\n")]).run("check --schema schema.json");
    assert!(run.status == 2 && run.err.contains("schema.json") && run.err.contains("empty"), "{run:?}");
}
