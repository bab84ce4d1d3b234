//! How events and warnings reach a host, which takes them on a thread or loop of its own.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use crate::sync::{PerProcess, lock, wait_while};

/// Items in order, for one taker.
pub struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    items: VecDeque<T>,
    waker: Option<Box<dyn Fn() + Send + Sync>>,
    is_closed: bool,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Queue {
            state: Mutex::new(State { items: VecDeque::new(), waker: None, is_closed: false }),
            changed: Condvar::new(),
        }
    }
}

impl<T> Queue<T> {
    /// The next item, if there is one.
    pub fn take(&self) -> Option<T> {
        lock(&self.state).items.pop_front()
    }

    /// Blocks until there is an item, for at most `timeout`. `false` once closed.
    pub fn wait(&self, timeout: impl Into<Option<Duration>>) -> bool {
        let is_idle = |state: &mut State<T>| state.items.is_empty() && !state.is_closed;
        !wait_while(&self.changed, lock(&self.state), timeout.into(), is_idle).is_closed
    }

    /// For a host that cannot block. `waker` runs on any thread, and must not call the store.
    pub fn set_waker(&self, waker: impl Fn() + Send + Sync + 'static) {
        self.update(|state| state.waker = Some(Box::new(waker)));
    }

    /// Whether nothing more will come.
    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    pub(super) fn push(&self, item: T) {
        self.update(|state| state.items.push_back(item));
    }

    pub(super) fn close(&self) {
        *lock(&self.state) = State { items: VecDeque::new(), waker: None, is_closed: true };
        self.changed.notify_all();
    }

    fn update(&self, change: impl FnOnce(&mut State<T>)) {
        let mut state = lock(&self.state);
        if !state.is_closed {
            change(&mut state);
            state.waker.iter().filter(|_| !state.items.is_empty()).for_each(|wake| wake());
            self.changed.notify_all();
        }
    }
}

/// Goes to the `log` crate, unless a host has asked for a queue.
#[derive(Clone, Default)]
pub(super) struct Warnings(Option<Arc<PerProcess<Queue<String>>>>);

impl Warnings {
    pub fn new(is_queued: bool) -> Warnings {
        Warnings(is_queued.then(Arc::default))
    }

    pub fn queue(&self) -> Option<Arc<Queue<String>>> {
        self.0.as_ref().map(|queue| queue.get())
    }

    pub fn send(&self, warning: String) {
        match self.queue() {
            Some(queue) => queue.push(warning),
            None => log::warn!("{warning}"),
        }
    }
}
