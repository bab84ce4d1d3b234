//! What a configuration runs of the entries in its layer. The engine's transaction decides that.

use std::sync::{Arc, Mutex};

use dagstack_engine::{
    source::{Part, Verdict, Verdicts},
    sync::lock,
};
use dagstack_values::{Error, Value, mask::Scrubber};

use super::board::Follower;
use crate::fleet::report::{EntryReport, Fault};

/// How many failing paths a reason names.
const NAMED_PATHS: usize = 3;

pub(super) struct Layer {
    verdicts: Box<dyn Verdicts>,
    /// Each entry's part that is in force, with its report.
    entries: Mutex<Vec<(Arc<Part>, EntryReport)>>,
}

impl Layer {
    pub fn new(verdicts: Box<dyn Verdicts>) -> Layer {
        let entries = verdicts.now().into_iter().map(|verdict| (verdict.in_force, EntryReport::default())).collect();
        let layer = Layer { verdicts, entries: Mutex::new(entries) };
        layer.refresh();
        layer
    }

    /// Says whether anything has changed.
    pub fn refresh(&self) -> bool {
        // The verdicts are taken under the lock, so that an older one never replaces a newer.
        let (mut entries, mut has_changed) = (lock(&self.entries), false);
        for ((part, report), Verdict { in_force, held, error }) in entries.iter_mut().zip(self.verdicts.now()) {
            let rejected = held.and_then(|held| match error {
                Some(error) if is_stored(&held) => Fault::new(held.revision, &reason(&held, &error)),
                _ => report.rejected.clone(),
            });
            let is_same_value = || Arc::ptr_eq(part, &in_force) || value_of(part) == value_of(&in_force);
            let unhealthy = report.unhealthy.clone().filter(|_| is_same_value());
            let next = EntryReport { revision: in_force.revision, rejected, unhealthy, needs_restart: false };
            has_changed |= next != *report;
            (*part, *report) = (in_force, next);
        }
        has_changed
    }
}

impl Follower for Layer {
    fn entries(&self) -> Vec<(String, EntryReport)> {
        lock(&self.entries).iter().map(|(part, report)| (part.key.to_string(), report.clone())).collect()
    }

    fn set_unhealthy(&self, reason: Option<&str>) {
        // A callback can hear of a change before this has.
        self.refresh();
        for (_, report) in lock(&self.entries).iter_mut() {
            report.unhealthy = reason.and_then(|reason| Fault::new(report.revision, reason));
        }
    }

    fn scrubber(&self) -> Scrubber {
        let verdicts = self.verdicts.now();
        let parts = verdicts.iter().flat_map(|verdict| verdict.held.iter().chain([&verdict.in_force]));
        parts.filter_map(|part| value_of(part)).map(Scrubber::for_secret).fold(self.verdicts.scrubber(), Scrubber::and)
    }
}

fn value_of(part: &Part) -> Option<&Value> {
    Some(&part.value.as_ref().ok()?.as_ref()?.value)
}

/// An edit by hand that the store has refused is no revision, and no fault of this reader's.
fn is_stored(part: &Part) -> bool {
    part.value.is_ok() || part.made_at.is_some()
}

/// A validator's own words are left out, since they often quote the value and may do so in any form.
fn reason(part: &Part, error: &Error) -> String {
    if let Err(why) = &part.value {
        return why.clone();
    }
    let mut paths = Vec::from_iter(error.problems().iter().map(|problem| problem.path.as_str()));
    paths.insert(0, error.path());
    paths.retain(|path| !path.is_empty());
    paths.dedup();
    match paths.split_at(paths.len().min(NAMED_PATHS)) {
        ([], _) => error.reason().to_string(),
        (named, []) => format!("{} at {}", error.reason(), named.join(", ")),
        (named, rest) => format!("{} at {} and {} more", error.reason(), named.join(", "), rest.len()),
    }
}
