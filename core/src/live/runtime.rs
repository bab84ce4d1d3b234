//! The locks and threads of an engine. A forked child abandons its parent's and makes its own.

use std::sync::{Arc, Mutex, atomic::AtomicBool};

use super::{
    SubscriptionId,
    inbox::Inbox,
    mailbox::Mailbox,
    secrets::{Flights, Keeping},
    slot::Reading,
};
use crate::{sync::lock, task::Worker};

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
    /// What each slot's offline cache holds.
    pub cached: Mutex<foldhash::HashMap<usize, Reading>>,
}

impl Runtime {
    pub fn mailbox(&self, id: SubscriptionId) -> Option<Arc<Mailbox>> {
        lock(&self.mailboxes).get(&id).cloned()
    }

    pub fn stop(&self) {
        self.inbox.close();
        let mailboxes = lock(&self.mailboxes).clone();
        mailboxes.values().for_each(|mailbox| mailbox.gate.close());
        let workers = std::mem::take(&mut *lock(&self.workers));
        drop(workers);
        let keeping = std::mem::take(&mut *lock(&self.keeping));
        drop(keeping);
        mailboxes.values().for_each(|mailbox| mailbox.gate.await_started());
        lock(&self.mailboxes).clear();
    }
}
