use std::time::SystemTime;

use anstyle::Style;
use clap::Args;
use dagstack_config::{Reader, audit::Finding, inspect::Difference};
use dagstack_engine::live::{Loaded, Options};
use serde_json::json;

use super::diff;
use crate::{
    diagnostics,
    follow::{Follower, Remark},
    json,
    load::Shared,
    outcome::{Outcome, Verdict},
    screen::{ERROR, FAINT, GOOD, STRONG, Screen, WARNING, count},
};

#[derive(Args)]
pub struct Watch {}

enum Event {
    Watching(Vec<String>),
    Accepted(Vec<Difference>),
    Rejected(Vec<Finding>),
    /// The sources hold accepted content again, and it changed no value.
    Recovered,
    Warning(Finding),
}

impl Watch {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let options = Options { watch: Some(true), ..Options::default() };
        let Loaded { engine, reader, .. } = shared.load(shared.env.as_deref(), options)?;
        let validator = |_: &Reader| Ok(());
        let follower = Follower::start(engine, &validator)?;

        let mut shown = reader.inspect(shared.secrets());
        let mut was_healthy = true;
        let mut events = vec![Event::Watching(reader.source_ids())];
        loop {
            let is_healthy = follower.is_healthy();
            if is_healthy && !was_healthy && events.is_empty() {
                events.push(Event::Recovered);
            }
            was_healthy = is_healthy;
            events.extend(follower.take_remarks().into_iter().map(|remark| match remark {
                Remark::Rejected(findings) => Event::Rejected(findings),
                Remark::Warning(finding) => Event::Warning(finding),
            }));
            let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            for event in events.drain(..) {
                if shared.json {
                    out.json(&json::joined(json!({"time": time, "version": reader.version()}), event.json()));
                } else {
                    event.write(out.styled(FAINT, &time).text(" "), reader.version());
                }
            }
            out.flush()?;
            if out.is_closed() || !follower.advance() {
                return Ok(Verdict::Fine);
            }

            let current = reader.inspect(shared.secrets());
            events.extend(Some(shown.diff(&current)?).filter(|leaves| !leaves.is_empty()).map(Event::Accepted));
            shown = current;
        }
    }
}

impl Event {
    fn name(&self) -> (&'static str, Style) {
        match self {
            Event::Watching(_) => ("watching", STRONG),
            Event::Accepted(_) => ("accepted", GOOD),
            Event::Rejected(_) => ("rejected", ERROR),
            Event::Recovered => ("recovered", GOOD),
            Event::Warning(_) => ("warning", WARNING),
        }
    }

    fn json(&self) -> serde_json::Value {
        let details = match self {
            Event::Watching(sources) => json!({"source_ids": sources}),
            Event::Accepted(leaves) => json!({"differences": json::differences(leaves)}),
            Event::Rejected(findings) => json!({"findings": findings.iter().map(json::finding).collect::<Vec<_>>()}),
            Event::Recovered => json!({}),
            Event::Warning(finding) => json!({"findings": [json::finding(finding)]}),
        };
        json::joined(json!({"event": self.name().0}), details)
    }

    fn write(&self, out: &mut Screen, version: u64) {
        let (name, style) = self.name();
        let summary = match self {
            Event::Watching(sources) => sources.join(", "),
            Event::Accepted(leaves) => format!("version {version}, with {}", count(leaves.len(), "change")),
            Event::Rejected(_) => format!("version {version} stays in force"),
            Event::Recovered => format!("the sources match version {version} again"),
            Event::Warning(finding) => finding.to_string(),
        };
        out.styled(style, name).text(": ").text(&summary).end_line();
        match self {
            Event::Accepted(leaves) => diff::write(out, leaves, "  "),
            Event::Rejected(findings) => findings.iter().for_each(|finding| diagnostics::write(out, finding)),
            _ => {}
        }
    }
}
