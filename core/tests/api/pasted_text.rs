//! Files as people paste and type them.

use crate::support::{load, load_named};

#[test]
fn a_no_break_space_in_the_structure_is_refused_where_it_stands() {
    for (text, line) in [
        ("db:\n\u{a0}\u{a0}host: x\n", 2),
        ("db:\n  host:\u{a0}x\n", 2),
        ("a: 1\nb:\u{a0}2\nc: 3\n", 2),
        ("hosts:\n  -\u{a0}a\n  -\u{a0}b\n", 2),
        ("a:\u{a0}1\n", 1),
    ] {
        let error = load(text).unwrap_err();
        assert!(error.details().contains("no-break space"), "{text:?}: {error}");
        assert_eq!(error.line(), Some(line), "{text:?}");
    }
}

#[test]
fn a_no_break_space_inside_a_value_is_kept() {
    let config = load("a: Note:\u{a0}x\nb:\n  - 10\u{a0}km\n").unwrap();
    assert_eq!(config.get_string("a").unwrap(), "Note:\u{a0}x");
    assert_eq!(config.get_string("b[0]").unwrap(), "10\u{a0}km");
}

#[test]
fn broken_json_is_refused_rather_than_read_as_yaml() {
    for (text, cause) in [
        ("{\n  /* the port\n  \"port\": 1\n}", "no closing"),
        ("{\"a\": NaN}", "no NaN"),
        ("{'a': 1}", "double quotes"),
        ("{\"a\": 1 \"b\": 2}", "comma"),
        ("```json\n{}\n```", "Markdown fence"),
    ] {
        let error = load_named("app.json", text, &[]).unwrap_err();
        assert!(error.details().contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn a_tag_applies_to_an_unquoted_reference_in_brackets() {
    for text in ["a: [!!int ${N}]", "a: [!!int ${N}, 1]", "a: [!!float ${U:-7}]\nb: \"\u{7f}\""] {
        assert_eq!(load_named("app.yaml", text, &[("N", "7")]).unwrap().get("a[0]").unwrap(), 7.into(), "{text}");
    }
}

#[test]
fn a_fault_in_valid_yaml_is_not_blamed_on_what_looks_like_a_reference() {
    assert!(load("{a: '${', a: '}'}").unwrap_err().details().contains("duplicate key"));
}
