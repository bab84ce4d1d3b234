//! What the targets share.

pub mod mock;

use std::collections::BTreeMap;

use dagstack_config::{Config, InMemorySource, Result, Value};

/// Stands for a secret. A target drops any input that spells it, so it can show only by leaking.
pub const CANARY: &str = "c4nAry9xQ2";

/// The input's parts, which `¦` separates. Missing ones are empty.
pub fn parts<const N: usize>(input: &str) -> [&str; N] {
    let mut parts = input.splitn(N, '¦');
    [(); N].map(|()| parts.next().unwrap_or_default())
}

/// Loads a tree as a file's is loaded, with these variables alone.
pub fn load(tree: impl Into<Value>, variables: &[(&str, &str)]) -> Result<Config> {
    let variables: BTreeMap<String, String> =
        variables.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    Config::builder().source(InMemorySource::new(tree).interpolate(true)).env(variables).watch(false).load()
}

/// Whether any key or string in `value` passes the test.
pub fn any_text(value: &Value, test: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::List(list) => list.iter().any(|item| any_text(item, test)),
        Value::Map(map) => map.iter().any(|(key, item)| test(key) || any_text(item, test)),
        _ => false,
    }
}

/// Aliases let a short text stand for a million values, which the checks would take seconds to walk.
pub fn is_small(value: &Value) -> bool {
    fn fits(value: &Value, room: &mut usize) -> bool {
        *room = room.saturating_sub(1 + value.as_str().map_or(0, str::len) / 64);
        match value {
            _ if *room == 0 => false,
            Value::List(list) => list.iter().all(|item| fits(item, room)),
            Value::Map(map) => map.iter().all(|(_, item)| fits(item, room)),
            _ => true,
        }
    }
    fits(value, &mut 2000)
}

#[track_caller]
pub fn assert_hidden(shown: &dyn std::fmt::Debug) {
    let text = format!("{shown:?}");
    assert!(!text.contains(CANARY), "a secret shows in {text}");
}
