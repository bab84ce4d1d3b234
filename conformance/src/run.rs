//! Takes each case through each driver.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::attempt::Attempt;
use crate::case::{Case, Step};
use crate::driver::{Driver, Language};
use crate::judge;
use crate::reply::Reply;
use crate::report::{Outcome, Report};

pub fn run(cases: &[Case], drivers: &mut [Driver]) -> Result<Report> {
    let languages = drivers.iter().map(|driver| driver.language).collect();
    let not_run = cases.iter().filter_map(|case| Some((case.title(), case.lacks?))).collect();
    let runnable = cases.iter().filter(|case| case.lacks.is_none());
    let outcomes = runnable.map(|case| run_case(case, drivers).with_context(|| case.title()));
    Ok(Report { languages, outcomes: outcomes.collect::<Result<_>>()?, not_run })
}

fn run_case(case: &Case, drivers: &mut [Driver]) -> Result<Outcome> {
    let mut failures: BTreeMap<Language, Vec<String>> = BTreeMap::new();
    let mut fail = |language, step: &Step, error: anyhow::Error| {
        let request = step.request.to_string();
        failures.entry(language).or_default().push(format!("{request:.200}: {error:#}"));
    };
    // For each step, the right answers of the languages that have run so far.
    let mut answers: Vec<Vec<(Language, Reply)>> = case.steps.iter().map(|_| Vec::new()).collect();
    for driver in drivers {
        let language = driver.language;
        let mut attempt = Attempt::begin(case, driver)?;
        for (step, answers) in case.steps.iter().zip(&mut answers) {
            let reply = match attempt.take(step) {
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
                if step.op() == "load" || case.is_scenario() {
                    break;
                }
            }
        }
        attempt.end();
    }
    let (topic, name) = (case.topic.clone(), case.name.clone());
    Ok(Outcome { topic, name, failures })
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
