//! A seeded property: if the CI job's `check` passes, the library loads every environment once its variables and
//! secrets are there, and the command line gives the same settings. A project with no mistake in it passes.

mod support;

use std::collections::BTreeMap;

use dagstack_config::{Config, FileSecretSource, Value, canonical_json, schema::Schema};
use fastrand::Rng;
use serde_json::json;
use support::{Folder, finish};

const PROJECTS: u64 = 460;
const ENVIRONMENTS: [&str; 2] = ["prod", "stage"];

/// A key, with ways to write it that work and ways that are likely mistakes.
struct Key {
    path: &'static str,
    right: &'static [&'static str],
    doubtful: &'static [&'static str],
}

/// References lead only to `db.host` and `db.port`, which every right project has.
#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key {
        path: "db.host",
        right: &["db", "${TEXT}", "db-${TEXT}", "${ABSENT:-db}", "${secret:env:TEXT}", "${secret:file:text}"],
        doubtful: &["5", "''", "[db]", "null", "${ref:url}", "${ref:db}", "${TEXT", "${TEXT:db}", "!!int ${TEXT:-x}x", "${ABSENT:-}"],
    },
    Key {
        path: "db.port",
        right: &["5432", "'5432'", "${INT}", "54${INT}", "${ABSENT:-5432}", "!!int ${INT}", "${secret:file:int}"],
        doubtful: &["0", "70000", "05432", "many", "1.5", "tcp://${INT}", "${INT}s", "${ABSENT:-many}", "${ref:db.prot}", "${ref:db.port}", "${ABSENT:-${INT}}",
                    "${secret:env:UNHELD:-many}", "${secret:env:UNHELD:-0}"],
    },
    Key {
        path: "db.password",
        right: &["${TEXT}", "${secret:env:TEXT}", "${secret:file:text:-devpw}"],
        doubtful: &["${secret:valut:kv/x:-devpw}", "${secret:fiel:text:-devpw}", "${secret:evn:TEXT}", "${secret:keyring:x:-devpw}",
                    "${secret:env:TEXT#f:-devpw}", "${secret:file:../text}", "${secret:file:text?v=1}", "${secret:file:text#f}",
                    "x${secret:env:TEXT}", "${secret:TEXT}", "${secrets:env:TEXT}"],
    },
    Key {
        path: "url",
        right: &["pg://${ref:db.host|url}:${ref:db.port}", "${ref:db.host}"],
        doubtful: &["${ref:db.hots}", "pg://${ref:db}", "${ref:url}", "${ref:db.host|uri}", "${ref:}", "${ref:db[0]}", "${ref:db.host.x}", "${ref:timeout}"],
    },
    Key {
        path: "timeout",
        right: &["30s", "1d", "${INT}s", "${DURATION}", "${ABSENT:-}"],
        doubtful: &["30", "soon", "${INT} seconds", "null", "${ABSENT:-30}", "1w"],
    },
    Key { path: "limit", right: &["10MiB", "512", "${INT}KB"], doubtful: &["10M", "-1", "${INT} octets", "1.5"] },
    Key { path: "level", right: &["info", "${LEVEL}", "${secret:env:UNHELD:-info}"], doubtful: &["x${LEVEL}", "${secret:env:UNHELD:-loud}"] },
    Key { path: "debug", right: &["true", "${BOOL}", "${ABSENT:-no}"], doubtful: &["maybe", "2", "${BOOL}!", "[]"] },
    Key {
        path: "hosts",
        right: &["[a, b]", "${LIST}", "${ABSENT:-a,b}", "[\"${TEXT}\", \"${ref:db.host}\"]", "${secret:env:LIST}"],
        doubtful: &["a", "[]", "[1]", "{a: b}", "[[a]]", "[\"${ref:db.nope}\"]", "${ABSENT:-[a}"],
    },
    Key {
        path: "replica",
        right: &["null", "{host: r, port: 1}", "${ref:db}", "${JSON}"],
        doubtful: &["{host: r}", "r", "{host: r, port: 1, hots: x}", "${ref:hosts}", "${ref:replica}", "{host: \"${ref:replica}\", port: 1}"],
    },
    Key {
        path: "flags.beta",
        right: &["{percentage: 10}", "{killed: \"${BOOL}\"}", "{killed: true}", "{percentage: \"${INT}\"}"],
        doubtful: &["{percentage: 110}", "{percent: 10}", "{kiled: \"${BOOL}\"}", "{allow: a}", "true", "{variants: {a: 1}}", "{rules: [{serve: maybe}]}",
                    "{rules: [{split: {on: 10, off: 10}}]}", "{rules: [{when: {$segment: none}, serve: true}]}", "{percentage: \"${INT}%\"}"],
    },
];

