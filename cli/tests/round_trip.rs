//! A seeded property: what `dump --reveal` prints loads back to the same tree.

mod support;

use dagstack_config::{Config, Value, YamlFileSource};
use fastrand::Rng;
use serde_json::{Value as Json, json};
use support::Folder;

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "a", "no", "0755", "1e3", "$${X}", "${X}", "$", "{", "}", "${1}", "${{", "~", "null", "True", "0x1F", ".inf",
    "30s", "-", "+", ".", "1", " ", "\n", "\r", "\t", ":", "#", "'", "\"", "\\", "[", "]", ",", "&", "*", "<<", "!",
    "|", ">", "?", "---", "%", "@", "`", "/", "_", "é", "😀", "\0", "\u{1b}", "\u{7f}", "\u{85}", "\u{a0}",
    "\u{2028}", "\u{feff}", "\u{ffff}", "password", "99999999999999999999",
];

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..4)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
}

fn map(rng: &mut Rng, keys: usize, depth: usize) -> Json {
    (0..keys).map(|_| (text(rng), tree(rng, depth))).collect()
}

fn tree(rng: &mut Rng, depth: usize) -> Json {
    let size = rng.usize(..4);
    match rng.u8(..if depth == 0 { 8 } else { 12 }) {
        0 => json!([None, Some(true), Some(false)][rng.usize(..3)]),
        1 => json!(rng.i64(..) >> rng.u8(..64)),
        2 => json!((rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30))),
        3..8 => json!(text(rng)),
        8 | 9 => (0..size).map(|_| tree(rng, depth - 1)).collect(),
        _ => map(rng, size, depth - 1),
    }
}

/// As a file spells it: substitution turns `$$` into `$`.
fn escaped(tree: &Json) -> Json {
    match tree {
        Json::String(text) => text.replace('$', "$$").into(),
        Json::Array(items) => items.iter().map(escaped).collect(),
        Json::Object(entries) => entries.iter().map(|(key, item)| (key.clone(), escaped(item))).collect(),
        _ => tree.clone(),
    }
}

fn dumped_and_loaded(folder: &Folder, arguments: &str) -> Value {
    let run = folder.run(arguments);
    assert_eq!(run.status, 0, "{run:?}");
    folder.write("dumped.yaml", &run.out);
    let source = YamlFileSource::new(folder.path().join("dumped.yaml"));
    Config::builder().source(source).env([("X", "substituted")]).load().unwrap().get("").unwrap()
}

#[test]
fn a_dump_loads_back_to_the_same_tree() {
    let mut rng = Rng::with_seed(1);
    for keys in 0..120 {
        let tree = map(&mut rng, keys, 3);
        let folder = Folder::with(&[("in.json", &escaped(&tree).to_string())]);
        for arguments in ["dump --reveal -c in.json", "dump --reveal --origins -c in.json"] {
            assert_eq!(dumped_and_loaded(&folder, arguments), Value::from(tree.clone()));
        }
    }
}

#[test]
fn so_do_special_numbers_and_very_long_keys() {
    let long = "k".repeat(2000);
    let text =
        format!("a: [.nan, .inf, -.inf, 1e20, 1e3, 0755, -9223372036854775808]\n? {long}\n: - ? {long}\n    : 1");
    let folder = Folder::with(&[("app-config.yaml", &text)]);
    let original = Config::load_paths([folder.path().join("app-config.yaml")]).unwrap().get("").unwrap();
    assert_eq!(dumped_and_loaded(&folder, "dump --reveal"), original);
}
