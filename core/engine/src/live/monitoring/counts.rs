//! Counts each source's accepted and rejected changes. The counts are part of the engine's state, so a transaction
//! that starts over counts nothing twice.

use crate::live::{
    candidate::Candidate,
    engine_state::Record,
    transaction::{Transaction, Update},
};

/// The load is no change, and nor is an outage.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::live) struct ChangeCounts {
    pub accepted: u64,
    pub rejected: u64,
}

impl std::iter::Sum for ChangeCounts {
    fn sum<I: Iterator<Item = ChangeCounts>>(counts: I) -> ChangeCounts {
        counts.fold(ChangeCounts::default(), |sum, next| ChangeCounts {
            accepted: sum.accepted + next.accepted,
            rejected: sum.rejected + next.rejected,
        })
    }
}

impl Record {
    /// Held content is tried again with every change, and counts as rejected once.
    pub(in crate::live) fn count_rejection(&mut self) {
        let (Some(held), Some(error), false) = (&self.held, &self.error, self.is_counted) else { return };
        let is_outage =
            held.reading.as_ref().is_some_and(|raw| raw.is_unreadable() && raw.payload.is_none() && raw.part.is_none());
        self.is_counted = !is_outage && !error.waits_for_secret();
        self.changes.rejected += u64::from(self.is_counted);
    }
}

impl Transaction<'_> {
    /// Counts the rotations, and the content that has been rejected. Other content is counted as it is accepted.
    pub(in crate::live) fn count_changes(&mut self, fresh: &[Update], before: &Candidate) {
        self.engine_state.records.iter_mut().for_each(Record::count_rejection);
        let (accepted, secrets) = (&self.engine_state.accepted, &mut self.engine_state.secrets);
        for (at, rotation) in self.rotations.iter().enumerate() {
            // A renewed lease has the value that it had.
            let is_taken = rotation.addresses.iter().any(|address| {
                let [old, new] = [before, accepted].map(|candidate| candidate.secrets.get(address)?.answer());
                let [old, new] = [old, new].map(|answer| Some(&answer?.as_ref().ok()?.value));
                new.is_some() && old != new
            });
            let has_error = secrets.errors.get(&rotation.scheme).is_some_and(Option::is_some);
            let counts = secrets.changes.entry(rotation.scheme.clone()).or_default();
            counts.accepted += u64::from(is_taken);
            counts.rejected += u64::from(!is_taken && has_error && fresh.contains(&Update::Rotation(at)));
        }
    }
}
