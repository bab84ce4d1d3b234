//! What a store needs of the place where its entries live. Values here are templates, as stored.

use dagstack_engine::task::{Interrupt, Worker};
use dagstack_values::Value;

use crate::{
    RawEvent, Registration, Result, StoreEntry, StoreSummary,
    entry::HistoryPage,
    fleet::{
        Fleet,
        report::{Report, Roster},
    },
    rollout::{RolloutControl, RolloutPlan, RolloutProgress},
};

pub(super) enum Mutation {
    Register(Registration),
    Set {
        value: Value,
        if_revision: Option<u64>,
        numbers: crate::spelling::Numbers,
    },
    Rollback {
        revision: u64,
        if_revision: Option<u64>,
        revive: bool,
    },
    Delete,
    /// Starts a rollout.
    Stage {
        value: Value,
        if_revision: Option<u64>,
        numbers: crate::spelling::Numbers,
        plan: RolloutPlan,
    },
    Control {
        control: RolloutControl,
        began: Option<u64>,
    },
}

pub(super) trait Backend: Send + Sync {
    fn entry(&self, id: &str) -> Result<Option<StoreEntry>>;

    /// Sorted by id.
    fn list(&self) -> Result<Vec<StoreSummary>>;

    /// Makes the change, and returns the entry's revision after it.
    fn apply(&self, id: &str, mutation: &Mutation, author: &str) -> Result<u64>;

    /// The revisions from `from` to `to`, of those that are kept.
    fn history(&self, id: &str, from: u64, to: u64) -> Result<HistoryPage>;

    fn watch(&self) -> Result<Box<dyn Watch>>;

    /// The newest revisions of these entries, or of all if there are no ids. A backend whose watch cannot be
    /// [narrowed](Watch::narrow) gives none, as its watch has told them all.
    fn heads(&self, _ids: &[String]) -> Result<Vec<Head>> {
        Ok(Vec::new())
    }

    /// Counts as a subscriber of these entries, until it is dropped or the process ends.
    fn hold(&self, ids: &[String]) -> Result<Worker>;

    /// The instances that follow the entry.
    fn fleet(&self, id: &str) -> Result<Fleet>;

    /// The reports on every entry, superseded ones too. A server gives its clients none.
    fn reports(&self) -> Result<Vec<Report>> {
        Ok(Vec::new())
    }

    /// A place for this process's reports, which a server knows by `secret`. It makes no request yet.
    fn roster(&self, secret: &str) -> Box<dyn Roster>;

    /// What a server says of the entry's rollout. `None` from a backend whose rollouts are conducted in this process.
    fn rollout_progress(&self, _id: &str) -> Result<Option<RolloutProgress>> {
        Ok(None)
    }

    /// Closes its connections.
    fn close(&self);
}

/// Says which entries matter at present: their ids, or `None` for every entry.
pub(super) type Wanted = Box<dyn Fn() -> Option<Vec<String>> + Send>;

/// Reports the entries that change. After a failure it is dropped, and a new one is made.
pub(super) trait Watch: Send {
    /// The first call gives every entry's newest revision, deleted ones too. Each later one waits for a while
    /// and gives those that may have moved.
    fn next(&mut self) -> Result<Vec<Head>>;

    /// From now on, it may leave out the entries that `wanted` does not name at the time.
    fn narrow(&mut self, _wanted: Wanted) {}

    /// The entries that the last call found to have a refused edit, which makes no revision and so no head.
    fn take_refused(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Ends a blocked call from another thread.
    fn interrupt(&mut self) -> Interrupt;
}

/// An entry's newest revision.
pub(super) struct Head {
    pub id: String,
    /// 0 if the store has no record of the entry.
    pub revision: u64,
    /// When that revision was made, if it is known. It tells two revisions of one number apart, after a restore.
    pub at: Option<u64>,
    /// That revision's event, if it is at hand.
    pub event: Option<RawEvent>,
}
