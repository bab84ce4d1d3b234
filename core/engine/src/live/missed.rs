//! Catches up with the revisions of a part that came and went unseen, when its newest cannot be read. A running
//! process then ends where one that starts now would.

use std::sync::Arc;

use super::{
    Engine, Host,
    engine_state::{EngineState, Fetched},
    layer_source::{Raw, Reading},
    transaction::{Cause, Input},
};
use crate::source::{Link, Part};

impl EngineState {
    /// The newest stored revision of a part that has been seen. An error with no time stands for an edit that was
    /// refused, and a stored revision may yet take its number.
    pub fn revision_seen(&self, layer_source: usize) -> u64 {
        let part = self.latest(layer_source).reading.as_ref().and_then(|raw| raw.part.as_ref());
        part.map_or(0, |part| part.revision.saturating_sub(u64::from(part.value.is_err() && part.made_at.is_none())))
    }
}

/// The reading of `part`, with the revisions after `seen`, from the newest that can be read.
pub(super) fn reading(link: &Link, part: &Arc<Part>, seen: u64) -> Reading {
    let earlier = |part: &Arc<Part>| {
        let is_wanted = part.value.is_err() && part.revision.saturating_sub(1) > seen;
        is_wanted.then(|| link.server.earlier(part))?.map(Arc::new)
    };
    let missed = std::iter::successors(earlier(part), earlier);
    let missed = missed.map(|part| Arc::new(Raw { is_missed: true, ..Raw::part(&link.origin, part) })).collect();
    Some(Arc::new(Raw { missed, ..Raw::part(&link.origin, part.clone()) }))
}

impl Engine {
    /// Applies them one by one, as if each had been seen in its time.
    pub(super) fn apply_missed(&self, input: &Input, host: &dyn Host) {
        for fetched in &input.fetched {
            for missed in fetched.reading.iter().flat_map(|raw| raw.missed.iter().rev()) {
                let fetched = vec![Fetched { reading: Some(missed.clone()), ..fetched.clone() }];
                // It fails only once closed.
                let _ = self.transact(Cause::Watcher, &mut Input { fetched, ..Input::default() }, &[], host);
            }
        }
    }
}
