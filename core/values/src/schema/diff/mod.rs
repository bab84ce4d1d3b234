//! What a new schema would refuse that an old one took, and the defaults and values that differ.
//!
//! A configuration counts as valid if it has no error and no unknown key. Where the comparison cannot show that each
//! such one stays valid, it reports a change.

mod defaults;
mod opaque;
mod parts;
mod readings;
mod unions;

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::outline::{Identity, Rule};
use crate::{limits::DEPTH, path::Segment};

/// Unions inside unions are compared in many ways. Past this many comparisons, the rest is undecided.
const MOST_STEPS: usize = 1_000_000;

/// One way in which a new schema differs from an old one, to the harm of a configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    /// [`Segment::All`] stands for each item of a list, and for each value of a map whose keys are free.
    pub path: Vec<Segment>,
    /// What would happen to a configuration.
    pub effect: Effect,
    /// What changed. A secret's default is masked.
    pub message: String,
}

/// What a [`Change`] does to a configuration that was valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It may be refused now.
    Rejects,
    /// It may set a key that the schema no longer knows.
    Removed,
    /// It may get another value for a key that it leaves out.
    Default,
    /// The text of one of its variables may be read as another value.
    Value,
    /// One of its values is no longer marked as a secret.
    Unmasked,
    /// The comparison cannot tell.
    Undecided,
}

impl Effect {
    /// Its name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Effect::Rejects => "rejects",
            Effect::Removed => "removed",
            Effect::Default => "default",
            Effect::Value => "value",
            Effect::Unmasked => "unmasked",
            Effect::Undecided => "undecided",
        }
    }
}

pub(super) fn changes(old: &Json, new: &Json) -> Vec<Change> {
    let mut comparison = Comparison::default();
    if old != new {
        comparison.rules(&Rule::of(old), &Rule::of(new));
    }
    comparison.changes.into_iter().collect::<IndexSet<_>>().into_iter().collect()
}

#[derive(Default)]
struct Comparison {
    changes: Vec<Change>,
    path: Vec<Segment>,
    /// The pairs that had no change, and those that are being compared, which lets recursive schemas end.
    agreed: IndexSet<(Identity, Identity), foldhash::fast::RandomState>,
    /// Whether a map around the path is a secret in the old schema, and in the new one.
    is_in_secret: (bool, bool),
    steps: usize,
}

impl Comparison {
    fn report(&mut self, effect: Effect, message: impl Into<String>) {
        self.changes.push(Change { path: self.path.clone(), effect, message: message.into() });
    }

    fn at(&mut self, step: Segment, compare: impl FnOnce(&mut Self)) {
        self.path.push(step);
        compare(self);
        self.path.pop();
    }

    /// Gives the changes that `compare` finds, without reporting them.
    fn trial(&mut self, compare: impl FnOnce(&mut Self)) -> Vec<Change> {
        let before = self.changes.len();
        compare(self);
        self.changes.split_off(before)
    }

    fn rules(&mut self, old: &Rule<'_>, new: &Rule<'_>) {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.path.len() > DEPTH {
            return self.report(Effect::Undecided, "the schemas are too intricate to compare here");
        }
        let outer = self.is_in_secret;
        self.is_in_secret = (outer.0 || old.is_secret(), outer.1 || new.is_secret());
        if self.is_in_secret == (true, false) && outer != (true, false) {
            self.report(Effect::Unmasked, "it is no longer marked as a secret");
        }
        self.defaults(old, new);
        if let (known, true) = self.agreed.insert_full((old.identity(), new.identity())) {
            let before = self.changes.len();
            match (old.alternatives(), new.alternatives()) {
                (Some(taken), Some(offered)) => self.unions(old, taken, new, &offered),
                _ => self.report(Effect::Undecided, "its unions have too many members to compare"),
            }
            // What was agreed since then may have relied on this pair, or on a secret around it.
            if self.changes.len() > before || self.is_in_secret != (false, false) {
                self.agreed.truncate(known);
            }
        }
        self.is_in_secret = outer;
    }
}
