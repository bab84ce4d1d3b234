//! The events that wait for one subscription. One drainer takes them, in order.

use std::{collections::VecDeque, sync::Mutex};

use dagstack_values::{Reader, path::format_path};

use super::{ChangeEvent, Interest, Notice, changes::Change, subscribe::Subscriber};
use crate::{delivery::Queue, sync::lock};

/// What a subscription's callback is to be called with.
pub enum Event {
    /// For [`Interest::Leaves`].
    Leaf(Box<ChangeEvent>),
    /// For [`Interest::Section`]: the whole configuration before and after. The host reads its section from each.
    Section {
        /// Before the change.
        old: Reader,
        /// After it.
        new: Reader,
    },
    /// For an OpenFeature provider: why its answers have become stale, or `None` once they no longer are.
    Staleness(Option<String>),
}

pub(super) struct SubscriberQueue {
    pub subscriber: Subscriber,
    changes: Queue<Change>,
    drainer: Mutex<Drainer>,
}

#[derive(Default)]
struct Drainer {
    /// The rest of the change being delivered.
    leaves: VecDeque<ChangeEvent>,
    is_running: bool,
    /// What the last [`Event::Staleness`] said.
    is_stale: bool,
}

impl SubscriberQueue {
    pub fn new(subscriber: Subscriber) -> SubscriberQueue {
        SubscriberQueue { subscriber, changes: Queue::default(), drainer: Mutex::default() }
    }

    /// For a forked child: the same events, without the parent's drainer. Says whether one is needed.
    pub fn inherit(&self, parent: &SubscriberQueue) -> bool {
        let mut drainer = lock(&self.drainer);
        self.changes.inherit(&parent.changes);
        if let Ok(inherited) = parent.drainer.try_lock() {
            drainer.leaves = inherited.leaves.clone();
            drainer.is_stale = inherited.is_stale;
        }
        drainer.is_running = !self.changes.is_empty() || !drainer.leaves.is_empty();
        drainer.is_running
    }

    /// Gives what the host must do about it: start a drainer, or warn that changes are being merged.
    pub fn post(&self, change: Change) -> Option<Notice> {
        let mut drainer = lock(&self.drainer);
        if self.changes.push_merging(change, |_, _| true, |next, replaced| next.old = replaced.old) {
            let path = format_path(&self.subscriber.path);
            let warning = format!("the callback for '{path}' is far behind, so it gets the latest changes as one");
            return Some(Notice::Warning(warning));
        }
        (!std::mem::replace(&mut drainer.is_running, true)).then_some(Notice::Deliver(self.subscriber.id))
    }

    /// Starts a drainer if a provider is yet to hear of its staleness. That is read under the lock, here and by the
    /// drainer, so the last event always tells the present state.
    pub fn post_staleness(&self, staleness: impl Fn() -> Option<String>) -> Option<Notice> {
        let mut drainer = lock(&self.drainer);
        let is_due = !drainer.is_running && drainer.is_stale != staleness().is_some();
        drainer.is_running |= is_due;
        is_due.then_some(Notice::Deliver(self.subscriber.id))
    }

    pub fn next(&self, staleness: impl Fn() -> Option<String>) -> Option<Event> {
        let mut drainer = lock(&self.drainer);
        loop {
            if let Some(leaf) = drainer.leaves.pop_front() {
                return Some(Event::Leaf(Box::new(leaf)));
            }
            let Some(change) = self.changes.take() else { break };
            // Comparing large trees must not hold up the next change.
            drop(drainer);
            let leaves = match self.subscriber.interest {
                Interest::Leaves => change.events(&self.subscriber.path),
                // Merged changes may have undone each other.
                _ if !self.subscriber.sees_change(&change.old, &change.new) => Vec::new(),
                Interest::Section | Interest::Versions => {
                    return Some(Event::Section { old: Reader::fixed(change.old), new: Reader::fixed(change.new) });
                }
            };
            drainer = lock(&self.drainer);
            drainer.leaves = leaves.into();
        }
        if self.subscriber.is_provider()
            && let why = staleness()
            && std::mem::replace(&mut drainer.is_stale, why.is_some()) != why.is_some()
        {
            return Some(Event::Staleness(why));
        }
        drainer.is_running = false;
        None
    }
}
