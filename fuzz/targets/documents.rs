//! YAML, JSON and TOML, with the second try that lets a reference stand unquoted in brackets. The input is a file.

#![no_main]

use dagstack_config::{Error, Format, Reason, Value, fuzzing::parse, inspect::to_yaml, parse_path};
use dagstack_config_fuzz::{any_text, is_small, load};

/// Its default has each character that ends a plain value in brackets.
const REFERENCES: [&str; 2] = ["${V}", "${V:-[a,{b}]}"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [yaml, json, toml] = [Format::Yaml, Format::Json, Format::Toml].map(|format| parse(bytes, format));
    for outcome in [&yaml, &json, &toml] {
        outcome.as_ref().err().into_iter().for_each(|error| is_placed(error, bytes));
    }
    toml.iter().for_each(loads_back);
    if yaml.as_ref().is_ok_and(|value| !is_small(value)) {
        return;
    }
    if let Ok(value) = &yaml {
        loads_back(value);
        if let Err(error) = load(value.clone(), &[("V", "1")]) {
            assert!(error.line().is_some(), "{error}");
        }
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Ok(value) = &yaml {
        no_stand_in_is_left(text, value);
    }
    // A file that spells one of the stand-ins gets no second try.
    if text.contains(|c| c >= '\u{10FE00}') || text.to_ascii_lowercase().contains("\\u0010fe") {
        return;
    }
    json_agrees_with_serde(text, &json);
    for reference in REFERENCES {
        quotes_change_nothing(text, reference, Format::Yaml, &yaml);
        quotes_change_nothing(text, reference, Format::Json, &json);
    }
});

fn is_placed(error: &Error, bytes: &[u8]) {
    assert_eq!(error.reason(), Reason::ParseError);
    assert!(parse_path(error.path()).is_ok(), "{error}");
    let lines = bytes.iter().filter(|byte| matches!(byte, b'\n' | b'\r')).count() + 1;
    // The parser puts the end of the text on a line of its own.
    assert!(error.line().is_some_and(|line| (1..=lines + 1).contains(&(line as usize))), "{error}");
    assert!(error.column().is_some_and(|column| (1..=bytes.len() + 1).contains(&(column as usize))), "{error}");
}

fn loads_back(value: &Value) {
    let written = to_yaml(value);
    let loaded = parse(written.as_bytes(), Format::Yaml).and_then(|tree| load(tree, &[])?.get(""));
    assert_eq!(loaded.as_ref(), Ok(value), "{written}");
}

fn no_stand_in_is_left(text: &str, value: &Value) {
    let has_private_use = |text: &str| text.contains(|character| character >= '\u{100000}');
    let may_escape_one = text.contains("\\U") || text.to_ascii_lowercase().contains("\\udb");
    assert!(has_private_use(text) || may_escape_one || !any_text(value, &has_private_use));
}

fn json_agrees_with_serde(text: &str, ours: &Result<Value, Error>) {
    let Ok(theirs @ serde_json::Value::Object(_)) = serde_json::from_str(text) else { return };
    // An integer past 64 bits is text here, and a float there.
    let has_long_number = text.split(|character: char| !character.is_ascii_digit()).any(|digits| digits.len() > 18);
    match ours {
        Ok(ours) => assert!(has_long_number || *ours == Value::from(theirs), "{ours:?}"),
        Err(error) => assert!(error.details().contains("duplicate key"), "{error}"),
    }
}

/// Where a reference is a whole value, it means the same with and without quotes.
fn quotes_change_nothing(text: &str, reference: &str, format: Format, unquoted: &Result<Value, Error>) {
    let stands_alone = |(at, _): (usize, &str)| {
        text[..at].ends_with([' ', '\n', '[', '{', ','])
            && text[at..].strip_prefix(reference).is_some_and(|rest| rest.starts_with(['\n', ',', ']', '}']))
    };
    if !text.contains(reference) || !text.match_indices("${").all(stands_alone) {
        return;
    }
    let in_quotes = format!("\"{reference}\"");
    let Ok(quoted) = parse(text.replace(reference, &in_quotes).as_bytes(), format) else { return };
    if is_small(&quoted) && !any_text(&quoted, &|text| text != reference && text.contains("${")) {
        assert_eq!(unquoted.as_ref(), Ok(&quoted));
    }
}
