//! `${…}`. The input is a string, and then the value of the variable `A`.

#![no_main]

use dagstack_config::{
    Format, Map, Reason, Value, fuzzing::parse, has_interpolation, host::escape, inspect::to_yaml, interpolate, store,
};
use dagstack_config_fuzz::{CANARY, assert_hidden, load, parts};
use dagstack_store::admin::{AdminStore, with_defaults};

const NO_VARIABLES: [(&str, &str); 0] = [];

libfuzzer_sys::fuzz_target!(|input: &str| {
    if input.contains(CANARY) {
        return;
    }
    let [text, value] = parts(input);
    escaped_text_comes_back(text);
    a_value_is_only_copied(text, value);
    a_load_agrees_with_interpolate(text, value);
    a_template_agrees_with_interpolate(text);
    a_tagged_variable_stays_under_its_key(value);
});

fn tree(text: &str) -> Value {
    Map::from_iter([("key", text)]).into()
}

fn escaped_text_comes_back(text: &str) {
    assert!(!has_interpolation(&escape(text)));
    assert_eq!(interpolate(&escape(text), &NO_VARIABLES).unwrap(), text);
    let written = parse(to_yaml(&tree(text)).as_bytes(), Format::Yaml).unwrap();
    assert_eq!(load(written, &[]).unwrap().get_string("key").unwrap(), text);
    if !has_interpolation(text) && !text.contains("$$") {
        assert_eq!(interpolate(text, &NO_VARIABLES).unwrap(), text);
    }
}

fn a_value_is_only_copied(text: &str, value: &str) {
    let marker = format!("<{CANARY}>");
    let marked = interpolate(text, &[("A", &*marker), ("EMPTY", "")]);
    if let Err(error) = &marked {
        assert!(matches!(error.reason(), Reason::ParseError | Reason::EnvUnresolved) && has_interpolation(text));
        assert_hidden(error);
    }
    if !value.is_empty() {
        assert_eq!(interpolate(text, &[("A", value), ("EMPTY", "")]), marked.map(|text| text.replace(&marker, value)));
    }
}

fn a_load_agrees_with_interpolate(text: &str, value: &str) {
    let variables = [("A", value), ("EMPTY", "")];
    let loaded = load(tree(text), &variables).and_then(|config| config.get_string("key"));
    if let Err(error) = &loaded {
        assert_eq!(error.path(), "key", "{error}");
    }
    if !text.contains("secret:") && !text.contains("ref:") {
        assert_eq!(loaded.map_err(|error| error.reason()), interpolate(text, &variables).map_err(|e| e.reason()));
    }
}

fn a_template_agrees_with_interpolate(text: &str) {
    // A store refuses references to keys.
    if text.contains("ref:") {
        return;
    }
    if let Ok(expanded) = interpolate(text, &NO_VARIABLES) {
        assert_eq!(with_defaults(&tree(text)), tree(&expanded));
    }
    let with_default = format!("${{DB_PASSWORD:{CANARY}}}");
    if interpolate(text, &[("A", "a")]).is_ok() && !text.contains("secret:") && !text.ends_with('$') {
        static STORE: std::sync::LazyLock<AdminStore> = std::sync::LazyLock::new(|| {
            // Masking makes no request, so nothing needs to listen there.
            store::Store::open("http://127.0.0.1:1").unwrap().into()
        });
        assert_hidden(&STORE.masked("entry", &tree(&format!("{text}{with_default}")), None));
    }
}

fn a_tagged_variable_stays_under_its_key(value: &str) {
    let tag = ["seq", "map", "int", "float", "bool", "null", "str"][value.len() % 7];
    let document = parse(format!("key: !!{tag} ${{A}}\nother: 1").as_bytes(), Format::Yaml).unwrap();
    match load(document, &[("A", &value.replace('%', CANARY))]) {
        Ok(config) => {
            let root = config.get("").unwrap();
            assert!(root.as_map().unwrap().iter().map(|(key, _)| key).eq(["key", "other"]));
            assert_eq!(config.get_int("other").unwrap(), 1);
        }
        Err(error) => {
            assert_eq!((error.reason(), error.path(), error.line()), (Reason::ParseError, "key", Some(1)));
            assert_hidden(&error);
        }
    }
}
