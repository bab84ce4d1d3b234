//! Subscribing, unsubscribing, and taking events.

use std::sync::Arc;

use super::{Engine, Event, Host, Notice, SubscriptionId, ledger::Ledger, mailbox::Mailbox, validation::Validating};
use crate::{
    Reader, Result,
    path::{Segment, parse_path},
    state::State,
    sync::lock,
};

/// Why a subscription is not active: there is no source to watch.
pub const INACTIVE_REASON: &str = "subscription_without_watch";

/// What a subscription wants to hear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Each changed leaf at or under the path.
    Leaves,
    /// The section at the path, which every change must leave valid.
    Section,
}

#[derive(Clone)]
pub(super) struct Subscriber {
    pub id: SubscriptionId,
    pub path: Arc<[Segment]>,
    pub interest: Interest,
}

impl Subscriber {
    pub fn validates(&self) -> bool {
        self.interest == Interest::Section
    }

    pub fn sees_change(&self, old: &State, new: &State) -> bool {
        old.version != new.version
            && !crate::diff::are_alike(old.node(&old.spelled(&self.path)), new.node(&new.spelled(&self.path)))
    }
}

impl Engine {
    /// Registers a subscription, starts watching if that is due, and says whether any source is watched.
    /// The host must already be able to validate and deliver for `id`.
    ///
    /// # Errors
    /// A section that is invalid now gives its error, and nothing is registered.
    pub fn subscribe(&self, id: SubscriptionId, path: &str, interest: Interest, host: &dyn Host) -> Result<bool> {
        let mut segments = parse_path(path)?;
        segments.retain(|segment| *segment != Segment::All);
        let subscriber = Subscriber { id, path: segments.into(), interest };
        let validating = Validating::new(self, host);
        loop {
            self.check_open()?;
            let before = self.settled_under(&subscriber.path, host)?;
            if subscriber.validates() {
                validating.check(&subscriber, &Reader::fixed(before.accepted.state.clone()))?;
            }
            let runtime = self.shared.runtime.load();
            let mut mailboxes = lock(&runtime.mailboxes);
            let now = self.shared.ledger.load_full();
            if Arc::ptr_eq(&before.accepted, &now.accepted) {
                let subscribers = now.subscribers.iter().cloned().chain([subscriber.clone()]).collect();
                self.shared.ledger.store(Arc::new(Ledger { subscribers, ..Ledger::clone(&now) }));
                mailboxes.insert(id, Arc::new(Mailbox::new(subscriber)));
                break;
            }
        }
        let is_active = self.watch(host);
        if !is_active {
            let why = "no source is watched, so the callback hears only of reloads and of changes to the overlay";
            host.notify(Notice::Warning(format!("{INACTIVE_REASON}: path='{path}': {why}")));
        }
        Ok(is_active)
    }

    /// Once this returns, [`next_event`](Self::next_event) gives nothing more. It does not wait for the callback.
    pub fn unsubscribe(&self, id: SubscriptionId) {
        let runtime = self.shared.runtime.load_full();
        let mut mailboxes = lock(&runtime.mailboxes);
        if mailboxes.remove(&id).is_none() {
            return;
        }
        let now = self.shared.ledger.load_full();
        let subscribers = now.subscribers.iter().filter(|subscriber| subscriber.id != id).cloned().collect();
        self.shared.ledger.store(Arc::new(Ledger { subscribers, ..Ledger::clone(&now) }));
    }

    /// The next event for a drainer, which ends when there is none. See [`Notice::Deliver`].
    pub fn next_event(&self, id: SubscriptionId) -> Option<Event> {
        self.shared.runtime.load().mailbox(id)?.next()
    }
}
