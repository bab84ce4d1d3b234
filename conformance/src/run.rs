//! Takes each case through each driver.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use crate::case::{Case, Step};
use crate::driver::{Driver, Language};
use crate::judge;
use crate::reply::Reply;
use crate::report::{Outcome, Report};

const MAX_PROCESSOR_TIME: Duration = Duration::from_secs(1);
const MAX_MEGABYTES: u64 = 512;
/// Elsewhere there is no `/proc`, and the report says that usage went unchecked.
pub const MEASURES_USAGE: bool = cfg!(target_os = "linux");

pub fn run(cases: &[Case], drivers: &mut [Driver]) -> Result<Report> {
    let languages = drivers.iter().map(|driver| driver.language).collect();
    let outcomes = cases.iter().map(|case| run_case(case, drivers).with_context(|| case.title()));
    Ok(Report { languages, outcomes: outcomes.collect::<Result<_>>()? })
}

fn run_case(case: &Case, drivers: &mut [Driver]) -> Result<Outcome> {
    let scratch = tempfile::Builder::new().prefix("conformance").tempdir()?;
    for (name, fixture) in &case.files {
        fixture.write(&scratch.path().join(name))?;
    }
    let folder = case.folder.as_deref().unwrap_or(scratch.path()).canonicalize()?;

    let mut failures: BTreeMap<Language, Vec<String>> = BTreeMap::new();
    let mut fail = |language, step: &Step, error: anyhow::Error| {
        let request = step.request.to_string();
        failures.entry(language).or_default().push(format!("{request:.200}: {error:#}"));
    };
    // For each step, the right answers of the languages that have run so far.
    let mut answers: Vec<Vec<(Language, Reply)>> = case.steps.iter().map(|_| Vec::new()).collect();
    for driver in drivers {
        let language = driver.language;
        if case.bounded {
            // Peak memory counts from the start of the process.
            driver.stop();
        }
        for (step, answers) in case.steps.iter().zip(&mut answers) {
            let reply = match ask(driver, step, &folder, case.bounded) {
                Ok(reply) => reply,
                Err(error) => {
                    fail(language, step, error);
                    break;
                }
            };
            let verdict = judge::check_hidden(step, &reply, &case.hidden)
                .and_then(|()| judge::check_answer(step, language, &reply))
                .and_then(|()| compare(step, (language, reply), answers));
            if let Err(error) = verdict {
                fail(language, step, error);
                if step.op() == "load" {
                    break;
                }
            }
        }
        if clear_variables(driver, case).is_err() {
            driver.stop();
        }
    }
    let (topic, name) = (case.topic.clone(), case.name.clone());
    Ok(Outcome { topic, name, unsupported: case.unsupported, failures })
}

fn compare(step: &Step, answer: (Language, Reply), earlier: &mut Vec<(Language, Reply)>) -> Result<()> {
    if step.exceptions.contains_key(&answer.0) {
        return Ok(());
    }
    for (language, reply) in earlier.iter() {
        judge::check_agreement(step, (*language, reply), (answer.0, &answer.1))
            .with_context(|| format!("disagrees with {}", language.name()))?;
    }
    earlier.push(answer);
    Ok(())
}

fn ask(driver: &mut Driver, step: &Step, folder: &Path, bounded: bool) -> Result<Reply> {
    let measured = bounded && MEASURES_USAGE && step.op() == "load";
    let before = measured.then(|| driver.usage()).transpose()?;
    let line = driver.ask(&with_absolute_paths(step, folder))?;
    if let Some(before) = before {
        let after = driver.usage()?;
        let time = after.processor_time - before.processor_time;
        ensure!(time <= MAX_PROCESSOR_TIME, "took {time:?} of processor time");
        ensure!(after.peak_megabytes <= MAX_MEGABYTES, "took {} MB", after.peak_megabytes);
    }
    // Cases name files as they wrote them, without the folder.
    Reply::parse(&line.replace(&format!("{}/", folder.display()), ""), step)
}

fn with_absolute_paths(step: &Step, folder: &Path) -> Json {
    let mut request = step.request.clone();
    let locate = |path: &mut Json| *path = json!(folder.join(path.as_str().unwrap_or_default()));
    if step.op() == "load" {
        for (field, value) in request.as_object_mut().into_iter().flatten() {
            match (field.as_str(), value) {
                ("path", path) => locate(path),
                ("paths", Json::Array(paths)) => paths.iter_mut().for_each(locate),
                ("sources", Json::Array(sources)) => {
                    sources.iter_mut().filter_map(|source| source.get_mut("path")).for_each(locate);
                }
                _ => {}
            }
        }
    }
    request
}

fn clear_variables(driver: &mut Driver, case: &Case) -> Result<()> {
    let set = case.steps.iter().filter_map(|step| step.request.get("vars")?.as_object());
    let removals: BTreeMap<_, _> = set.flatten().map(|(name, _)| (name, Json::Null)).collect();
    if !removals.is_empty() {
        driver.ask(&json!({"op": "set_env", "vars": removals}))?;
    }
    Ok(())
}
