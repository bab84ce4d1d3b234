//! Everything that a change replaces. It is immutable, so a transaction works without a lock, and a forked
//! child never inherits one that is half made.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::SystemTime,
};

use super::{
    SourceIndex,
    candidate::Candidate,
    flags::FlagSection,
    frozen::Frozen,
    secrets::{Providers, Records},
    slot::{Content, Reading, Revision, Slot},
    subscribe::Subscriber,
    undo::Undos,
};
use crate::{Error, path::Segment};

/// What a load fixes for good.
#[derive(Default)]
pub(super) struct Plan {
    pub slots: Vec<Slot>,
    pub watch: Option<bool>,
    pub loose_keys: bool,
    pub masking: crate::mask::Masking,
    pub exact: Arc<[Vec<Segment>]>,
    pub frozen_paths: Vec<Vec<Segment>>,
    pub frozen: Option<Frozen>,
    pub providers: Arc<Providers>,
    pub lazy_secrets: bool,
    pub refreshes_on_read: bool,
}

#[derive(Clone)]
pub(super) struct Ledger {
    pub records: Vec<Record>,
    pub accepted: Arc<Candidate>,
    pub subscribers: Arc<[Subscriber]>,
    pub flags: Arc<[FlagSection]>,
    pub secrets: Records,
    pub undos: Undos,
}

/// The history of one slot.
#[derive(Clone)]
pub(super) struct Record {
    pub accepted_at: SystemTime,
    /// Newer content that was not accepted.
    pub held: Option<Arc<Content>>,
    pub error: Option<Error>,
    /// When the newest reading began.
    pub stamp: Stamp,
    pub revision: Option<u64>,
}

impl Record {
    /// Notes a reading's place in the order, unless a later one has been seen.
    pub fn advance(&mut self, fetched: &Fetched) -> bool {
        let revision = fetched.reading.as_ref().and_then(|raw| raw.revision);
        let is_newest = match (revision, self.revision) {
            (Some(Revision::Read(new) | Revision::Watched(new)), Some(known)) if new > known => true,
            (Some(Revision::Watched(new)), Some(known)) if new < known => false,
            _ => fetched.stamp >= self.stamp,
        };
        if is_newest {
            self.stamp = self.stamp.max(fetched.stamp);
            self.revision = revision.map(|(Revision::Read(number) | Revision::Watched(number))| number);
        }
        is_newest
    }
}

/// Orders readings, so that a slow one cannot undo a later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub u64);

impl Stamp {
    /// Later than every one taken before it.
    pub fn now() -> Stamp {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Stamp(NEXT.fetch_add(1, Ordering::SeqCst))
    }
}

/// A new reading of one slot.
#[derive(Clone)]
pub(super) struct Fetched {
    pub slot: usize,
    pub stamp: Stamp,
    pub reading: Reading,
}

/// The health of one source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceStatus {
    /// The source's id.
    pub source_id: String,
    /// Whether its changes are being followed.
    pub watched: bool,
    /// Whether its latest content is in force.
    pub healthy: bool,
    /// When its content was last accepted.
    pub accepted_at: SystemTime,
    /// Why it is not healthy.
    pub last_error: Option<Error>,
}

impl Ledger {
    /// The newest content of a slot, accepted or not.
    pub fn latest(&self, slot: usize) -> &Arc<Content> {
        self.records[slot].held.as_ref().unwrap_or(&self.accepted.stack[slot].content)
    }

    pub fn status(&self, plan: &Plan, is_watched: impl Fn(&Slot) -> bool) -> Vec<SourceStatus> {
        let entries = self.records.iter().enumerate().filter_map(|(at, record)| {
            let raw = self.latest(at).reading.as_ref().or(self.accepted.stack[at].content.reading.as_ref())?;
            Some(SourceStatus {
                source_id: raw.origin.id.clone(),
                watched: is_watched(&plan.slots[at]),
                healthy: record.error.is_none(),
                accepted_at: record.accepted_at,
                last_error: record.error.clone(),
            })
        });
        entries.collect()
    }
}

impl Plan {
    pub fn slot_of(&self, source: SourceIndex) -> Option<usize> {
        self.slots.iter().position(|slot| slot.source == source)
    }
}
