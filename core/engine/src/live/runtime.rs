//! The locks and threads of an engine. A forked child abandons its parent's and makes its own.

use std::sync::{Arc, Mutex, atomic::AtomicBool};

use super::{
    SubscriptionId,
    cache_writer::Caches,
    inbox::Inbox,
    mailbox::Mailbox,
    secrets::{Flights, Keeping},
    validation::Running,
    watch::Lookout,
};
use crate::{
    sync::{PerProcess, lock},
    task::{Task, Worker},
};

pub(super) type Mailboxes = foldhash::HashMap<SubscriptionId, Arc<Mailbox>>;

#[derive(Default)]
pub(super) struct Runtime {
    /// Held while a new ledger is stored, so that events are queued in the order of their versions.
    pub mailboxes: Mutex<Mailboxes>,
    pub inbox: Arc<Inbox>,
    pub workers: Mutex<Vec<Worker>>,
    /// Whether the host has been told to answer the inbox.
    pub is_waited_for: AtomicBool,
    pub keeping: Mutex<Keeping>,
    pub flights: Flights,
    pub validators: Running,
    /// A child that shared it would take its parent's events, even after a fork that the host did not report.
    pub lookout: PerProcess<Mutex<Lookout>>,
    pub process: Process,
    pub caches: Arc<Caches>,
    pub cache_writer: Mutex<Option<Task>>,
}

/// The process that made a runtime.
pub(super) struct Process(u32);

impl Default for Process {
    fn default() -> Process {
        Process(std::process::id())
    }
}

impl Process {
    pub fn is_current(&self) -> bool {
        self.0 == std::process::id()
    }
}

impl Runtime {
    pub fn mailbox(&self, id: SubscriptionId) -> Option<Arc<Mailbox>> {
        lock(&self.mailboxes).get(&id).cloned()
    }

    pub fn stop(&self) {
        self.inbox.close();
        lock(&self.mailboxes).clear();
        let workers = std::mem::take(&mut *lock(&self.workers));
        drop(workers);
        *lock(&self.lookout.get()) = Lookout::Closed;
        let keeping = std::mem::take(&mut *lock(&self.keeping));
        drop(keeping);
        let cache_writer = lock(&self.cache_writer).take();
        drop(cache_writer);
    }
}
