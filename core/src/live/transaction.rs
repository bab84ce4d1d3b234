//! Decides what a change does: which content is taken, which is held back, and what is said about it.

use std::{sync::Arc, time::SystemTime};

use super::{
    Host,
    candidate::Candidate,
    ledger::{Fetched, Ledger, Plan},
    slot::Content,
};
use crate::{Error, Reader, Result, patch::Patch};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// All that was read goes in together, or none of it.
    Reload,
    /// Each source goes in if it can.
    Watcher,
    Overlay,
}

pub(super) struct Decision {
    pub ledger: Ledger,
    pub warnings: Vec<String>,
    /// For the caller of a reload or an edit.
    pub result: Result<()>,
}

pub(super) struct Transaction<'a> {
    pub plan: &'a Plan,
    pub host: &'a dyn Host,
    pub ledger: Ledger,
    pub overlay: Arc<Patch>,
}

impl Transaction<'_> {
    pub fn decide(mut self, cause: Cause, fetched: &[Fetched]) -> Decision {
        let fresh: Vec<usize> =
            fetched.iter().filter(|fetched| self.absorb(fetched)).map(|fetched| fetched.slot).collect();
        let required = if cause == Cause::Reload { fresh.as_slice() } else { &[] };
        let before = self.ledger.accepted.clone();
        let mut warnings = Vec::new();

        let mut result = match self.most_that_passes(required) {
            Ok(candidate) => {
                self.accept(candidate);
                Ok(())
            }
            Err(error) => {
                required.iter().for_each(|slot| self.ledger.records[*slot].error = Some(error.clone()));
                Err(error)
            }
        };
        for record in &mut self.ledger.records {
            if let Some(Err(own)) = record.held.as_ref().map(|held| &held.root) {
                record.error = Some(own.clone());
            }
        }
        if cause == Cause::Reload && result.is_ok() && self.ledger.accepted.state.version == before.state.version {
            // Content that was rejected before blocks nothing else, but a reload that brings only that has failed.
            result = self.ledger.records.iter().find_map(|record| record.error.clone()).map_or(Ok(()), Err);
        }
        if cause == Cause::Watcher {
            let rejected = fresh.iter().filter_map(|slot| self.ledger.records[*slot].error.clone());
            warnings.extend(rejected.map(|error| Error::rejection(error).to_string()));
            warnings.dedup();
        }
        warnings
            .extend(self.ledger.accepted.warnings.iter().filter(|warning| !before.warnings.contains(warning)).cloned());
        Decision { ledger: self.ledger, warnings, result: result.map_err(Error::rejection) }
    }

    /// Notes a reading, and says whether it is new.
    fn absorb(&mut self, fetched: &Fetched) -> bool {
        let slot = &self.plan.slots[fetched.slot];
        let environment = self.host.environment(slot.source);
        let record = &mut self.ledger.records[fetched.slot];
        if fetched.stamp < record.stamp {
            return false;
        }
        record.stamp = fetched.stamp;
        if self.ledger.accepted.stack[fetched.slot].content.is_current(&fetched.reading, environment) {
            (record.held, record.error) = (None, None);
            return false;
        }
        if record.held.as_ref().is_some_and(|held| held.is_current(&fetched.reading, environment)) {
            return false;
        }
        record.held = Some(Arc::new(Content::new(fetched.reading.clone(), slot, environment)));
        true
    }

    /// The candidate with the `required` slots' new content, and as much other held content as passes with it.
    fn most_that_passes(&mut self, required: &[usize]) -> Result<Arc<Candidate>> {
        let is_optional = |slot: &usize| {
            !required.contains(slot) && self.ledger.records[*slot].held.as_ref().is_some_and(|held| held.root.is_ok())
        };
        let optional: Vec<usize> = (0..self.plan.slots.len()).filter(is_optional).collect();
        let with_all = match self.attempt(&[required, &optional].concat()) {
            Err(error) if !optional.is_empty() => error,
            outcome => return outcome,
        };
        // Two changes may need each other, so try without just one before trying them singly.
        for left_out in &optional {
            let rest: Vec<usize> = required.iter().chain(&optional).copied().filter(|slot| slot != left_out).collect();
            let outcome = self.attempt(&rest);
            if outcome.is_ok() || optional.len() == 1 {
                let error = &mut self.ledger.records[*left_out].error;
                // If the required part is at fault too, this error may be that part's.
                if outcome.is_ok() || error.is_none() {
                    *error = Some(with_all);
                }
                return outcome;
            }
        }
        let mut taken = required.to_vec();
        let mut best = self.attempt(&taken);
        for slot in optional {
            match self.attempt(&[taken.as_slice(), &[slot]].concat()) {
                Ok(candidate) => {
                    taken.push(slot);
                    best = Ok(candidate);
                }
                Err(error) if best.is_ok() => self.ledger.records[slot].error = Some(error),
                Err(_) => {}
            }
        }
        best
    }

    fn attempt(&self, taken: &[usize]) -> Result<Arc<Candidate>> {
        let accepted = &self.ledger.accepted;
        if taken.is_empty() && Arc::ptr_eq(&self.overlay, &accepted.overlay) {
            return Ok(accepted.clone());
        }
        let content =
            |slot| if taken.contains(&slot) { self.ledger.latest(slot) } else { &accepted.stack[slot].content };
        let contents = (0..self.plan.slots.len()).map(content).cloned().collect();
        let candidate = Candidate::build(self.plan, contents, self.overlay.clone(), Some(accepted))?;
        let reader = Reader::fixed(candidate.state.clone());
        for subscriber in self.ledger.subscribers.iter() {
            if subscriber.validates() && subscriber.sees_change(&accepted.state, &candidate.state) {
                self.host.validate(subscriber.id, &reader)?;
            }
        }
        Ok(Arc::new(candidate))
    }

    fn accept(&mut self, candidate: Arc<Candidate>) {
        for (record, stacked) in self.ledger.records.iter_mut().zip(&candidate.stack) {
            if record.held.take_if(|held| Arc::ptr_eq(held, &stacked.content)).is_some() {
                (record.accepted_at, record.error) = (SystemTime::now(), None);
            }
        }
        self.ledger.accepted = candidate;
    }
}
