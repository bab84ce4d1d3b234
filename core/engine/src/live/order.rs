//! Puts one server's answers in order, so that a slow read cannot undo a later one.
//!
//! Of two reads that overlap, either may have seen the newer content. If they differ, the one that ends last is
//! made again. No lock is held during a request, so a reload that hangs does not delay the follower.

use std::sync::Mutex;

use super::engine_state::Stamp;
use crate::{
    source::{Outcome, Served},
    sync::lock,
};

#[derive(Default)]
pub(super) struct ReadOrder(Mutex<Newest>);

#[derive(Default)]
struct Newest {
    answer: Option<Ordered>,
    /// When the latest reload began.
    reload: Stamp,
}

/// A server's content, with its place in the order.
#[derive(Clone)]
pub(super) struct Ordered {
    pub served: Served,
    /// The content has every write that was made before this moment.
    pub since: Stamp,
    pub stamp: Stamp,
}

impl ReadOrder {
    /// Notes that a reload begins, and gives the moment.
    pub fn begin_reload(&self) -> Stamp {
        let mut newest = lock(&self.0);
        newest.reload = Stamp::now();
        newest.reload
    }

    pub fn has_reloaded_since(&self, moment: Stamp) -> bool {
        lock(&self.0).reload > moment
    }

    /// Calls `read` until its answer is known to be the newest. A reload gives the moment that it `asked`, and may
    /// then take another reader's answer that has every write up to that moment.
    pub fn read(&self, asked: Option<Stamp>, mut read: impl FnMut() -> Outcome<Served>) -> Outcome<Ordered> {
        loop {
            let since = Stamp::now();
            let served = read()?;
            let mut newest = lock(&self.0);
            match newest.answer.as_ref().filter(|rival| rival.stamp > since) {
                Some(rival) if asked.is_some_and(|asked| rival.since > asked) => return Ok(rival.clone()),
                Some(rival) if rival.served.payload != served.payload => {}
                _ => return Ok(newest.take(served, since)),
            }
        }
    }

    /// Orders what a watch gave, in a session whose last read was made at `since`. `None` if there has been a
    /// reload since then, which the watch may still be behind.
    pub fn watched(&self, since: Stamp, served: Served) -> Option<Ordered> {
        let mut newest = lock(&self.0);
        (newest.reload <= since).then(|| newest.take(served, since))
    }
}

impl Newest {
    fn take(&mut self, served: Served, since: Stamp) -> Ordered {
        self.answer.insert(Ordered { served, since, stamp: Stamp::now() }).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Payload;
    use dagstack_values::Value;

    fn content(number: i64) -> Served {
        Served { payload: Payload::Tree(Value::Int(number)), revision: None }
    }

    #[test]
    fn a_read_that_another_overtook_is_made_again() {
        let order = ReadOrder::default();
        let mut reads = 0;
        let slow = order.read(None, || {
            reads += 1;
            if reads == 1 {
                order.read(Some(order.begin_reload()), || Ok(content(2)))?;
            }
            Ok(content(reads))
        });
        assert!(slow.unwrap().served == content(2));
    }

    #[test]
    fn a_reload_takes_the_answer_of_a_read_that_began_after_it() {
        let order = ReadOrder::default();
        let slow = order.read(Some(order.begin_reload()), || order.read(None, || Ok(content(2))).map(|_| content(1)));
        assert!(slow.unwrap().served == content(2));
    }

    #[test]
    fn a_watch_counts_only_until_the_next_reload() {
        let order = ReadOrder::default();
        let first = order.read(None, || Ok(content(1))).unwrap();
        assert!(order.watched(first.since, content(2)).is_some_and(|next| next.stamp > first.stamp));
        order.begin_reload();
        assert!(order.watched(first.since, content(3)).is_none());
    }
}
