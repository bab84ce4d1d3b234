//! Reads cases from their YAML form. An unknown field is an error, so a typo cannot disarm a check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};
use serde_yaml::{Mapping, Value as Yaml};

use crate::case::{Case, Expected, ExpectedError, Step, Variables};
use crate::datum::{Datum, Keys};
use crate::driver::Language;
use crate::fixture::Fixture;

const BASE_FILE: &str = "app-config.yaml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    name: String,
    yaml: Option<Fixture>,
    #[serde(default)]
    files: BTreeMap<String, Fixture>,
    env: Option<Variables>,
    #[serde(default)]
    process_env: Variables,
    load: Option<Mapping>,
    load_error: Option<ExpectedError>,
    #[serde(default)]
    warnings: Vec<Vec<String>>,
    #[serde(default)]
    expect: Vec<Mapping>,
    #[serde(default)]
    hidden: Vec<String>,
    #[serde(default)]
    bounded: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAnswer {
    #[serde(default, deserialize_with = "even_if_null")]
    is: Option<Datum>,
    in_order: Option<Datum>,
    like: Option<Datum>,
    contains: Option<Vec<String>>,
    error: Option<Yaml>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Datum>, D::Error> {
    Datum::deserialize(deserializer).map(Some)
}

/// Reads every file in `folder`; a file's stem is its cases' topic.
pub fn read_folder(folder: &Path) -> Result<Vec<Case>> {
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()?;
    let mut cases = Vec::new();
    for path in paths {
        let topic = path.file_stem().unwrap_or_default().to_string_lossy();
        let text = fs::read_to_string(&path)?;
        cases.extend(parse(&topic, &text).with_context(|| path.display().to_string())?);
    }
    Ok(cases)
}

pub fn parse(topic: &str, text: &str) -> Result<Vec<Case>> {
    let written: Vec<WrittenCase> = serde_yaml::from_str(text)?;
    let mut names = BTreeSet::new();
    let build = |case: WrittenCase| {
        let name = case.name.clone();
        ensure!(names.insert(name.clone()), "two cases are named {name:?}");
        case.build(topic).context(name)
    };
    written.into_iter().map(build).collect()
}

impl WrittenCase {
    fn build(mut self, topic: &str) -> Result<Case> {
        ensure!(self.load_error.is_some() == self.expect.is_empty(), "a case has either `expect` or `load_error`");
        let loaded = match self.load_error {
            Some(error) => Expected::Error(error),
            None => Expected::Warnings(self.warnings),
        };
        let mut script = vec![Step::new(load_request(self.load)?, loaded)];
        for call in self.expect {
            script.push(step(call)?);
        }
        if !self.hidden.is_empty() && script.len() > 1 {
            script.push(Step::new(json!({"op": "printed"}), Expected::Contains(Vec::new())));
        }

        let mut steps = vec![Step::set_env(&self.process_env)];
        if let Some(env) = &self.env {
            // The option goes first, while the process environment cannot stand in for it.
            let mut with_option = script.clone();
            ensure!(with_option[0].request.get("sources").is_none(), "sources take `process_env`");
            with_option[0].request["env"] = json!(env);
            steps.extend(with_option);
            steps.push(Step::set_env(env));
        }
        steps.extend(script);

        self.files.extend(self.yaml.map(|fixture| (BASE_FILE.to_owned(), fixture)));
        let (files, hidden, bounded) = (self.files, self.hidden, self.bounded);
        Ok(Case { files, hidden, bounded, ..Case::new(topic, self.name, steps) })
    }
}

fn load_request(load: Option<Mapping>) -> Result<Json> {
    let Some(mut load) = load else {
        return Ok(json!({"op": "load", "path": BASE_FILE}));
    };
    let sources = load.get_mut("sources").and_then(Yaml::as_sequence_mut);
    for tree in sources.into_iter().flatten().filter_map(|source| source.get_mut("tree")) {
        *tree = serde_yaml::to_value(Datum::from_yaml(tree)?.encode())?;
    }
    let mut request = serde_json::to_value(load)?;
    request["op"] = json!("load");
    Ok(request)
}

/// The first entry is the call and its path; arguments and the answer follow.
fn step(mut call: Mapping) -> Result<Step> {
    let op = call.keys().next().context("an empty call")?.clone();
    let mut request = json!({"op": op});
    if let Some(path) = call.remove(&op).filter(|path| !path.is_null()) {
        request["path"] = json!(path.as_str().context("a path is a string")?);
    }
    for name in ["schema", "scope"] {
        if let Some(argument) = call.remove(name) {
            request[name] = serde_json::to_value(argument)?;
        }
    }
    for name in ["default", "value"] {
        if let Some(argument) = call.remove(name) {
            request[name] = Datum::from_yaml(&argument)?.encode();
        }
    }
    let asked = request["path"].as_str();
    let mut exceptions = BTreeMap::new();
    for language in Language::ALL {
        if let Some(answer) = call.remove(language.name()) {
            exceptions.insert(language, expected(answer, asked)?);
        }
    }
    let expected = expected(Yaml::Mapping(call), asked)?;
    Ok(Step { request, expected, exceptions })
}

fn expected(answer: Yaml, asked: Option<&str>) -> Result<Expected> {
    let WrittenAnswer { is, in_order, like, contains, error } = serde_yaml::from_value(answer)?;
    Ok(match (is, in_order, like, contains, error) {
        (Some(value), None, None, None, None) => Expected::Value(value, Keys::AnyOrder),
        (None, Some(value), None, None, None) => Expected::Value(value, Keys::SameOrder),
        (None, None, Some(value), None, None) => Expected::Value(value, Keys::Subset),
        (None, None, None, Some(texts), None) => Expected::Contains(texts),
        (None, None, None, None, Some(Yaml::String(reason))) => Expected::error(&reason, asked),
        (None, None, None, None, Some(error)) => {
            let mut error: ExpectedError = serde_yaml::from_value(error)?;
            error.path = error.path.or(asked.map(String::from));
            Expected::Error(error)
        }
        _ => bail!("a call has exactly one of `is`, `in_order`, `like`, `contains` and `error`"),
    })
}