/// Whole lines that are likely mistakes.
const STRAY_LINES: &[&str] = &[
    "db.port: 1",
    "dbb: {host: x}",
    "url: a\nurl: b",
    "\tdebug: true",
    "<<: 5",
    "x: *none",
    "sops: {mac: x, version: 3}",
];

const RIGHT_ENV_FILES: &[&str] =
    &["", "INT=8", "APP_TIMEOUT=9s\nAPP_HOSTS=c,d", "export APP_DB__PORT=\"${ABSENT:-9}\""];
const DOUBTFUL_ENV_FILES: &[&str] =
    &["APP_DB__PORT=many", "APP_TIMEOUT=30", "APP_DB__PROT=1", "APP_REPLICA={", "ABSENT=soon", "TEXT='open", "TEXT: x"];

/// `TEXT` is a number too, as a check cannot know what one variable must be for every key that refers to it.
const VARIABLES: [(&str, &str); 7] = [
    ("LEVEL", "info"),
    ("TEXT", "7"),
    ("INT", "7"),
    ("BOOL", "true"),
    ("DURATION", "7s"),
    ("LIST", "a,b"),
    ("JSON", r#"{"host":"r","port":1}"#),
];

fn schema(rng: &mut Rng) -> serde_json::Value {
    let server = json!({
        "type": "object", "required": ["host", "port"], "additionalProperties": rng.bool(),
        "properties": {
            "host": {"type": "string", "minLength": 1},
            "port": {"type": "integer", "minimum": 1, "maximum": 65535},
            "password": {"type": "string", "writeOnly": true},
        },
    });
    json!({
        "type": "object", "required": ["db"], "additionalProperties": false, "$defs": {"server": server},
        "properties": {
            "db": {"$ref": "#/$defs/server"},
            "replica": {"anyOf": [{"$ref": "#/$defs/server"}, {"type": "null"}], "default": null},
            "url": {"type": "string"},
            "timeout": {"type": "string", "format": "duration", "default": "5s"},
            "limit": {"type": ["integer", "string"], "format": "byte-size"},
            "level": {"enum": ["info", "debug"]},
            "debug": {"type": "boolean", "default": false},
            "hosts": {"type": "array", "items": {"type": "string"}, "minItems": 1},
        },
    })
}

/// A key's path, the empty one for a stray line, or `.env`, and what to write there. `None` leaves the key out.
type Doubt = (&'static str, Option<&'static str>);

/// A project gets one at most, since a second could hide that the check has missed the first.
fn doubts() -> Vec<Doubt> {
    let values = KEYS.iter().flat_map(|key| key.doubtful.iter().map(|value| (key.path, Some(*value))));
    let strays = STRAY_LINES.iter().map(|line| ("", Some(*line)));
    let env_files = DOUBTFUL_ENV_FILES.iter().map(|text| (".env", Some(*text)));
    values.chain(strays).chain(env_files).chain([("db.host", None), ("db.port", None)]).collect()
}

fn layer(rng: &mut Rng, is_base: bool, has_prefix: bool, doubt: Option<Doubt>) -> String {
    let doubt_at = |path: &str| doubt.filter(|(at, _)| *at == path).map(|(_, text)| text);
    let mut sections: BTreeMap<&str, String> = BTreeMap::new();
    for key in KEYS {
        // With a prefix, variables can give these.
        let is_needed = is_base && !has_prefix && ["db.host", "db.port"].contains(&key.path);
        // One whole section in place of another is worth a warning, so only the base has this one.
        let is_written = is_needed || (rng.bool() && (is_base || key.path != "replica"));
        let right = is_written.then(|| key.right[rng.usize(..key.right.len())]);
        let Some(value) = doubt_at(key.path).unwrap_or(right) else { continue };
        match key.path.split_once('.') {
            Some((section, name)) => *sections.entry(section).or_default() += &format!("\n  {name}: {value}"),
            None => *sections.entry(key.path).or_default() += &format!(" {value}"),
        }
    }
    let stray = doubt_at("").flatten().unwrap_or_default();
    sections.iter().map(|(key, text)| format!("{key}:{text}\n")).collect::<String>() + stray
}

/// Loads as an application does. A variable of the prefix is given only if the check has asked for it.
fn assert_starts(folder: &Folder, environment: &str, options: &str) -> Result<(), String> {
    let asked = folder.run(&format!("check --env {environment} {options}")).out;
    let mut variables: BTreeMap<&str, &str> = VARIABLES.into();
    variables.extend(
        ["APP_DB__HOST", "APP_DB__PORT"].into_iter().filter(|name| asked.contains(name)).map(|name| (name, "7")),
    );
    let builder = Config::builder()
        .layered(folder.path().join("app-config.yaml"))
        .json_schema(&Schema::from_file(folder.path().join("schema.json")).unwrap())
        .secret_source(FileSecretSource::new(folder.path().join("secrets")))
        .env_file(folder.path().join(".env"))
        .dagstack_env(environment)
        .env(variables.clone());
    let builder = if options.contains("APP_") { builder.env_prefix("APP_") } else { builder };
    let config = builder.load().map_err(|error| error.to_string())?;
    if config.has("flags") {
        config.flags("flags").map_err(|error| error.to_string())?;
    }
    let mut tree = serde_json::to_value(&*config.settings::<Value>().unwrap()).unwrap();
    if let Ok(flags) = config.get("flags") {
        tree["flags"] = serde_json::to_value(flags).unwrap();
    }
    let tree = Value::from(tree);
    let expected = canonical_json(&tree).unwrap() + "\n";
    if expected.contains("devpw") {
        return Err("a secret has taken its default".into());
    }
    let mut dump = folder.command(&format!("dump --json --reveal --secrets-dir secrets --env {environment} {options}"));
    let dumped = finish(dump.envs(variables));
    if dumped.out == expected {
        Ok(())
    } else {
        Err(format!("the library has {expected}, and the command line {dumped:?}"))
    }
}

#[test]
fn what_passes_the_check_starts() {
    let (mut passed, mut failed, mut faults) = (0, 0, Vec::new());
    let doubts = doubts();
    for seed in 0..PROJECTS {
        let mut rng = Rng::with_seed(seed);
        let schema = schema(&mut rng).to_string();
        let doubt = doubts.get(seed as usize % (doubts.len() + doubts.len() / 4)).copied();
        let (has_prefix, doubted_layer) = (rng.bool(), rng.usize(..3));
        let layers = [0, 1, 2].map(|at| layer(&mut rng, at == 0, has_prefix, doubt.filter(|_| at == doubted_layer)));
        let env_file = match doubt {
            Some((".env", Some(text))) => text,
            _ => RIGHT_ENV_FILES[rng.usize(..RIGHT_ENV_FILES.len())],
        };
        let folder = Folder::with(&[
            ("dagstack.toml", "env_file = '.env'"),
            (".env", env_file),
            ("schema.json", &schema),
            ("app-config.yaml", &layers[0]),
            ("app-config.prod.yaml", &layers[1]),
            ("app-config.stage.yaml", &layers[2]),
            ("secrets/text", "7"),
            ("secrets/int", "7"),
        ]);
        let options = if has_prefix { "--schema schema.json --env-prefix APP_" } else { "--schema schema.json" };
        let check = folder.run(&format!("check --all-envs --strict --allow-unset {options}"));
        let outcome = match check.status {
            0 => ENVIRONMENTS.iter().try_for_each(|environment| assert_starts(&folder, environment, options)),
            1 if doubt.is_some() => Ok(()),
            _ => Err(format!("a false alarm: {}{}", check.out, check.err)),
        };
        *if check.status == 0 { &mut passed } else { &mut failed } += 1;
        faults.extend(
            outcome.err().map(|why| format!("seed {seed}, {doubt:?}, {options}: {why}\n{}", layers.join("\n---\n"))),
        );
    }
    assert!(faults.is_empty(), "{} faults, such as:\n{}", faults.len(), faults[..faults.len().min(8)].join("\n\n"));
    assert!(passed > PROJECTS / 5 && failed > PROJECTS / 2, "{passed} passed and {failed} failed");
}
