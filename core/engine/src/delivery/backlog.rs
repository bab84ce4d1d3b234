//! The changes that wait for a callback, and when they are too many.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// A burst of changes is kept whole up to this length.
const BURST: usize = 10_000;
/// A callback that is [`LAG`] behind keeps fewer, since each change may hold a tree of its own.
const WHEN_LAGGING: usize = 100;
const LAG: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Backlog<T> {
    items: VecDeque<(Instant, T)>,
    has_overrun: bool,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Backlog { items: VecDeque::new(), has_overrun: false }
    }
}

impl<T> Backlog<T> {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn push(&mut self, item: T) {
        self.items.push_back((Instant::now(), item));
    }

    pub fn pop(&mut self) -> Option<T> {
        self.has_overrun &= self.items.len() > 1;
        self.items.pop_front().map(|(_, item)| item)
    }

    /// If the backlog is too long, takes out the newest item that `is_replaced`, for the caller to merge with the
    /// next. The flag is set the first time, until the backlog has been emptied.
    pub fn make_room(&mut self, is_replaced: impl Fn(&T) -> bool) -> Option<(T, bool)> {
        let is_lagging = self.items.front()?.0.elapsed() >= LAG;
        if self.items.len() < if is_lagging { WHEN_LAGGING } else { BURST } {
            return None;
        }
        let (_, replaced) = self.items.remove(self.items.iter().rposition(|(_, item)| is_replaced(item))?)?;
        Some((replaced, !std::mem::replace(&mut self.has_overrun, true)))
    }
}

impl<T> Backlog<T> {
    /// For tests: as if the callback had been blocked for long.
    pub fn age(&mut self) {
        self.items.iter_mut().for_each(|(since, _)| *since -= LAG);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lagging_callback_keeps_fewer_changes_than_a_burst_does() {
        let mut backlog = Backlog::default();
        (0..101).for_each(|n| backlog.push(n));
        assert_eq!(backlog.make_room(|_| true), None);
        backlog.age();
        assert_eq!(backlog.make_room(|_| true), Some((100, true)));
        assert_eq!(backlog.make_room(|n| n % 2 == 0), Some((98, false)));
        assert_eq!(backlog.make_room(|_| true), None);
    }
}
