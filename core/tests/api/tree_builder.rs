use dagstack_config::{Reason, Value, canonical_json, host::TreeBuilder};

#[test]
fn a_big_integer_reads_as_a_string_but_keeps_its_digits_in_canonical_json() {
    let mut builder = TreeBuilder::new();
    builder.open_list().unwrap();
    builder.big_integer("18446744073709551616").unwrap();
    builder.close().unwrap();
    let tree = builder.finish().unwrap();
    assert_eq!(tree.as_list().unwrap().get(0), Some(&Value::from("18446744073709551616")));
    assert_eq!(canonical_json(&tree).unwrap(), "[18446744073709551616]");
}

#[test]
fn a_big_integer_has_nothing_but_digits() {
    for text in ["", "-", "1,\"a\":2", "+18446744073709551616", "018446744073709551616"] {
        assert_eq!(TreeBuilder::new().big_integer(text).unwrap_err().reason(), Reason::ParseError, "{text}");
    }
    TreeBuilder::new().big_integer("-18446744073709551616").unwrap();
}

#[test]
fn a_cycle_ends_at_the_nesting_limit() {
    let mut builder = TreeBuilder::new();
    let opened = std::iter::from_fn(|| builder.open_list().ok()).count();
    assert_eq!(opened, dagstack_config::limits::DEPTH);
    assert_eq!(builder.open_list().unwrap_err().reason(), Reason::ParseError);
}

#[test]
fn a_refusal_names_the_path() {
    let mut builder = TreeBuilder::new();
    builder.open_map().unwrap();
    builder.key("a.b").unwrap();
    builder.open_list().unwrap();
    builder.scalar(Value::Null).unwrap();
    assert_eq!(builder.refuse("a function").path(), "a\\.b[1]");
}
