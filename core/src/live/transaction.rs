//! Decides what a change does: which content is taken, which is held back, and what is said about it.

use std::{cell::LazyCell, sync::Arc, time::SystemTime};

use super::{
    Host, Wanted,
    candidate::{self, Candidate},
    ledger::{Fetched, Ledger, Plan},
    secrets::{Mode, Resolution, Rotation, sites_in},
    slot::Content,
};
use crate::{Error, Reader, Result, flags::FlagSet, patch::Patch, secret::Address};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// All that was read goes in together, or none of it.
    Reload,
    /// The same, for secrets.
    Refresh,
    /// Each source goes in if it can.
    Watcher,
    Overlay,
}

/// What has been read for a change.
#[derive(Default)]
pub(super) struct Input {
    pub fetched: Vec<Fetched>,
    pub answers: Vec<Wanted>,
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.fetched.is_empty() && self.answers.is_empty()
    }
}

pub(super) struct Decision {
    pub ledger: Ledger,
    pub warnings: Vec<String>,
    /// For the caller of a reload or an edit.
    pub result: Result<()>,
    /// Secrets that might let more through. The decision is to be made again with them.
    pub wanted: Option<Wanted>,
}

pub(super) struct Transaction<'a> {
    pub plan: &'a Plan,
    pub host: &'a dyn Host,
    pub ledger: Ledger,
    pub overlay: Arc<Patch>,
    pub missing: Vec<Arc<Address>>,
    /// Each counts as the held content of one more slot, numbered after the plan's.
    pub rotations: Vec<Rotation>,
}

