//! How events and warnings reach a host, which takes them on a thread or loop of its own.

use std::sync::Arc;

pub use dagstack_engine::delivery::Queue;
use dagstack_engine::sync::PerProcess;

use crate::RawEvent;

/// Adds `event`. If the consumer is far behind, it replaces the entry's last waiting event of its kind.
/// Returns `true` when that has just begun.
pub(super) fn push_event(queue: &Queue<Arc<RawEvent>>, event: Arc<RawEvent>) -> bool {
    let is_alike = |a: &Arc<RawEvent>, b: &Arc<RawEvent>| a.event.id == b.event.id && a.event.kind == b.event.kind;
    queue.push_merging(event, is_alike, |next, replaced| {
        if replaced.event.revision + 1 == next.event.revision {
            let next = Arc::make_mut(next);
            next.event.old_value = replaced.event.old_value.clone();
            (next.old_rollout, next.old_staged_value) =
                (replaced.old_rollout.clone(), replaced.old_staged_value.clone());
        }
    })
}

/// A program filters its log by the name of the crate that it depends on, which is not this one.
pub(super) const LOG_TARGET: &str = "dagstack_config::store";

/// Where warnings go: to the `log` crate, unless a host has asked for a queue.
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
            None => log::warn!(target: LOG_TARGET, "{warning}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{StoreEvent, StoreEventKind};
    use dagstack_values::Value;

    #[test]
    fn a_lagging_taker_still_gets_the_last_value_of_each_entry() {
        let queue = Queue::default();
        let update = |id: &str, revision: u64| {
            let [old_value, new_value] = [revision - 1, revision].map(|n| Value::Int(n as i64));
            let (kind, by) = (StoreEventKind::Updated, String::new());
            let event = StoreEvent { kind, id: id.into(), revision, at: 0, by, old_value, new_value };
            push_event(&queue, Arc::new(RawEvent::plain(event, None)))
        };
        assert!(!(1..=100).any(|revision| update("a", revision)));
        queue.age();
        let warnings = (1..=500).flat_map(|n| [update("a", 100 + n), update("b", n)]).filter(|warns| *warns).count();
        let events: Vec<_> = std::iter::from_fn(|| queue.take()).map(|raw| raw.event.clone()).collect();
        let last: Vec<_> = events[99..].iter().map(|it| (&*it.id, it.old_value.clone(), it.revision)).collect();
        assert_eq!((warnings, last), (1, vec![("a", Value::Int(99), 600), ("b", Value::Int(0), 500)]));
    }
}
