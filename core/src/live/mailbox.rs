//! The events that wait for one subscription. One drainer takes them, in order.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use super::{ChangeEvent, Interest, changes::Change, subscribe::Subscriber};
use crate::{
    Reader,
    sync::{lock, wait_while},
};

/// A callback that was let through this long ago has started. Waiting for it to end instead could deadlock.
const TIME_TO_START: Duration = Duration::from_millis(250);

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

pub(super) struct Mailbox {
    subscriber: Subscriber,
    queue: Mutex<Queue>,
    call_ended: Condvar,
}

#[derive(Default)]
struct Queue {
    changes: VecDeque<Change>,
    /// The rest of the change being delivered.
    leaves: VecDeque<ChangeEvent>,
    has_drainer: bool,
    call: Option<(ThreadId, Instant)>,
    is_closed: bool,
}

impl Mailbox {
    pub fn new(subscriber: Subscriber) -> Mailbox {
        Mailbox { subscriber, queue: Mutex::default(), call_ended: Condvar::new() }
    }

    /// For a forked child: the same events, without the parent's drainer. Says whether one is needed.
    pub fn inherit(&self, parent: &Mailbox) -> bool {
        let mut queue = lock(&self.queue);
        if let Ok(inherited) = parent.queue.try_lock() {
            (queue.changes, queue.leaves) = (inherited.changes.clone(), inherited.leaves.clone());
        }
        queue.has_drainer = !queue.changes.is_empty() || !queue.leaves.is_empty();
        queue.has_drainer
    }

    /// Says whether a drainer must be started.
    pub fn post(&self, change: Change) -> bool {
        let mut queue = lock(&self.queue);
        queue.changes.push_back(change);
        !std::mem::replace(&mut queue.has_drainer, true)
    }

    pub fn next(&self) -> Option<Event> {
        let mut queue = lock(&self.queue);
        queue.call = None;
        self.call_ended.notify_all();
        while !queue.is_closed {
            if let Some(leaf) = queue.leaves.pop_front() {
                return Some(Event::Leaf(Box::new(leaf)));
            }
            let Some(change) = queue.changes.pop_front() else { break };
            if self.subscriber.interest == Interest::Section {
                return Some(Event::Section { old: Reader::fixed(change.old), new: Reader::fixed(change.new) });
            }
            // Comparing large trees must not hold up the next change.
            drop(queue);
            let leaves = change.events(&self.subscriber.path);
            queue = lock(&self.queue);
            queue.leaves = leaves.into();
        }
        queue.has_drainer = false;
        None
    }

    pub fn begin_call(&self) -> bool {
        let mut queue = lock(&self.queue);
        queue.call = (!queue.is_closed).then(|| (thread::current().id(), Instant::now()));
        !queue.is_closed
    }

    pub fn close(&self) {
        lock(&self.queue).is_closed = true;
    }

    /// After [`close`](Self::close): waits until a call that another thread was about to make has started.
    pub fn await_started(&self) {
        let queue = lock(&self.queue);
        if let Some((caller, since)) = queue.call
            && caller != thread::current().id()
        {
            let timeout = TIME_TO_START.saturating_sub(since.elapsed());
            drop(wait_while(&self.call_ended, queue, Some(timeout), |queue| queue.call.is_some()));
        }
    }
}
