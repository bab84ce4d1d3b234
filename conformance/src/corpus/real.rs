//! Files from real applications: chosen values, then whole trees against serde_yaml's reading.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::read;
use crate::case::{Case, Expected, Step, Variables};
use crate::datum::Datum;
use crate::fixture::Fixture;
use crate::{case_file, model};

const LOADABLE: [&str; 10] = [
    "backstage/app-config.yaml",
    "backstage/app-config.production.yaml",
    "compose.yml",
    "flagd-flags.json",
    "helm-pulsar-values.yaml",
    "milvus.yaml",
    "otel-collector.yml",
    "otel-sdk.yaml",
    "prometheus-kubernetes.yml",
    "rails-database.yml",
];
const OTHER_DIALECT: &str = "skywalking-application.yml";

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let mut cases = case_file::parse("real", include_str!("../../corpus/real.yaml"))?;
    for file in LOADABLE.into_iter().chain([OTHER_DIALECT]) {
        cases.push(whole_tree(folder, file).context(file)?);
    }
    for case in &mut cases {
        if case.files.is_empty() {
            case.folder = Some(folder.to_owned());
        } else {
            // A case with files of its own works on copies.
            for file in LOADABLE {
                case.files.insert(file.to_owned(), Fixture::Text(read(&folder.join(file))?));
            }
        }
    }
    Ok(cases)
}

fn whole_tree(folder: &Path, file: &str) -> Result<Case> {
    let text = read(&folder.join(file))?;
    let mut yaml: serde_yaml::Value = serde_yaml::from_str(&text)?;
    yaml.apply_merge()?;
    let verbatim = Datum::from_yaml(&yaml)?.with_whole_floats_as_integers();
    let format = if file.ends_with(".json") { "json" } else { "yaml" };
    let mut steps = vec![
        Step::load_verbatim(format, file, Expected::LOADS),
        Step::read("get", "", Expected::value(verbatim.clone())),
    ];
    if file != OTHER_DIALECT {
        let env = required_variables(&text);
        let substituted = verbatim.map_leaves(&|leaf| match &leaf {
            Datum::Text(text) => model::substitute(text, &env).map_or(leaf, Datum::Text),
            _ => leaf,
        });
        steps.push(Step::new(json!({"op": "load", "paths": [file], "env": env}), Expected::LOADS));
        steps.push(Step::read("get", "", Expected::value(substituted)));
    }
    Ok(Case::new("real", format!("the whole of {file}"), steps))
}

/// Gives each variable without a default a value that would break if pasted into the text.
fn required_variables(text: &str) -> Variables {
    let required = text.split('$').filter_map(model::reference).filter(|found| found.1.is_none());
    required.map(|(name, ..)| (name.to_owned(), format!("0123 #{name}: \"x"))).collect()
}
