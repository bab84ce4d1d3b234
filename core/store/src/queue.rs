//! How events and warnings reach a host, which takes them on a thread or loop of its own.

use std::{
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use dagstack_engine::{
    delivery::Backlog,
    sync::{PerProcess, lock, wait_while},
};

use crate::RawEvent;

/// Items in order, for one taker.
pub struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    items: Backlog<T>,
    waker: Option<Box<dyn Fn() + Send + Sync>>,
    is_closed: bool,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Queue {
            state: Mutex::new(State { items: Backlog::default(), waker: None, is_closed: false }),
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
        self.update(|state| state.items.push(item));
    }

    pub(super) fn close(&self) {
        *lock(&self.state) = State { items: Backlog::default(), waker: None, is_closed: true };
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

impl Queue<Arc<RawEvent>> {
    /// For a taker that is far behind, `next` replaces the entry's last waiting event of its kind. Says whether that
    /// has just begun.
    pub(super) fn push_event(&self, mut next: Arc<RawEvent>) -> bool {
        let mut has_begun = false;
        self.update(|state| {
            let is_alike = |raw: &Arc<RawEvent>| raw.event.id == next.event.id && raw.event.kind == next.event.kind;
            if let Some((replaced, is_first)) = state.items.make_room(is_alike) {
                if replaced.event.revision + 1 == next.event.revision {
                    Arc::make_mut(&mut next).event.old_value = replaced.event.old_value.clone();
                }
                has_begun = is_first;
            }
            state.items.push(next);
        });
        has_begun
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

#[cfg(test)]
mod tests {
    use crate::*;
    use crate::{StoreEvent, StoreEventKind};
    use dagstack_values::Value;

    #[test]
    fn a_lagging_taker_still_gets_the_last_value_of_each_entry() {
        let queue = Queue::default();
        let update = |id: &str, revision: u64| {
            let [old_value, new_value] = [revision - 1, revision].map(|n| Value::Int(n as i64));
            let (kind, by) = (StoreEventKind::Updated, String::new());
            let event = StoreEvent { kind, id: id.into(), revision, at: 0, by, old_value, new_value };
            queue.push_event(Arc::new(RawEvent { event, schema: None }))
        };
        assert!(!(1..=100).any(|revision| update("a", revision)));
        lock(&queue.state).items.age();
        let warnings = (1..=500).flat_map(|n| [update("a", 100 + n), update("b", n)]).filter(|warns| *warns).count();
        let events: Vec<_> = std::iter::from_fn(|| queue.take()).map(|raw| raw.event.clone()).collect();
        let last: Vec<_> = events[99..].iter().map(|it| (&*it.id, it.old_value.clone(), it.revision)).collect();
        assert_eq!((warnings, last), (1, vec![("a", Value::Int(99), 600), ("b", Value::Int(0), 500)]));
    }
}
