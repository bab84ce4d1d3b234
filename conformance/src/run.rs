//! Takes each case through each driver.

use std::collections::BTreeMap;
use std::thread;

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

/// The drivers take a case side by side, since most of its time is spent waiting.
fn run_case(case: &Case, drivers: &mut [Driver]) -> Result<Outcome> {
    let verdicts = thread::scope(|scope| {
        let start = |driver| scope.spawn(move || take_steps(case, driver));
        let threads: Vec<_> = drivers.iter_mut().map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("a step does not panic")).collect::<Result<Vec<_>>>()
    })?;
    let mut failures: BTreeMap<Language, Vec<String>> = BTreeMap::new();
    // For each step, the right answers of the languages so far.
    let mut answers: Vec<Vec<(Language, Reply)>> = case.steps.iter().map(|_| Vec::new()).collect();
    for (language, verdicts) in drivers.iter().map(|driver| driver.language).zip(verdicts) {
        for ((step, answers), verdict) in case.steps.iter().zip(&mut answers).zip(verdicts) {
            if let Err(error) = verdict.and_then(|reply| compare(step, (language, reply), answers)) {
                let request = step.request.to_string();
                failures.entry(language).or_default().push(format!("{request:.200}: {error:#}"));
            }
        }
    }
    let (topic, name) = (case.topic.clone(), case.name.clone());
    Ok(Outcome { topic, name, failures })
}

/// The right answer or the fault of each step, as far as the case can go on.
fn take_steps(case: &Case, driver: &mut Driver) -> Result<Vec<Result<Reply>>> {
    let (language, mut verdicts) = (driver.language, Vec::new());
    let mut attempt = Attempt::begin(case, driver)?;
    for step in &case.steps {
        let reply = attempt.take(step);
        let ends_case = reply.is_err() || step.op() == "load" || case.is_scenario();
        verdicts.push(reply.and_then(|reply| {
            judge::check_hidden(step, &reply, &case.hidden)?;
            judge::check_answer(step, language, &reply).map(|()| reply)
        }));
        if ends_case && verdicts.last().is_some_and(Result::is_err) {
            break;
        }
    }
    attempt.end();
    Ok(verdicts)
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
