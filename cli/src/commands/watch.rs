use std::{cell::RefCell, time::SystemTime};

use anstyle::Style;
use clap::Args;
use dagstack_config::{Environment, Error, ProcessEnvironment, Reader, Result, audit::Finding, inspect::Difference};
use dagstack_engine::live::{Host, Loaded, Notice, Options, SourceIndex, SubscriptionId};
use serde_json::json;

use super::diff;
use crate::{
    diagnostics, json,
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

/// Drives the engine on the main thread, which sees every version, in order.
#[derive(Default)]
struct Driver {
    warnings: RefCell<Vec<String>>,
}

impl Host for Driver {
    fn environment(&self, _: SourceIndex) -> &dyn Environment {
        &ProcessEnvironment
    }

    fn validate(&self, _: SubscriptionId, _: &Reader) -> Result<()> {
        Ok(())
    }

    fn notify(&self, notice: Notice) {
        if let Notice::Warning(warning) = notice {
            self.warnings.borrow_mut().push(warning);
        }
    }
}

impl Watch {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let options = Options { watch: Some(true), ..Options::default() };
        let Loaded { engine, reader, .. } = shared.load(shared.env.as_deref(), options)?;
        let driver = Driver::default();
        engine.start(&driver);

        let mut shown = reader.inspect(shared.secrets());
        let mut was_healthy = true;
        let mut events = vec![Event::Watching(reader.source_ids())];
        loop {
            let errors: Vec<Error> = engine.status().into_iter().filter_map(|status| status.last_error).collect();
            if errors.is_empty() && !was_healthy && events.is_empty() {
                events.push(Event::Recovered);
            }
            was_healthy = errors.is_empty();
            // A rejection is logged once, as text. The status has the same error with its places.
            events.extend(driver.warnings.take().iter().map(|warning| {
                match errors.iter().find(|error| warning.ends_with(error.details())) {
                    Some(error) => Event::Rejected(Finding::of_error(error)),
                    None => Event::Warning(Finding::of_load_warning(warning)),
                }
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
            if out.is_closed() || !engine.wait() {
                return Ok(Verdict::Fine);
            }

            engine.apply_watched(&driver);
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
