//! Where watchers leave what they read, and how they wake the host.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex},
};

use super::{Wanted, ledger::Fetched, transaction::Input};
use crate::sync::{lock, wait_while};

pub(super) type Waker = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(super) struct Inbox {
    contents: Mutex<Contents>,
    arrived: Condvar,
}

#[derive(Default)]
struct Contents {
    mail: Mail,
    /// Secrets that only the host can fetch.
    wanted: VecDeque<Wanted>,
    waker: Option<Waker>,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Mail {
    /// With the newest reading of each slot.
    pub input: Input,
    /// How many wanted sets the host has not been told of.
    pub requests: usize,
    pub warnings: Vec<String>,
}

impl Mail {
    fn is_empty(&self) -> bool {
        self.input.is_empty() && self.requests == 0 && self.warnings.is_empty()
    }
}

impl Inbox {
    /// What is put together is taken together, and so is one change.
    pub fn put(&self, batch: Vec<Fetched>) {
        self.deliver(|contents| {
            let waiting = &mut contents.mail.input.fetched;
            waiting.extend(batch);
            // The sort is stable, so of two with one stamp the later stays.
            waiting.reverse();
            waiting.sort_by_key(|fetched| (fetched.slot, std::cmp::Reverse(fetched.stamp)));
            waiting.dedup_by_key(|fetched| fetched.slot);
        });
    }

    pub fn put_answers(&self, answered: Wanted) {
        self.deliver(|contents| contents.mail.input.answers.push(answered));
    }

    pub fn warn(&self, warnings: Vec<String>) {
        self.deliver(|contents| contents.mail.warnings.extend(warnings));
    }

    pub fn ask_host(&self, wanted: Wanted) {
        self.deliver(|contents| {
            contents.wanted.push_back(wanted);
            contents.mail.requests += 1;
        });
    }

    pub fn take(&self) -> Mail {
        std::mem::take(&mut lock(&self.contents).mail)
    }

    pub fn take_wanted(&self) -> Option<Wanted> {
        lock(&self.contents).wanted.pop_front()
    }

    /// `false` once closed.
    pub fn wait(&self) -> bool {
        let is_idle = |contents: &mut Contents| contents.mail.is_empty() && !contents.is_closed;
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
        if !contents.mail.is_empty() {
            contents.waker.iter().for_each(|wake| wake());
            self.arrived.notify_all();
        }
    }
}
