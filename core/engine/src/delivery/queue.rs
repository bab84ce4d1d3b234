//! The one queue in which a configuration's changes, a store's events and its warnings wait for a host.

use std::{
    sync::{Condvar, Mutex},
    time::Duration,
};

use super::backlog::Backlog;
use crate::sync::{lock, wait_while};

/// Items in order, for one taker.
pub struct Queue<T> {
    state: Mutex<QueueState<T>>,
    changed: Condvar,
}

struct QueueState<T> {
    items: Backlog<T>,
    waker: Option<Box<dyn Fn() + Send + Sync>>,
    is_closed: bool,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Queue {
            state: Mutex::new(QueueState { items: Backlog::default(), waker: None, is_closed: false }),
            changed: Condvar::new(),
        }
    }
}

impl<T> Queue<T> {
    /// The next item, if there is one.
    pub fn take(&self) -> Option<T> {
        lock(&self.state).items.pop()
    }

    /// Blocks until there is an item, for at most `timeout`. `false` once closed.
    pub fn wait(&self, timeout: impl Into<Option<Duration>>) -> bool {
        let is_idle = |state: &mut QueueState<T>| state.items.is_empty() && !state.is_closed;
        !wait_while(&self.changed, lock(&self.state), timeout.into(), is_idle).is_closed
    }

    /// For a host that cannot block. `waker` runs on any thread, and must not call the core.
    pub fn set_waker(&self, waker: impl Fn() + Send + Sync + 'static) {
        self.update(|state| state.waker = Some(Box::new(waker)));
    }

    /// Whether nothing more will come.
    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    /// Whether there is nothing to take.
    pub fn is_empty(&self) -> bool {
        lock(&self.state).items.is_empty()
    }

    /// Adds an item, however many are waiting.
    pub fn push(&self, item: T) {
        self.update(|state| state.items.push(item));
    }

    /// Adds an item. For a taker that is far behind, it replaces the last waiting one that `is_alike`, and `absorb` is
    /// given both. Says whether that has just begun.
    pub fn push_merging(&self, mut item: T, is_alike: impl Fn(&T, &T) -> bool, absorb: impl FnOnce(&mut T, T)) -> bool {
        let mut has_begun = false;
        self.update(|state| {
            if let Some((replaced, is_first)) = state.items.make_room(|waiting| is_alike(waiting, &item)) {
                absorb(&mut item, replaced);
                has_begun = is_first;
            }
            state.items.push(item);
        });
        has_begun
    }

    /// For a forked child: takes on the parent's items, unless a thread that the child lacks held them at the fork.
    pub fn inherit(&self, parent: &Queue<T>)
    where
        T: Clone,
    {
        if let Ok(inherited) = parent.state.try_lock() {
            self.update(|state| state.items = inherited.items.clone());
        }
    }

    /// For tests: as if the taker had been blocked for long.
    #[doc(hidden)]
    pub fn age(&self) {
        lock(&self.state).items.age();
    }

    /// Drops the items, and ends every wait.
    pub fn close(&self) {
        *lock(&self.state) = QueueState { items: Backlog::default(), waker: None, is_closed: true };
        self.changed.notify_all();
    }

    fn update(&self, change: impl FnOnce(&mut QueueState<T>)) {
        let mut state = lock(&self.state);
        if !state.is_closed {
            change(&mut state);
            state.waker.iter().filter(|_| !state.items.is_empty()).for_each(|wake| wake());
            self.changed.notify_all();
        }
    }
}
