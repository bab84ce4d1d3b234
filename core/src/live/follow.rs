//! Follows one remote source: the one loop for waiting, retrying and reporting.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;

use super::{
    Engine, Host, Notice,
    inbox::Inbox,
    ledger::{Fetched, Ledger, Plan, Stamp},
    slot::{Feed, Raw, Reading, Revision, is_same},
};
use crate::{
    remote::{Failure, Link, Outcome, Payload, Session, cache},
    sync::lock,
    task::{Signal, Task, backoff},
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A server that keeps answering at once with nothing new is asked no more often than this.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// A session that has lasted this long was a success, whatever ended it.
const HEALTHY_AFTER: Duration = Duration::from_secs(2);

/// A remote source in the plan.
pub(super) struct Followed {
    pub link: Link,
    /// The load's own, which the follower goes on with, so that nothing is read twice.
    pub session: Mutex<Option<Box<dyn Session>>>,
}

pub(super) fn reading(link: &Link, payload: Outcome<Payload>, revision: Option<Revision>) -> Reading {
    let raw = match payload {
        Ok(payload) => {
            let root = payload.parse(&link.origin, link.options.interpolate);
            Raw { payload: Some(payload), revision, ..Raw::new(link.origin.clone(), root) }
        }
        Err(failure) => Raw::new(link.origin.clone(), Err(link.error(failure))),
    };
    Some(Arc::new(raw))
}

/// Reads everything, in a session of its own.
pub(super) fn read(link: &Link) -> Reading {
    match link.open() {
        Ok((session, payload)) => reading(link, Ok(payload), session.revision().map(Revision::Read)),
        Err(failure) => reading(link, Err(failure), None),
    }
}

impl Engine {
    /// Starts a follower for each remote source, and keeps the logins alive.
    pub(super) fn follow(&self, host: &dyn Host, is_first: bool) {
        let (plan, runtime) = (&self.shared.plan, self.shared.runtime.load());
        let mut workers = lock(&runtime.workers);
        if self.is_closed() {
            return;
        }
        workers.extend(plan.providers.backends().filter_map(|backend| backend.0.clone().lease()));
        let mut notices = Vec::new();
        for (slot, Followed { link, session }) in plan.remotes() {
            workers.extend(link.server.lease());
            let session = if is_first { lock(session).take() } else { None };
            if plan.watch == Some(false) {
                continue;
            }
            let (ledger, inbox) = (self.shared.ledger.clone(), runtime.inbox.clone());
            let last = ledger.load().latest(slot).reading.clone();
            let follower = Follower { link: link.clone(), slot, ledger, inbox, last };
            match Task::spawn("dagstack-remote", |signal| follower.run(session, signal)) {
                Ok(task) => workers.push(Box::new(task)),
                Err(error) => {
                    notices.push(format!("{} is not watched, as no thread could be started: {error}", link.origin.id))
                }
            }
        }
        drop(workers);
        notices.into_iter().for_each(|warning| host.notify(Notice::Warning(warning)));
        if self.is_following() {
            self.start_waiting(host);
        }
    }

    pub(super) fn is_following(&self) -> bool {
        self.shared.plan.watch != Some(false) && self.shared.plan.remotes().next().is_some()
    }

    /// Writes the offline cache of each source whose accepted content is not yet in it, and gives a warning
    /// for each failure. Only a host that never calls [`start`](Self::start) needs to call this.
    pub fn write_caches(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let plan = &self.shared.plan;
        for (slot, link, path) in
            plan.remotes().filter_map(|(slot, Followed { link, .. })| Some((slot, link, link.options.cache.as_ref()?)))
        {
            let runtime = self.shared.runtime.load();
            let mut cached = lock(&runtime.cached);
            let accepted = self.shared.ledger.load().accepted.stack[slot].content.reading.clone();
            let Some(payload) = accepted.as_ref().and_then(|raw| raw.payload.as_ref()) else { continue };
            if cached.insert(slot, accepted.clone()).is_some_and(|written| is_same(&written, &accepted)) {
                continue;
            }
            let written = cache::write(path, &link.server.cache_id(), payload);
            drop(cached);
            if let Err(error) = written {
                warnings.push(format!("the cache {} cannot be written: {error}", path.display()));
            }
        }
        warnings
    }
}

impl Plan {
    pub fn remotes(&self) -> impl Iterator<Item = (usize, &Followed)> {
        self.slots.iter().enumerate().filter_map(|(at, slot)| match &slot.feed {
            Feed::Remote(followed) => Some((at, &**followed)),
            _ => None,
        })
    }
}

struct Follower {
    link: Link,
    slot: usize,
    ledger: Arc<ArcSwap<Ledger>>,
    inbox: Arc<Inbox>,
    last: Reading,
}

impl Follower {
    fn run(mut self, mut session: Option<Box<dyn Session>>, signal: &Signal) {
        let mut failures = 0;
        let mut reported = None;
        loop {
            let began = Instant::now();
            let mut has_read = session.is_some();
            let Err(failure) = self.converse(session.take(), &mut has_read, signal) else { return };
            if has_read {
                reported = None;
            }
            failures = if has_read && began.elapsed() > HEALTHY_AFTER { 1 } else { failures + 1 };
            // A watch that breaks is routine. It is an outage when no new session can read, and is reported once.
            let kind = Some(std::mem::discriminant(&failure));
            if (!has_read || failures > 2) && reported != kind && !signal.is_stopped() {
                reported = kind;
                self.put(reading(&self.link, Err(failure), None), Stamp::now());
            }
            if !signal.sleep(backoff(failures, FIRST_RETRY, LONGEST_RETRY)) {
                return;
            }
        }
    }

    /// Goes on until the session fails or the task is stopped.
    fn converse(
        &mut self,
        session: Option<Box<dyn Session>>,
        has_read: &mut bool,
        signal: &Signal,
    ) -> Result<(), Failure> {
        let mut session = session.map_or_else(|| self.link.server.clone().session(&self.link.options), Ok)?;
        signal.on_stop(session.interrupt());
        if !*has_read {
            let stamp = Stamp::now();
            let payload = session.read()?;
            *has_read = true;
            self.put(reading(&self.link, Ok(payload), session.revision().map(Revision::Read)), stamp);
        }
        while !signal.is_stopped() {
            let (began, before) = (Instant::now(), session.revision());
            let changed = session.wait(signal)?.map(|payload| {
                // A revision that falls is a restore's, and overrules any reading so far.
                let revision = if session.revision() < before { Revision::Read } else { Revision::Watched };
                reading(&self.link, Ok(payload), session.revision().map(revision))
            });
            match changed.filter(|reading| !is_same(reading, &self.last)) {
                Some(reading) => self.put(reading, Stamp::now()),
                None => {
                    // A reload that failed meanwhile has left the source marked as unhealthy.
                    if !is_same(&self.ledger.load().latest(self.slot).reading, &self.last) {
                        self.put(self.last.clone(), Stamp::now());
                    }
                    signal.sleep(SHORTEST_WAIT.saturating_sub(began.elapsed()));
                }
            }
        }
        Ok(())
    }

    fn put(&mut self, reading: Reading, stamp: Stamp) {
        self.last = reading.clone();
        self.inbox.put(vec![Fetched { slot: self.slot, stamp, reading }]);
    }
}
