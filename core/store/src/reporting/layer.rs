//! What a configuration runs of the entries in its layer. The engine's transaction decides that.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use dagstack_engine::{
    source::{Objection, Part, Verdict, Verdicts},
    sync::lock,
};
use dagstack_values::{Error, Value, mask::Scrubber};

use super::{board::Follower, subscription::CALLBACK_FAILED};
use crate::fleet::report::{EntryReport, Fault};

/// How many failing paths a reason names.
const NAMED_PATHS: usize = 3;

pub(super) struct Layer {
    verdicts: Box<dyn Verdicts>,
    entries: Mutex<Vec<Entry>>,
    has_new_value: AtomicBool,
}

struct Entry {
    in_force: Arc<Part>,
    /// The value before that one. A complaint may well quote both.
    previous: Option<Arc<Part>>,
    /// Why the transaction refused a newer part.
    refusal: Option<Fault>,
    /// Why the program could not use the value in force.
    objection: Option<String>,
    unhealthy: Option<Fault>,
}

impl Entry {
    fn report(&self) -> EntryReport {
        let revision = self.in_force.revision;
        let rejected = self.refusal.clone().or_else(|| Fault::new(revision, self.objection.as_ref()?));
        EntryReport { revision, rejected, unhealthy: self.unhealthy.clone(), needs_restart: false }
    }

    fn has_value_of(&self, part: &Arc<Part>) -> bool {
        Arc::ptr_eq(&self.in_force, part) || value_of(&self.in_force) == value_of(part)
    }
}

impl Layer {
    pub fn new(verdicts: Box<dyn Verdicts>) -> Layer {
        let entry = |Verdict { in_force, .. }| Entry {
            in_force,
            previous: None,
            refusal: None,
            objection: None,
            unhealthy: None,
        };
        let entries = Mutex::new(verdicts.now().into_iter().map(entry).collect());
        let layer = Layer { verdicts, entries, has_new_value: AtomicBool::new(false) };
        layer.refresh(None);
        layer
    }

    /// Says whether anything has changed.
    pub fn refresh(&self, objection: Option<&Objection<'_>>) -> bool {
        // The verdicts are taken under the lock, so that an older one never replaces a newer.
        let (mut entries, mut has_changed) = (lock(&self.entries), false);
        for (entry, Verdict { in_force, held, error }) in entries.iter_mut().zip(self.verdicts.now()) {
            let before = entry.report();
            entry.refusal = held.and_then(|held| match error {
                Some(error) if is_stored(&held) => Fault::new(held.revision, &reason(&held, &error)),
                _ => entry.refusal.clone(),
            });
            if !entry.has_value_of(&in_force) {
                (entry.previous, entry.objection, entry.unhealthy) = (Some(entry.in_force.clone()), None, None);
                self.has_new_value.store(true, SeqCst);
            }
            entry.in_force = in_force;
            if let Some(Objection { parts, error }) = objection
                && let Some(part) = parts.iter().find(|part| part.key == entry.in_force.key && entry.has_value_of(part))
            {
                entry.objection = Some(error.map_or(CALLBACK_FAILED.into(), |error| reason(part, error)));
            }
            has_changed |= entry.report() != before;
        }
        has_changed
    }

    /// Whether an entry's value has changed since the last call.
    pub fn take_has_new_value(&self) -> bool {
        self.has_new_value.swap(false, SeqCst)
    }
}

impl Follower for Layer {
    fn entries(&self) -> Vec<(String, EntryReport)> {
        lock(&self.entries).iter().map(|entry| (entry.in_force.key.to_string(), entry.report())).collect()
    }

    fn set_unhealthy(&self, reason: Option<&str>) {
        // A callback can hear of a change before this has.
        self.refresh(None);
        for entry in lock(&self.entries).iter_mut() {
            entry.unhealthy = reason.and_then(|reason| Fault::new(entry.in_force.revision, reason));
        }
    }

    fn scrubber(&self) -> Scrubber {
        let entries = lock(&self.entries);
        let known = entries.iter().flat_map(|entry| entry.previous.iter().chain([&entry.in_force]));
        let mut parts = Vec::from_iter(known.cloned());
        drop(entries);
        parts.extend(
            self.verdicts.now().into_iter().flat_map(|verdict| verdict.held.into_iter().chain([verdict.in_force])),
        );
        parts.sort_unstable_by_key(Arc::as_ptr);
        parts.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let values = parts.iter().filter_map(|part| value_of(part));
        values.map(Scrubber::for_secret).fold(self.verdicts.scrubber(), Scrubber::and)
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
