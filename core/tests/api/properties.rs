//! Seeded properties. `serde_yaml` and `serde_json` are the second opinions.

use dagstack_config::{
    Config, InMemorySource, Reason, Segment, Value, canonical_json, format_path, mask_value, parse_path,
};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::support::{load, load_named};

const FRAGMENTS: &[&str] = &[
    "a", "no", "0755", "1e3", "~", "true", " ", "  ", "\n", "\r\n", "\t", ": ", " #", "- ", "'", "\"", "\\", ".", "[",
    "]", "{", "}", ",", "&x ", "*x", "<<", "!!int ", "!!seq ", "|", ">", "? ", "---", "é", "😀", "\u{7f}", "\u{85}",
    "\u{2028}", "@", "://", "=", "password", "%", ";",
];

fn text(rng: &mut Rng, fragments: &[&str], longest: usize) -> String {
    (0..rng.usize(..longest)).map(|_| fragments[rng.usize(..fragments.len())]).collect()
}

fn map(rng: &mut Rng, depth: usize) -> Json {
    Json::Object((0..rng.usize(..6)).map(|at| (format!("{}{at}", text(rng, FRAGMENTS, 3)), tree(rng, depth))).collect())
}

fn tree(rng: &mut Rng, depth: usize) -> Json {
    match rng.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => Json::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.i64(..) >> rng.u8(..64)),
        3 => json!((rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30))),
        4 => json!(text(rng, FRAGMENTS, 6)),
        5 => (0..rng.usize(..4)).map(|_| tree(rng, depth - 1)).collect(),
        _ => map(rng, depth - 1),
    }
}

#[test]
fn what_other_libraries_write_loads_to_the_same_tree() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..400 {
        let tree = map(&mut rng, 3);
        let expected = Value::from(tree.clone());
        let json = serde_json::to_string_pretty(&tree).unwrap();
        let mut files =
            vec![("a.json", tree.to_string()), ("a.json", json.replace("  \"", "\t\"")), ("a.yaml", json.clone())];
        files.retain(|(_, text)| serde_json::from_str::<Json>(text).is_ok());
        // serde_yaml writes YAML 1.1, where these two are line breaks.
        if !json.contains(['\u{85}', '\u{2028}']) {
            files.push(("a.yaml", serde_yaml::to_string(&tree).unwrap()));
        }
        for (name, text) in files {
            let loaded = load_named(name, &text, &[]).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert_eq!(loaded.get("").unwrap(), expected, "{text}");
        }
    }
}

#[test]
fn a_variable_arrives_unchanged_and_adds_no_key() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let value = text(&mut rng, &[FRAGMENTS, &["${V}", "$$"]].concat(), 8);
        let config = load_named("a.yaml", "a: ${V}\nb: ['${V}', ${V}, {c: \"${V}\"}]\n", &[("V", &value)]).unwrap();
        assert_eq!(config.get("").unwrap(), json!({"a": value, "b": [value, value, {"c": value}]}).into());
    }
}

#[test]
fn any_key_is_reached_by_its_formatted_path() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..2000 {
        let [outer, inner] = [(); 2].map(|()| text(&mut rng, FRAGMENTS, 4));
        let segments = [Segment::Key(outer.as_str().into()), Segment::Index(0), Segment::Key(inner.as_str().into())];
        let path = format_path(&segments);
        assert_eq!(parse_path(&path).unwrap(), segments);
        let config = Config::builder().source(InMemorySource::new(json!({outer: [{inner: 7}]}))).load().unwrap();
        assert_eq!(config.get_int(&path).unwrap(), 7);
    }
}

#[test]
fn a_tree_that_is_read_often_gives_the_same_values() {
    let mut rng = Rng::with_seed(5);
    let keys: std::collections::BTreeSet<String> =
        (0..60).map(|_| text(&mut rng, &["a", ".", "[", "]", "\\"], 4)).collect();
    let inner =
        |outer: &String| keys.iter().map(|key| (key.clone(), json!(format!("{outer} {key}")))).collect::<Json>();
    let tree: Json = keys.iter().map(|outer| (outer.clone(), inner(outer))).collect();
    let config = Config::builder().source(InMemorySource::new(tree)).load().unwrap();
    // The index is built after a thousand reads.
    for (outer, key) in keys.iter().flat_map(|outer| keys.iter().map(move |key| (outer, key))).cycle().take(5000) {
        let path = format_path(&[outer, key].map(|key| Segment::Key(key.into())));
        assert_eq!(config.get_string(&path).unwrap(), format!("{outer} {key}"));
    }
}

#[test]
fn a_slip_is_found_among_many_keys_that_are_alike() {
    let others = (0..500).flat_map(|number| [format!("pool_sise_{number}_limit"), format!("k{number}")]);
    let tree: Json = others.chain(["pool_size".into()]).map(|key| (key, 1)).collect();
    let config = Config::builder().source(InMemorySource::new(tree)).load().unwrap();
    for slip in ["pool_sise", "opol_size", "pool_siz", "POOL_SIZE", "poolSize", "xpool_size"] {
        let error = config.get(slip).unwrap_err();
        assert!(error.details().ends_with("the nearest is 'pool_size'"), "{error}");
    }
}

#[test]
fn canonical_json_loads_back_to_itself() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let json = canonical_json(&map(&mut rng, 3).into()).unwrap();
        let again = canonical_json(&load_named("a.json", &json, &[]).unwrap().get("").unwrap()).unwrap();
        // A float from 2^63 to 1e21 prints as an integer that is too large, and reloads as a string.
        assert_eq!(again.replace('"', ""), json.replace('"', ""));
    }
}

#[test]
fn scrambled_text_loads_or_is_refused_with_a_place() {
    let mut rng = Rng::with_seed(5);
    let fragments = [FRAGMENTS, &["${", "${A}", "${A:-", "$$", "k: ", "\nk: ", "\n  "]].concat();
    for _ in 0..5000 {
        let text = text(&mut rng, &fragments, 14);
        assert!(mask_value("note", &text.as_str().into()).as_str().is_some());
        if let Err(error) = load(&text) {
            assert!(matches!(error.reason(), Reason::ParseError | Reason::EnvUnresolved), "{text:?}");
            assert!(error.line().is_some() && parse_path(error.path()).is_ok(), "{text:?}: {error}");
        }
    }
}

#[test]
fn an_edit_of_a_whole_list_is_refused_unless_it_reads_back() {
    let config = load("list: [1]\nmap: {a: 1}").unwrap();
    for path in ["list[*]", "new[*]", "map[*].a", "new[*].a"] {
        assert_eq!(config.set(path, 2).unwrap_err().reason(), Reason::TypeMismatch, "{path}");
    }
    assert_eq!(config.unset("map[*].a").unwrap_err().reason(), Reason::TypeMismatch);
    config.set("list[*]", json!([2, 3])).unwrap();
    config.set("list[*][1]", 4).unwrap();
    assert_eq!(config.get("").unwrap(), json!({"list": [2, 4], "map": {"a": 1}}).into());
}