impl Transaction<'_> {
    pub fn decide(mut self, cause: Cause, input: &Input) -> Decision {
        let before = self.ledger.accepted.clone();
        let was_waiting = |slot: &usize| self.ledger.records[*slot].error.as_ref().is_some_and(Error::waits_for_secret);
        let waiting: Vec<usize> = (0..self.plan.slots.len()).filter(was_waiting).collect();
        let mut fresh: Vec<usize> =
            input.fetched.iter().filter(|fetched| self.absorb(fetched)).map(|fetched| fetched.slot).collect();
        if cause == Cause::Reload {
            // A secret that kept a change out is asked for again.
            self.ledger
                .secrets
                .retain(|address, answer| before.secrets.contains_key(address) || matches!(answer, Some(Ok(_))));
        }
        let news = self.ledger.secrets.absorb(&input.answers, Some(&before));
        self.rotations = self.ledger.secrets.rotations(&before.secrets);
        let is_news = |rotation: &Rotation| rotation.addresses.iter().any(|address| news.changed.contains(address));
        fresh.extend(self.numbered_rotations().filter(|(_, rotation)| is_news(rotation)).map(|(slot, _)| slot));
        let required = if matches!(cause, Cause::Reload | Cause::Refresh) { fresh.as_slice() } else { &[] };

        let failed_refresh = (cause == Cause::Refresh).then(|| self.ledger.secrets.first_failure(&before)).flatten();
        let mut result = match failed_refresh.map_or_else(|| self.most_that_passes(required), Err) {
            Ok(candidate) => {
                self.accept(candidate);
                Ok(())
            }
            Err(error) => {
                required.iter().for_each(|slot| *self.error(*slot) = Some(error.clone()));
                Err(error)
            }
        };
        for record in &mut self.ledger.records {
            if let Some(Err(own)) = record.held.as_ref().map(|held| &held.root) {
                record.error = Some(own.clone());
            }
        }
        self.forget_unused_secrets();
        if result.is_ok() && self.ledger.accepted.state.version == before.state.version {
            // Content that was rejected before blocks nothing else, but a call that brings only that has failed.
            let standing = match cause {
                Cause::Reload => self.ledger.records.iter().find_map(|record| record.error.clone()),
                Cause::Refresh => self.ledger.secrets.errors.values().find_map(Clone::clone),
                _ => None,
            };
            result = standing.map_or(Ok(()), Err);
        }

        let mut warnings = Vec::new();
        if cause == Cause::Watcher {
            let rejected = fresh.iter().chain(&waiting).filter_map(|slot| self.error(*slot).clone());
            warnings.extend(
                rejected.filter(|error| !error.waits_for_secret()).map(|error| Error::rejection(error).to_string()),
            );
            warnings.dedup();
            warnings.extend(news.failures.iter().map(|error| format!("a secret keeps its old value: {error}")));
        }
        warnings
            .extend(self.ledger.accepted.warnings.iter().filter(|warning| !before.warnings.contains(warning)).cloned());
        Decision { wanted: self.wanted(input), ledger: self.ledger, warnings, result: result.map_err(Error::rejection) }
    }

    fn error(&mut self, slot: usize) -> &mut Option<Error> {
        match slot.checked_sub(self.plan.slots.len()) {
            Some(at) => self.ledger.secrets.errors.entry(self.rotations[at].scheme.clone()).or_default(),
            None => &mut self.ledger.records[slot].error,
        }
    }

    fn numbered_rotations(&self) -> impl Iterator<Item = (usize, &Rotation)> {
        (self.plan.slots.len()..).zip(&self.rotations)
    }

    /// With the other fields of the same secrets, so that all are of one version.
    fn wanted(&self, input: &Input) -> Option<Wanted> {
        let providers = &self.plan.providers;
        let asked: foldhash::HashSet<_> = input.answers.iter().flat_map(Wanted::addresses).collect();
        let missing: Vec<_> = self.missing.iter().filter(|address| !asked.contains(address)).cloned().collect();
        let units: foldhash::HashSet<_> = missing.iter().map(|address| address.whole()).collect();
        let siblings = self.ledger.accepted.secrets.keys().filter(|address| units.contains(&address.whole()));
        (!missing.is_empty()).then(|| Wanted::new(providers, missing.iter().chain(siblings).cloned()))
    }

    fn forget_unused_secrets(&mut self) {
        let Ledger { records, accepted, secrets, .. } = &mut self.ledger;
        let held = LazyCell::new(|| {
            let roots = records.iter().filter_map(|record| record.held.as_ref()?.root.as_ref().ok()?.as_ref());
            let sites: Vec<_> = roots.map(sites_in).collect();
            sites
                .iter()
                .flat_map(|sites| sites.iter())
                .map(|site| site.reference.address.clone())
                .collect::<foldhash::HashSet<_>>()
        });
        let is_needed =
            |address: &Address| held.contains(address) || self.missing.iter().any(|missing| **missing == *address);
        secrets.retain(|address, _| accepted.secrets.contains_key(address) || is_needed(address));
        let held_back = secrets.rotations(&accepted.secrets);
        secrets.errors.retain(|scheme, _| held_back.iter().any(|rotation| rotation.scheme == *scheme));
    }

    /// Notes a reading, and says whether it is new.
    fn absorb(&mut self, fetched: &Fetched) -> bool {
        let slot = &self.plan.slots[fetched.slot];
        let environment = self.host.environment(slot.source);
        let record = &mut self.ledger.records[fetched.slot];
        if !record.advance(fetched) {
            return false;
        }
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
        let is_held = |slot: &usize| self.ledger.records[*slot].held.as_ref().is_some_and(|held| held.root.is_ok());
        let held = (0..self.plan.slots.len()).filter(is_held).chain(self.numbered_rotations().map(|(slot, _)| slot));
        let optional: Vec<usize> = held.filter(|slot| !required.contains(slot)).collect();
        let with_all = match self.attempt(&[required, &optional].concat()) {
            Err(error) if !optional.is_empty() => error,
            outcome => return outcome,
        };
        // Two changes may need each other, so try without just one before trying them singly.
        for left_out in &optional {
            let rest: Vec<usize> = required.iter().chain(&optional).copied().filter(|slot| slot != left_out).collect();
            let outcome = self.attempt(&rest);
            if outcome.is_ok() || optional.len() == 1 {
                let error = self.error(*left_out);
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
                Err(error) if best.is_ok() => *self.error(slot) = Some(error),
                Err(_) => {}
            }
        }
        best
    }

    fn attempt(&mut self, taken: &[usize]) -> Result<Arc<Candidate>> {
        let accepted = &self.ledger.accepted;
        if taken.is_empty() && Arc::ptr_eq(&self.overlay, &accepted.overlay) {
            return Ok(accepted.clone());
        }
        let content =
            |slot| if taken.contains(&slot) { self.ledger.latest(slot) } else { &accepted.stack[slot].content };
        let contents = (0..self.plan.slots.len()).map(content).cloned().collect();
        let stack = candidate::stack(self.plan, contents, &accepted.stack)?;
        let Ledger { subscribers, flags, secrets, .. } = &self.ledger;
        let rotations = taken.iter().filter_map(|slot| self.rotations.get(slot.checked_sub(self.plan.slots.len())?));
        let rotated = rotations.flat_map(|rotation| &rotation.addresses).map(|address| &**address).collect();
        let resolution = Resolution {
            records: secrets,
            mode: Mode::Rotate(&rotated),
            eager: subscribers
                .iter()
                .map(|subscriber| &*subscriber.path)
                .chain(flags.iter().map(|section| &*section.path))
                .collect(),
            missing: &mut self.missing,
        };
        let mut candidate = Candidate::build(self.plan, stack, self.overlay.clone(), Some(accepted), resolution)?;
        for (section, previous) in flags.iter().zip(&accepted.flags) {
            candidate.flags.push(FlagSet::compile(&candidate.state, &section.path, Some(previous))?);
        }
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
