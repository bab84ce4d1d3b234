//! Gives a subscription's events to its callback, in order and one at a time, for a configuration and a store alike.

use dagstack_engine::live::SubscriptionId;
use dagstack_values::Value;

use crate::{Argument, Delivery, HostTask, Level, Progress, TaskRunner};

/// The events of one subscription.
pub(crate) trait Events: Send + Sized + 'static {
    /// Delivers the next event. When there is none, it ends or waits.
    fn deliver_next(self, runner: &dyn TaskRunner) -> Progress;

    /// Names the subscription in the log.
    fn subject(&self) -> String;

    /// `text` without the secrets that the callback may have seen in its last call.
    fn scrub(&self, text: &str) -> String;

    /// Hears how the callback fared with the last event.
    fn note_handled(&self, _has_failed: bool) {}

    /// Has the callback called, logs its failure, and goes on to the next event.
    fn deliver(self, id: SubscriptionId, delivery: Delivery) -> Progress {
        Progress::after_one(HostTask::Deliver(id, delivery), |outcome, runner| {
            let report = report_of(outcome, |text| self.scrub(text));
            self.note_handled(report.is_some());
            if let Some(report) = report {
                runner.log(Level::Error, format!("the callback for {} failed: {}", self.subject(), report.trim_end()));
            }
            self.deliver_next(runner)
        })
    }
}

fn report_of(outcome: Argument, scrub: impl Fn(&str) -> String) -> Option<String> {
    let Some(pieces) = outcome.value().and_then(Value::as_list) else {
        return outcome.failure().map(|text| scrub(&text));
    };
    let pieces = pieces.iter().filter_map(Value::as_str).enumerate();
    Some(pieces.map(|(at, text)| if at % 2 == 0 { scrub(text) } else { text.into() }).collect())
}
