//! The locks and threads of an engine. A forked child abandons its parent's and makes its own.

use std::sync::{Arc, Mutex};

use super::{SubscriptionId, inbox::Inbox, mailbox::Mailbox};
use crate::sync::lock;

pub(super) type Mailboxes = foldhash::HashMap<SubscriptionId, Arc<Mailbox>>;

/// A thread that stops when this is dropped.
pub(super) type Worker = Box<dyn Send>;

#[derive(Default)]
pub(super) struct Runtime {
    /// Held while a new ledger is stored, so that events are queued in the order of their versions.
    pub mailboxes: Mutex<Mailboxes>,
    pub inbox: Arc<Inbox>,
    pub workers: Mutex<Vec<Worker>>,
}

impl Runtime {
    pub fn mailbox(&self, id: SubscriptionId) -> Option<Arc<Mailbox>> {
        lock(&self.mailboxes).get(&id).cloned()
    }

    pub fn stop(&self) {
        self.inbox.close();
        let mailboxes = lock(&self.mailboxes).clone();
        mailboxes.values().for_each(|mailbox| mailbox.close());
        let workers = std::mem::take(&mut *lock(&self.workers));
        drop(workers);
        mailboxes.values().for_each(|mailbox| mailbox.await_started());
        lock(&self.mailboxes).clear();
    }
}
