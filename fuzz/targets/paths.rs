//! Paths. The input is a path, a second one to follow it, and a YAML document to look in.

#![no_main]

use dagstack_config::{
    Config, Format, Map, Reason, Segment, Source, Value, format_path, fuzzing::parse, navigate, parse_path,
};
use dagstack_config_fuzz::{is_small, parts};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [path, below, document] = parts(input);
    is_written_back(path);
    any_key_has_a_path(path, below);
    let Some(tree) = parse(document.as_bytes(), Format::Yaml).ok().filter(is_small) else { return };
    let config = load(&tree);
    the_getters_agree(&config, &tree, path);
    a_scope_is_a_prefix(&config, path, below);
    an_override_comes_and_goes(&config, &tree, path);
});

/// A source whose `${…}` are plain text.
struct Verbatim(Value);

impl Source for Verbatim {
    fn id(&self) -> String {
        "verbatim".into()
    }

    fn load(&self) -> dagstack_config::Result<Value> {
        Ok(self.0.clone())
    }
}

fn load(tree: &Value) -> Config {
    Config::builder().source(Verbatim(tree.clone())).watch(false).load().unwrap()
}

fn is_written_back(path: &str) {
    match parse_path(path) {
        Ok(segments) => assert_eq!(parse_path(&format_path(&segments)).unwrap(), segments),
        Err(error) => assert_eq!((error.reason(), error.path()), (Reason::ParseError, path)),
    }
}

fn any_key_has_a_path(outer: &str, inner: &str) {
    let path = format_path(&[Segment::Key(outer.into()), Segment::Key(inner.into())]);
    let tree = Map::from_iter([(outer, Map::from_iter([(inner, 7)]))]).into();
    assert_eq!(load(&tree).get_int(&path), Ok(7));
}

/// `navigate` walks step by step, while the getters have shortcuts.
fn the_getters_agree(config: &Config, tree: &Value, path: &str) {
    let expected = navigate(tree, path).map_err(|error| error.reason());
    assert_eq!(config.get(path).map_err(|error| error.reason()), expected);
    assert_eq!(config.has(path), expected.is_ok());
    assert_eq!(config.explain(path).is_ok(), expected.is_ok());
    let optional = config.get_optional::<Value>(path).map_err(|error| error.reason());
    assert_eq!(optional, if expected == Err(Reason::Missing) { Ok(None) } else { expected.map(Some) });
}

fn a_scope_is_a_prefix(config: &Config, path: &str, below: &str) {
    let (Ok(outer), Ok(inner)) = (parse_path(path), parse_path(below)) else { return };
    let whole = config.get(&format_path(&[outer, inner].concat()));
    assert_eq!(config.scope(path).and_then(|scope| scope.get(below)).ok(), whole.ok());
}

fn an_override_comes_and_goes(config: &Config, tree: &Value, path: &str) {
    let value = Value::from("set");
    if config.set(path, value.clone()).is_ok() {
        assert_eq!(config.get(path), Ok(value));
        config.reset(path).unwrap();
    }
    assert_eq!(config.get("").as_ref(), Ok(tree));
    if config.unset(path).is_ok() {
        assert!(path.is_empty() || !config.has(path));
        config.reset(path).unwrap();
    }
    assert_eq!(config.get("").as_ref(), Ok(tree));
}
