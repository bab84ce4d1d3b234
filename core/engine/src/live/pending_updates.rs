//! Where watchers leave what they read, and how they wake the host.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex},
};

use super::{Wanted, engine_state::Fetched, transaction::Input};
use crate::sync::{lock, wait_while};

pub(super) type Waker = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(super) struct PendingUpdates {
    contents: Mutex<Contents>,
    arrived: Condvar,
}

#[derive(Default)]
struct Contents {
    updates: Updates,
    /// Secrets that only the host can fetch.
    wanted: VecDeque<Wanted>,
    waker: Option<Waker>,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Updates {
    /// With the newest reading of each layer source.
    pub input: Input,
    /// How many wanted sets the host has not been told of.
    pub requests: usize,
    pub warnings: Vec<String>,
}

impl Updates {
    fn is_empty(&self) -> bool {
        self.input.is_empty() && self.requests == 0 && self.warnings.is_empty()
    }
}

impl PendingUpdates {
    /// What is put together is taken together, and so is one change.
    pub fn put(&self, batch: Vec<Fetched>) {
        self.deliver(|contents| {
            let waiting = &mut contents.updates.input.fetched;
            waiting.extend(batch);
            // The sort is stable, so of two with one stamp the later stays.
            waiting.reverse();
            waiting.sort_by_key(|fetched| (fetched.layer_source, std::cmp::Reverse(fetched.stamp)));
            waiting.dedup_by_key(|fetched| fetched.layer_source);
        });
    }

    pub fn put_answers(&self, answered: Wanted) {
        self.deliver(|contents| contents.updates.input.answers.push(answered));
    }

    pub fn warn(&self, warnings: Vec<String>) {
        self.deliver(|contents| contents.updates.warnings.extend(warnings));
    }

    pub fn ask_host(&self, wanted: Wanted) {
        self.deliver(|contents| {
            contents.wanted.push_back(wanted);
            contents.updates.requests += 1;
        });
    }

    pub fn take(&self) -> Updates {
        std::mem::take(&mut lock(&self.contents).updates)
    }

    pub fn take_wanted(&self) -> Option<Wanted> {
        lock(&self.contents).wanted.pop_front()
    }

    /// `false` once closed.
    pub fn wait(&self) -> bool {
        let is_idle = |contents: &mut Contents| contents.updates.is_empty() && !contents.is_closed;
        !wait_while(&self.arrived, lock(&self.contents), None, is_idle).is_closed
    }

    pub fn set_waker(&self, waker: Waker) {
        self.deliver(|contents| contents.waker = Some(waker));
    }

    pub fn close(&self) {
        *lock(&self.contents) = Contents { is_closed: true, ..Contents::default() };
        self.arrived.notify_all();
    }

    fn deliver(&self, add: impl FnOnce(&mut Contents)) {
        let mut contents = lock(&self.contents);
        if contents.is_closed {
            return;
        }
        add(&mut contents);
        if !contents.updates.is_empty() {
            contents.waker.iter().for_each(|wake| wake());
            self.arrived.notify_all();
        }
    }
}
