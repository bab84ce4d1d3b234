//! The events that wait for one subscription. One drainer takes them, in order.

use std::{collections::VecDeque, sync::Mutex};

use dagstack_values::{Reader, path::format_path};

use super::{ChangeEvent, Interest, Notice, changes::Change, subscribe::Subscriber};
use crate::{delivery::Backlog, sync::lock};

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
}

pub(super) struct SubscriberQueue {
    pub subscriber: Subscriber,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    changes: Backlog<Change>,
    /// The rest of the change being delivered.
    leaves: VecDeque<ChangeEvent>,
    has_drainer: bool,
}

impl SubscriberQueue {
    pub fn new(subscriber: Subscriber) -> SubscriberQueue {
        SubscriberQueue { subscriber, queue: Mutex::default() }
    }

    /// For a forked child: the same events, without the parent's drainer. Says whether one is needed.
    pub fn inherit(&self, parent: &SubscriberQueue) -> bool {
        let mut queue = lock(&self.queue);
        if let Ok(inherited) = parent.queue.try_lock() {
            (queue.changes, queue.leaves) = (inherited.changes.clone(), inherited.leaves.clone());
        }
        queue.has_drainer = !queue.changes.is_empty() || !queue.leaves.is_empty();
        queue.has_drainer
    }

    /// Gives what the host must do about it: start a drainer, or warn that changes are being merged.
    pub fn post(&self, mut change: Change) -> Option<Notice> {
        let mut queue = lock(&self.queue);
        let Some((previous, is_first)) = queue.changes.make_room(|_| true) else {
            queue.changes.push(change);
            return (!std::mem::replace(&mut queue.has_drainer, true)).then_some(Notice::Deliver(self.subscriber.id));
        };
        change.old = previous.old;
        queue.changes.push(change);
        is_first.then(|| {
            let path = format_path(&self.subscriber.path);
            Notice::Warning(format!("the callback for '{path}' is far behind, so it gets the latest changes as one"))
        })
    }

    pub fn next(&self) -> Option<Event> {
        let mut queue = lock(&self.queue);
        loop {
            if let Some(leaf) = queue.leaves.pop_front() {
                return Some(Event::Leaf(Box::new(leaf)));
            }
            let Some(change) = queue.changes.pop() else { break };
            // Comparing large trees must not hold up the next change.
            drop(queue);
            let leaves = match self.subscriber.interest {
                Interest::Leaves => change.events(&self.subscriber.path),
                // Merged changes may have undone each other.
                _ if !self.subscriber.sees_change(&change.old, &change.new) => Vec::new(),
                Interest::Section | Interest::Versions => {
                    return Some(Event::Section { old: Reader::fixed(change.old), new: Reader::fixed(change.new) });
                }
            };
            queue = lock(&self.queue);
            queue.leaves = leaves.into();
        }
        queue.has_drainer = false;
        None
    }
}
