mod support;

use support::Folder;

const BASE: &str = "tag: 1.10\nmode: 0640\nlist: [1.10, 0x1F, 7]\npassword: 1.250\n";

#[test]
fn get_prints_a_number_as_it_was_written() {
    let folder = Folder::with(&[("app-config.yaml", BASE)]);
    assert_eq!(folder.run("get tag").out, "1.10\n");
    assert_eq!(folder.run("get tag --type number").out, "1.1\n");
    assert_eq!(folder.run("get mode").out, "0640\n");
    assert_eq!(folder.run("get list --type list").out, "1.10\n0x1F\n7\n");
    assert_eq!(folder.run("get password --reveal").out, "1.250\n");
    let refused = folder.run("get mode --type int");
    assert!(refused.err.contains("write 0o640 or 640"), "{}", refused.err);
}

#[test]
fn dump_explain_and_diff_show_the_text_unless_it_is_masked() {
    let folder = Folder::with(&[
        ("app-config.yaml", BASE),
        ("app-config.old.yaml", "tag: 1.1\npassword: 1.2500"),
        ("app-config.new.yaml", ""),
    ]);
    let dump = "tag: 1.10\nmode: 0640\nlist:\n  - 1.10\n  - 0x1F\n  - 7\npassword: \"[MASKED]\"\n";
    assert_eq!(folder.run("dump").out, dump);
    assert!(folder.run("explain tag").out.starts_with("tag = 1.10\n"));
    let diff = folder.run("diff old new").out;
    assert!(diff.contains("- 1.1 ") && diff.contains("+ 1.10 ") && !diff.contains("1.25"), "{diff}");
}

#[test]
fn check_refuses_a_number_with_two_readings_where_the_schema_wants_a_number() {
    let schema =
        r#"{"type": "object", "properties": {"mode": {"type": "integer"}, "id": {"type": "integer", "minimum": 1}}}"#;
    let folder =
        Folder::with(&[("app-config.yaml", "mode: 0640\nid: 12345678901234567890123"), ("schema.json", schema)]);
    let findings = folder.run("check --schema schema.json --json").json()["findings"].take();
    assert_eq!(findings.as_array().map(Vec::len), Some(1), "{findings}");
    assert!(findings[0]["help"] == "write 0o640 or 640", "{findings}");
}

#[test]
fn a_typed_number_replaces_an_equal_one_and_the_history_shows_both() {
    let folder = Folder::with(&[("schema.json", "{}"), ("seed.yaml", "{python: 3.10, other: 1.20, mode: 0640}")]);
    for command in ["store register e --schema schema.json --seed seed.yaml", "store set e --path python 3.1"] {
        assert_eq!(folder.run(command).status, 0);
    }
    assert_eq!(folder.run("store get e").out, "python: 3.1\nother: 1.20\nmode: 0640\n");
    let history = folder.run("store history e").out;
    assert!(history.ends_with("  - python: 3.10\n  + python: 3.1\n"), "{history}");
}
