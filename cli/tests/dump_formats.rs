//! Seeded properties: what `dump` writes for another program comes back from that program unchanged.

mod support;

use std::{collections::BTreeMap, fs::File, path::Path, process::Command};

use dagstack_config::{Config, Format, ProcessEnvironment, Value};
use dagstack_engine::source::SourceSpec;
use fastrand::Rng;
use serde_json::{Value as Json, json};
use support::{Folder, finish};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "a", "n", "0", "1.10", "'", "\"", "'''", "\"\"\"", "\\", "\\n", "\\0", "\\$", "$", "$$", "$HOME", "${HOME}", "${X:-d}", "${",
    "}", "$(touch ran)", "`touch ran`", "`", "\n", "\r", "\r\n", "\t", " ", "#", " #", "=", ":", "~", "!", "*", ";", "&", "%",
    "export ", "\nB=1", "é", "😀", "\u{1}", "\u{1b}", "\u{7f}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}",
];

type Variables = BTreeMap<String, String>;

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..6)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
}

/// A folder in which `dumped` holds `tree` in `format`.
fn dumped(tree: &Json, format: &str) -> Folder {
    fn escaped(tree: &Json) -> Json {
        match tree {
            Json::String(text) => text.replace('$', "$$").into(),
            Json::Array(items) => items.iter().map(escaped).collect(),
            Json::Object(entries) => entries.iter().map(|(key, item)| (key.clone(), escaped(item))).collect(),
            _ => tree.clone(),
        }
    }
    let folder = Folder::with(&[("in.json", &escaped(tree).to_string())]);
    let run = folder.run(&format!("dump --reveal -c in.json --format {format}"));
    assert_eq!(run.status, 0, "{}", run.err);
    folder.write("dumped", &run.out);
    folder
}

/// `read` gives what a program makes of the file `dumped`.
fn assert_comes_back(format: &str, read: impl Fn(&Folder) -> Variables) {
    let mut rng = Rng::with_seed(1);
    let variables: Variables = (0..3000).map(|at| (format!("V{at}"), text(&mut rng))).collect();
    let folder = dumped(&json!(variables), format);
    let found = read(&folder);
    for (name, value) in &variables {
        assert_eq!(found.get(name), Some(value), "{name}");
    }
    assert_eq!(found.len(), variables.len());
    assert!(!folder.path().join("ran").exists());
}

/// From the output of `env -0`.
fn listed(output: &str) -> Variables {
    let pairs = output.split('\0').filter_map(|pair| pair.split_once('='));
    let is_ours = |name: &str| !["PWD", "SHLVL", "_", "LC_ALL"].contains(&name);
    pairs.filter(|(name, _)| is_ours(name)).map(|(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn values_come_back_through_a_shell() {
    for (shell, script) in [("bash", ". ./dumped"), ("bash", "eval \"$(cat dumped)\""), ("sh", ". ./dumped")] {
        assert_comes_back("shell", |folder| {
            let mut command = Command::new(shell);
            command.arg("-c").arg(format!("{script}; /usr/bin/env -0")).env_clear().env("LC_ALL", "C.UTF-8");
            listed(&finish(command.current_dir(folder.path())).out)
        });
    }
}

#[test]
fn values_come_back_through_exec() {
    assert_comes_back("env", |folder| listed(&folder.run("exec -c in.json /usr/bin/env -0").out));
}

#[test]
fn values_come_back_through_our_env_reader() {
    assert_comes_back("env", |folder| {
        let files = dagstack_sops::read_env_files(&[folder.path().join("dumped")], &ProcessEnvironment).unwrap();
        files.variables().into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    });
}

#[test]
fn values_come_back_through_the_env_reader_of_compose() {
    assert_comes_back("env", |folder| {
        let mut go = Command::new("go");
        go.args(["run", "-buildvcs=false", "."])
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compose"));
        go.envs([("GOTOOLCHAIN", "local"), ("GOWORK", "off"), ("CGO_ENABLED", "0")]);
        let run = finish(go.stdin(File::open(folder.path().join("dumped")).unwrap()));
        serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{}", run.err))
    });
}

fn tree(rng: &mut Rng, depth: usize) -> Json {
    let size = rng.usize(..4);
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => json!(rng.bool()),
        1 => json!(rng.i64(..) >> rng.u8(..64)),
        2 => json!((rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30))),
        3..6 => json!(text(rng) + ["", "\0"][rng.usize(..2)]),
        6 => (0..size).map(|_| tree(rng, depth - 1)).collect(),
        _ => (0..size).map(|_| (text(rng), tree(rng, depth - 1))).collect(),
    }
}

#[test]
fn a_tree_comes_back_through_toml() {
    let mut rng = Rng::with_seed(2);
    let tree: Json = (0..1500).map(|at| (format!("{at}{}", text(&mut rng)), tree(&mut rng, 4))).collect();
    let folder = dumped(&tree, "toml");
    let source =
        SourceSpec::File { path: folder.path().join("dumped"), format: Some(Format::Toml), interpolate: false };
    assert!(Config::builder().source(source).load().unwrap().get("").unwrap() == Value::from(tree));
}

#[test]
fn toml_has_tables_and_keeps_the_text_of_numbers() {
    let folder = Folder::with(&[("app-config.yaml", "a: {b: {c: 1.10}, d: [0x1F, 0640, .inf, {e: {}}]}\nf.g: 1e3\n")]);
    let expected = "\"f.g\" = 1e3\n\n[a]\nd = [31, \"0640\", inf, {e = {}}]\n\n[a.b]\nc = 1.10\n";
    assert_eq!(folder.run("dump -f toml").out, expected);
    assert_eq!(folder.run("dump -f toml --path a.b").out, "c = 1.10\n");
}

#[test]
fn what_a_format_cannot_hold_is_an_error() {
    for (text, format, words) in [
        ("a: [1, null]", "toml", "1:8: error: a[1]: TOML has no null"),
        ("a: \"\\0\"", "env", "NUL"),
        ("a: \"\\0\"", "shell", "NUL"),
        ("random: 'a[$(touch ran)]'", "shell", "RANDOM"),
        ("a-b: 1\na_b: 2", "env", "would both be"),
        ("password: hunter2", "env", "'password' holds a secret; pass --reveal"),
        ("url: postgres://app:hunter2@db/shop", "shell", "--reveal"),
        ("users: [{password: hunter2}]", "shell", "--reveal"),
    ] {
        let run = Folder::with(&[("app-config.yaml", text)]).run(&format!("dump --format {format}"));
        assert!(run.status == 1 && run.out.is_empty() && run.err.contains(words), "{text}: {run:?}");
        assert!(!run.err.contains("hunter2"));
    }
    let folder = Folder::with(&[("app-config.yaml", "password: hunter2")]);
    assert_eq!(folder.run("dump -f toml").out, "password = \"[MASKED]\"\n");
    for wrong in ["-f env --origins", "-f toml --json", "--prefix A"] {
        assert_eq!(folder.run(&format!("dump {wrong}")).status, 2);
    }
}
