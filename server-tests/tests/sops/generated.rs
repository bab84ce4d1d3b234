//! Seeded documents decrypt to what `sops --decrypt` prints, and are masked where they were encrypted.

use dagstack_config::{MASKED_PLACEHOLDER, Reason};
use fastrand::Rng;
use serde_json::{Value, json};
use server_tests::output;

use crate::Project;

const ROUNDS: u64 = 28;
const NAMES: [&str; 9] = ["a", "b_unencrypted", "c_enc", "db", "1", "x:y", "ключ", "with space", "sops_like"];
const TEXTS: [&str; 16] = [
    "",
    "plain",
    "${HOME}",
    "pa$$word",
    "${secret:env:HOME}",
    "${ref:a}",
    "${",
    "007",
    "true",
    "null",
    "1e3",
    "é😀",
    "two\nlines\n",
    " #: \"quoted\" \\n ",
    "\ttab",
    "2001-12-14",
];
const NUMBERS: [&str; 12] =
    ["0", "-1", "5432", "1.5", "1.0", "-2.5e-7", "1e21", "1e6", "0.1", "9007199254740991", "true", "false"];
const YAML_ONLY: [&str; 6] = ["0x1F", "0640", "1_000", "2001-12-14T21:59:43.10-05:00", "~", "9223372036854775807"];
const RULES: [&[&str]; 7] = [
    &[],
    &["--unencrypted-suffix", "b"],
    &["--encrypted-suffix", "_enc"],
    &["--unencrypted-regex", "^(a|db)$"],
    &["--encrypted-regex", "^(a|db)$"],
    &["--unencrypted-comment-regex", "marked"],
    &["--encrypted-comment-regex", "marked"],
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn scalar(rng: &mut Rng, is_yaml: bool) -> String {
    match rng.u8(..8) {
        0 => pick(rng, &["null", "[]", "{}"]).into(),
        1 if is_yaml => pick(rng, &YAML_ONLY).into(),
        1..4 => pick(rng, &NUMBERS).into(),
        _ => json!(pick(rng, &TEXTS)).to_string(),
    }
}

fn names(rng: &mut Rng, depth: usize) -> Vec<Value> {
    let mut names = NAMES;
    rng.shuffle(&mut names);
    names[..if depth == 0 { NAMES.len() } else { rng.usize(1..4) }].iter().map(|name| json!(name)).collect()
}

fn yaml(rng: &mut Rng, depth: usize) -> String {
    let (is_list, indent) = (depth > 0 && rng.bool(), "  ".repeat(depth));
    let names = names(rng, depth);
    let line = |name: Value| {
        let comment =
            if rng.u8(..4) == 0 { format!("{indent}# {}\n", pick(rng, &["a note", "marked"])) } else { "".into() };
        let value = match depth < 3 && rng.u8(..3) == 0 {
            true => format!("\n{}", yaml(rng, depth + 1)),
            false => format!(" {}\n", scalar(rng, true)),
        };
        format!("{comment}{indent}{}{value}", if is_list { "-".into() } else { format!("{name}:") })
    };
    names.into_iter().map(line).collect()
}

fn json_text(rng: &mut Rng, depth: usize) -> String {
    let is_list = depth > 0 && rng.bool();
    let items = names(rng, depth).into_iter().map(|name| {
        let value = if depth < 3 && rng.u8(..3) == 0 { json_text(rng, depth + 1) } else { scalar(rng, false) };
        if is_list { value } else { format!("{name}: {value}") }
    });
    let items = items.collect::<Vec<_>>().join(", ");
    if is_list { format!("[{items}]") } else { format!("{{{items}}}") }
}

/// Counts the values that are masked, and asserts that they are those that `file` has encrypted.
fn count_masked(shown: &Value, file: &str) -> usize {
    let masked = shown.to_string().matches(MASKED_PLACEHOLDER).count();
    assert_eq!(masked, file.matches("ENC[AES256_GCM,").count() - file.matches(",type:comment]").count() - 1, "{file}");
    masked
}

#[test]
fn documents() {
    let (project, mut masked) = (Project::new(), 0);
    for (seed, name) in (0..ROUNDS).flat_map(|seed| [(seed, "app.yaml"), (seed, "app.json")]) {
        let rng = &mut Rng::with_seed(seed);
        let plain = if name == "app.yaml" { yaml(rng, 0) } else { json_text(rng, 0) };
        let recipients = rng.usize(1..=3);
        let mut sops = project.sops();
        sops.args(["--age", &project.recipients[..recipients].join(",")]).args(RULES[seed as usize % RULES.len()]);
        project.encrypt_with(sops.args((seed % 2 == 1).then_some("--mac-only-encrypted")), name, &plain);
        let printed = output(project.sops().args(["--decrypt", "--output-type", "json", name]));

        let builder = project.builder(&project.key_file(&format!("key{}", rng.usize(..recipients))));
        let config = builder.paths([project.path(name)]).interpolate(false).load();
        let config = config.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", project.text(name)));
        let expected: Value = serde_json::from_str(&printed).unwrap();
        assert_eq!(json!(config.get("").unwrap()), expected, "seed {seed}:\n{plain}");
        masked += count_masked(&json!(config.snapshot().unwrap()), &project.text(name));
    }
    assert!(masked > 200, "{masked}");
}

#[test]
fn env_files() {
    const VALUES: [&str; 12] = [
        "",
        "plain",
        "a=b",
        "pa$$word",
        "${HOME}",
        "${",
        "two words",
        "'single'",
        "\"a\\nb\"",
        "é😀",
        "a\\nb",
        "x # note",
    ];
    let project = Project::new();
    for seed in 0..ROUNDS / 2 {
        let rng = &mut Rng::with_seed(seed);
        let end = pick(rng, &["\n", "\n", "\r\n"]);
        let line =
            |at| format!("{}APP__V{at}={}{end}", pick(rng, &["", "", "# a note\n", "export "]), pick(rng, &VALUES));
        let plain: String = (0..12).map(line).chain(["APP__W_unencrypted=open\n".into()]).collect();
        let mut sops = project.sops();
        sops.args(["--age", &project.recipients.join(",")]).args((seed % 2 == 1).then_some("--mac-only-encrypted"));
        project.encrypt_with(&mut sops, "app.env", &plain);
        // Doubling the dollar sign keeps a reference as text in a plain file.
        project.write("printed.env", &output(project.sops().args(["--decrypt", "app.env"])).replace("${", "$${"));
        let [decrypted, printed] = ["app.env", "printed.env"].map(|name| {
            let builder = project.builder(&project.key_file("key2"));
            builder.env_file(project.path(name)).env_prefix("APP_").load().unwrap().get("").unwrap()
        });
        assert_eq!(decrypted.as_map().unwrap().len(), 13);
        assert_eq!(decrypted, printed, "seed {seed}:\n{plain}");
    }
}

#[test]
fn anchors_and_merges() {
    let project = Project::new();
    project.encrypt(
        "app.yaml",
        "base: &base {host: a, port: 1}\nlive:\n  <<: *base\n  port: 2\nmore:\n  <<: [*base, {x: .inf}]\n",
    );
    let config = project.builder(&project.key_file("key0")).paths([project.path("app.yaml")]).load().unwrap();
    assert_eq!(json!(config.get("live").unwrap()), json!({"host": "a", "port": 2}));
    assert_eq!((config.get_int("more.port").unwrap(), config.get_number("more.x").unwrap()), (1, f64::INFINITY));
}

#[test]
fn no_change_to_one_byte_gives_other_values() {
    let project = Project::new();
    project.encrypt("app.json", r#"{"a": ["x", true, 7], "b_unencrypted": 1}"#);
    let (original, path) = (project.text("app.json"), project.path("app.json"));
    let load = || project.builder(&project.key_file("key0")).paths([&path]).load().map(|it| json!(it.get("").unwrap()));
    let (expected, mut refused) = (load().unwrap(), 0);
    // Neither this nor SOPS protects the name of a key whose value is not encrypted.
    let name = original.find("b_unencrypted").unwrap();
    for at in (0..original.len()).step_by(3).filter(|at| !(name..name + "b_unencrypted".len()).contains(at)) {
        let mut changed = original.clone().into_bytes();
        changed[at] ^= 1;
        std::fs::write(&path, changed).unwrap();
        match load() {
            Ok(values) => assert_eq!(values, expected, "byte {at}"),
            Err(error) => {
                assert!(matches!(error.reason(), Reason::ParseError | Reason::SecretPermissionDenied), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > original.len() / 4, "{refused}");
}
