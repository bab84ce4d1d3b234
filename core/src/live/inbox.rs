//! Where watchers leave what they read, and how they wake the host.

use std::sync::{Condvar, Mutex};

use super::ledger::Fetched;
use crate::sync::{lock, wait_while};

pub(super) type Waker = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(super) struct Inbox {
    contents: Mutex<Contents>,
    arrived: Condvar,
}

#[derive(Default)]
struct Contents {
    /// The newest of each slot.
    fetched: Vec<Fetched>,
    waker: Option<Waker>,
    is_closed: bool,
}

impl Inbox {
    /// What is put together is taken together, and so is one change.
    pub fn put(&self, batch: Vec<Fetched>) {
        let mut contents = lock(&self.contents);
        if batch.is_empty() || contents.is_closed {
            return;
        }
        for fetched in batch {
            contents.fetched.retain(|older| older.slot != fetched.slot);
            contents.fetched.push(fetched);
        }
        contents.waker.iter().for_each(|wake| wake());
        self.arrived.notify_all();
    }

    pub fn take(&self) -> Vec<Fetched> {
        std::mem::take(&mut lock(&self.contents).fetched)
    }

    /// `false` once closed.
    pub fn wait(&self) -> bool {
        let is_idle = |contents: &mut Contents| contents.fetched.is_empty() && !contents.is_closed;
        !wait_while(&self.arrived, lock(&self.contents), None, is_idle).is_closed
    }

    pub fn set_waker(&self, waker: Waker) {
        let mut contents = lock(&self.contents);
        if !contents.fetched.is_empty() {
            waker();
        }
        contents.waker = Some(waker).filter(|_| !contents.is_closed);
    }

    pub fn close(&self) {
        *lock(&self.contents) = Contents { is_closed: true, ..Contents::default() };
        self.arrived.notify_all();
    }
}
