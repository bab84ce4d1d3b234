//! The specification's fixtures.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{expect_count, read};
use crate::case::{Case, Expected, Step, Variables};
use crate::datum::Datum;
use crate::model::child_path;

const TOPIC: &str = "dagstack-spec";
const VAULT_ADDRESS: &str = "DAGSTACK_CONFORMANCE_VAULT_ADDR";

#[derive(Deserialize)]
struct Manifest {
    tests: Vec<Fixture>,
}

#[derive(Deserialize)]
struct Fixture {
    id: String,
    tags: Vec<String>,
    inputs: Vec<String>,
    env: Option<String>,
    expected: Option<String>,
    expected_error: Option<FixtureError>,
}

#[derive(Deserialize)]
struct FixtureError {
    reason: String,
    path: String,
}

/// `conformance/corpus/dagstack-spec.yaml` explains each field.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Departures {
    typed_leaves: Vec<String>,
    error_paths: BTreeMap<String, String>,
    calls: BTreeMap<String, Json>,
    corrected_witnesses: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Witnesses {
    cases: Vec<Witness>,
}

#[derive(Deserialize)]
struct Witness {
    name: String,
    input: Datum,
    expected_wire: String,
}

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let departures: Departures = serde_yaml::from_str(include_str!("../../corpus/dagstack-spec.yaml"))?;
    let manifest: Manifest = serde_yaml::from_str(&read(&folder.join("manifest.yaml"))?)?;
    expect_count("specification fixtures", manifest.tests.len(), 31)?;
    let mut cases = Vec::new();
    for fixture in &manifest.tests {
        let topic = if fixture.needs_vault() { "dagstack-spec (Vault)" } else { TOPIC };
        let lacks = (fixture.needs_vault() && vault().is_none()).then_some(VAULT_ADDRESS);
        let steps = fixture.steps(folder, &departures).context(fixture.id.clone())?;
        let folder = Some(folder.to_owned());
        cases.push(Case { folder, lacks, ..Case::new(topic, &fixture.id, steps) });
    }

    let witnesses = read(&folder.join("canonical_json/key_order_drift_witness.json"))?;
    for witness in serde_json::from_str::<Witnesses>(&witnesses)?.cases {
        let request = json!({"op": "canonical_json", "value": witness.input.encode()});
        let wire = departures.corrected_witnesses.get(&witness.name).unwrap_or(&witness.expected_wire);
        let step = Step::new(request, Expected::value(Datum::text(wire)));
        cases.push(Case::new("dagstack-spec (key order)", witness.name, vec![step]));
    }
    Ok(cases)
}

/// A Vault that holds the secrets of the set's `vault/seed.sh`.
fn vault() -> Option<Json> {
    let token = env::var("DAGSTACK_CONFORMANCE_VAULT_TOKEN").unwrap_or("conformance-root-token".into());
    Some(json!({"kind": "vault", "addr": env::var(VAULT_ADDRESS).ok()?, "auth": {"kind": "token", "token": token}}))
}

impl Fixture {
    fn needs_vault(&self) -> bool {
        self.tags.iter().any(|tag| tag == "phase2_secrets_vault")
    }

    fn steps(&self, folder: &Path, departures: &Departures) -> Result<Vec<Step>> {
        let env = self.env.as_ref().map(|file| read(&folder.join(file))).transpose()?;
        let env = variables(&env.unwrap_or_default());
        let mut load = json!({"op": "load", "paths": self.inputs, "env": env, "eager_secrets": true});
        if self.needs_vault() {
            load["secret_sources"] = vault().into_iter().collect();
        }
        let call = departures.calls.get(&self.id).cloned();
        if let Some(FixtureError { reason, path }) = &self.expected_error {
            let path = departures.error_paths.get(&self.id).unwrap_or(path);
            let error = Expected::error(reason, Some(path));
            return Ok(match call {
                Some(call) => vec![Step::new(load, Expected::LOADS), Step::new(call, error)],
                None => vec![Step::new(load, error)],
            });
        }

        let wire = read(&folder.join(self.expected.as_ref().context("nothing is expected")?))?;
        let tree: Datum = serde_json::from_str(&wire)?;
        let mut steps = vec![Step::new(load, Expected::LOADS)];
        match (call, &tree) {
            (Some(call), Datum::Map(sections)) if sections.len() == 1 => {
                steps.push(Step::new(call, Expected::value(sections[0].1.clone())));
            }
            (Some(_), _) => bail!("expected one section"),
            (None, _) if departures.typed_leaves.contains(&self.id) => {
                add_typed_reads(&tree, "", &mut steps);
                let as_text = tree.map_leaves(&|leaf| match leaf {
                    Datum::Text(_) => leaf,
                    typed => Datum::Text(typed.to_string()),
                });
                steps.push(Step::read("get", "", Expected::value(as_text)));
            }
            (None, _) => {
                let wire = Datum::text(wire.trim_end_matches('\n'));
                steps.push(Step::read("canonical_json", "", Expected::value(wire)));
            }
        }
        Ok(steps)
    }
}

fn add_typed_reads(value: &Datum, path: &str, steps: &mut Vec<Step>) {
    let getter = match value {
        Datum::Map(entries) => {
            for (key, child) in entries {
                add_typed_reads(child, &child_path(path, key), steps);
            }
            return;
        }
        Datum::Int(_) => "get_int",
        Datum::Bool(_) => "get_bool",
        _ => "get",
    };
    steps.push(Step::read(getter, path, Expected::value(value.clone())));
}

fn variables(env_file: &str) -> Variables {
    let pairs = env_file.lines().filter(|line| !line.starts_with('#'));
    pairs.filter_map(|line| line.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
}
