//! Reads cases from their YAML form. An unknown field is an error, so a typo cannot disarm a check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use serde_yaml::{Mapping, Value as Yaml};

use crate::action::Action;
use crate::call;
use crate::case::{Case, Expected, ExpectedError, Step, Variables};
use crate::datum::Datum;
use crate::driver::Language;
use crate::fixture::Fixture;
use crate::server::Routes;

const BASE_FILE: &str = "app-config.yaml";
/// How long a stray event or warning is given to show up, at the end of a scenario.
const STRAY_MILLISECONDS: u64 = 40;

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
    chdir: Option<String>,
    #[serde(default)]
    before: Vec<Mapping>,
    #[serde(default)]
    load: Mapping,
    load_error: Option<ExpectedError>,
    #[serde(default)]
    warnings: Vec<Vec<String>>,
    #[serde(default)]
    expect: Vec<Mapping>,
    #[serde(default)]
    hidden: Vec<String>,
    #[serde(default)]
    bounded: bool,
    server: Option<Routes>,
    #[serde(default)]
    load_varies: bool,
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
        let apart = Language::ALL.into_iter().filter(|_| self.load_varies);
        let exceptions = apart.map(|language| (language, loaded.clone())).collect();
        ensure!(self.before.is_empty() || self.env.is_none(), "a case with `before` takes `process_env`");
        let mut script = self.before.into_iter().map(call::step).collect::<Result<Vec<_>>>()?;
        script.push(Step { exceptions, ..Step::new(load_request(self.load)?, loaded) });
        for call in self.expect {
            script.push(call::step(call)?);
        }
        let closing = nothing_else(&script);
        ensure!(closing.is_empty() || self.env.is_none(), "a scenario takes `process_env`");
        script.extend(closing);
        if !self.hidden.is_empty() && script.len() > 1 {
            script.push(Step::new(json!({"op": "printed"}), Expected::Contains(Vec::new())));
        }

        let mut steps = vec![Step::set_env(&self.process_env)];
        let enter = |path| Step::new(json!({"op": "chdir", "path": path}), Expected::value(Datum::Null));
        steps.extend(self.chdir.map(enter));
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
        Ok(Case { files, hidden, bounded, server: self.server, ..Case::new(topic, self.name, steps) })
    }
}

/// The last steps of a scenario: every event and warning must have been expected.
fn nothing_else(script: &[Step]) -> Vec<Step> {
    let no_events = |step: &Step| {
        let (name, store) = (&step.request["name"], &step.request["store"]);
        let request = match (step.op(), &step.expected) {
            ("on_change" | "on_section_change", _) => json!({"op": "events", "name": name}),
            ("store_subscribe", Expected::Value(..)) => json!({"op": "store_events", "store": store, "name": name}),
            _ => return None,
        };
        Some(Step::new(request, Expected::value(Datum::List(Vec::new()))))
    };
    let mut steps: Vec<Step> = script.iter().filter_map(no_events).collect();
    if !steps.is_empty() || script.iter().any(|step| step.action.is_some() || step.collects()) {
        steps.insert(0, Step::act(Action::Pause { pause_ms: STRAY_MILLISECONDS }));
        steps.push(Step::new(json!({"op": "warnings"}), Expected::Warnings(Vec::new())));
    }
    steps
}

fn load_request(mut load: Mapping) -> Result<Json> {
    let sources = load.get_mut("sources").and_then(Yaml::as_sequence_mut);
    for tree in sources.into_iter().flatten().filter_map(|source| source.get_mut("tree")) {
        *tree = serde_yaml::to_value(Datum::from_yaml(tree)?.encode())?;
    }
    let has_no_file = load.remove("no_file").is_some_and(|no_file| no_file == true);
    if !has_no_file && !["path", "paths", "sources"].iter().any(|field| load.contains_key(field)) {
        load.insert("path".into(), BASE_FILE.into());
    }
    let mut request = serde_json::to_value(load)?;
    request["op"] = json!("load");
    Ok(request)
}
