//! The YAML test suite, with substitution off.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{expect_count, read};
use crate::case::{Case, Expected, ExpectedError, Step};
use crate::datum::Datum;

#[derive(Deserialize)]
struct Sample {
    id: String,
    yaml: String,
    error: bool,
    documents: Option<Vec<Datum>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Departures {
    /// Valid maps that are refused, and what the error must mention.
    refused: BTreeMap<String, String>,
    /// Samples that load although the suite has no value for them.
    loaded: BTreeMap<String, Datum>,
}

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let mut departures: Departures = serde_yaml::from_str(include_str!("../../corpus/yaml-test-suite.yaml"))?;
    let mut cases = Vec::new();
    for line in read(&folder.join("cases.jsonl"))?.lines() {
        let sample: Sample = serde_json::from_str(line)?;
        let refusal = departures.refused.remove(&sample.id);
        let tree = departures.loaded.remove(&sample.id).or_else(|| sample.tree());
        let load = |expected| Step::load_verbatim("yaml", "sample.yaml", expected);
        let steps = match tree {
            Some(tree) if refusal.is_none() => {
                vec![load(Expected::LOADS), Step::read("get", "", Expected::value(tree))]
            }
            _ => vec![load(Expected::Error(ExpectedError {
                reason: "parse_error".to_owned(),
                mentions: refusal.into_iter().collect(),
                ..ExpectedError::default()
            }))],
        };
        let case = Case::new("yaml-test-suite", sample.id, steps);
        cases.push(case.with_file("sample.yaml", sample.yaml));
    }
    let unused: Vec<_> = departures.refused.keys().chain(departures.loaded.keys()).collect();
    ensure!(unused.is_empty(), "the YAML test suite has no {unused:?}");
    expect_count("YAML test suite cases", cases.len(), 402)?;
    Ok(cases)
}

impl Sample {
    /// The layer that the sample stands for: its only non-empty document, if that is a map.
    fn tree(&self) -> Option<Datum> {
        let documents = self.documents.as_ref().filter(|_| !self.error)?;
        let filled: Vec<_> = documents.iter().filter(|tree| !matches!(tree, Datum::Null)).collect();
        match filled[..] {
            [] => Some(Datum::Map(Vec::new())),
            [map @ Datum::Map(_)] => Some(map.clone().with_whole_floats_as_integers()),
            _ => None,
        }
    }
}
