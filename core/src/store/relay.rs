//! Turns a backend's news into events, and hands them to the subscriptions of one process.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use super::{
    Queue, RawEvent, Result, StoreError, StoreEvent, StoreRevision, Warnings,
    backend::{Backend, Head, Watch},
};
use crate::{
    sync::lock,
    task::{Signal, Task, Worker, backoff},
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

pub(super) type Events = Arc<Queue<Arc<RawEvent>>>;

#[derive(Default)]
pub(super) struct Hub {
    audience: Arc<Mutex<Audience>>,
    /// Held while the relay starts, which takes a request.
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    relay: Option<Task>,
    holds: foldhash::HashMap<String, Weak<Mutex<Worker>>>,
    is_closed: bool,
}

/// Under one lock, so that an entry is never wanted before its revision is known.
#[derive(Default)]
struct Audience {
    listeners: Vec<Listener>,
    /// The last revision that was announced, or that no one is to hear of.
    seen: foldhash::HashMap<String, u64>,
}

struct Listener {
    /// Empty for every entry.
    ids: Vec<String>,
    events: Events,
    _holds: Vec<Arc<Mutex<Worker>>>,
}

impl Hub {
    /// Every change after this returns is heard.
    pub fn listen(&self, backend: &Arc<dyn Backend>, ids: &[String], warnings: &Warnings) -> Result<Events> {
        let mut running = lock(&self.running);
        if running.is_closed {
            return Err(StoreError::adapter("the store is closed"));
        }
        let mut hold = |id: &String| {
            let held = running
                .holds
                .get(id)
                .and_then(Weak::upgrade)
                .map_or_else(|| backend.hold(id).map(|hold| Arc::new(Mutex::new(hold))), Ok)?;
            running.holds.insert(id.clone(), Arc::downgrade(&held));
            Ok(held)
        };
        let holds = ids.iter().map(&mut hold).collect::<Result<_>>()?;
        let mut watch = running.relay.is_none().then(|| backend.watch()).transpose()?;
        let heads = match &mut watch {
            Some(watch) => {
                let own = (!ids.is_empty()).then(|| ids.to_vec());
                watch.narrow(Box::new(move || own.clone()));
                watch.next()?
            }
            None if lock(&self.audience).covers(ids) => Vec::new(),
            None => backend.heads(ids)?,
        };
        let events = Events::default();
        lock(&self.audience).join(Listener { ids: ids.to_vec(), events: events.clone(), _holds: holds }, heads);
        if let Some(watch) = watch {
            let relay = Relay { backend: backend.clone(), audience: self.audience.clone(), warnings: warnings.clone() };
            running.relay =
                Some(Task::spawn("dagstack-store", |signal| relay.run(watch, signal)).map_err(StoreError::adapter)?);
        }
        Ok(events)
    }

    pub fn forget(&self, events: &Events) {
        events.close();
        events.gate.await_started();
        let mut running = lock(&self.running);
        let gone: Vec<Listener> =
            lock(&self.audience).listeners.extract_if(.., |listener| Arc::ptr_eq(&listener.events, events)).collect();
        drop(gone);
        running.holds.retain(|_, hold| hold.strong_count() > 0);
        if lock(&self.audience).listeners.is_empty() {
            running.relay = None;
            lock(&self.audience).seen = Default::default();
        }
    }

    pub fn close(&self) {
        let mut running = lock(&self.running);
        let listeners = std::mem::take(&mut *lock(&self.audience)).listeners;
        listeners.iter().for_each(|listener| listener.events.close());
        *running = Running { is_closed: true, ..Running::default() };
        drop(running);
        listeners.iter().for_each(|listener| listener.events.gate.await_started());
    }
}

struct Relay {
    backend: Arc<dyn Backend>,
    audience: Arc<Mutex<Audience>>,
    warnings: Warnings,
}

impl Relay {
    fn run(self, watch: Box<dyn Watch>, signal: &Signal) {
        let (mut first, mut failures) = (Some(watch), 0);
        loop {
            let began = Instant::now();
            let Err(error) =
                first.take().map_or_else(|| self.backend.watch(), Ok).and_then(|watch| self.follow(watch, signal))
            else {
                return;
            };
            failures = if began.elapsed() > LONGEST_RETRY * 2 { 1 } else { failures + 1 };
            // A watch that breaks once is routine.
            if failures == 3 && !signal.is_stopped() {
                self.warnings.send(format!("the store's changes cannot be followed at present: {error}"));
            }
            if !signal.sleep(backoff(failures, FIRST_RETRY, LONGEST_RETRY)) {
                return;
            }
        }
    }

    fn follow(&self, mut watch: Box<dyn Watch>, signal: &Signal) -> Result<()> {
        signal.on_stop(watch.interrupt());
        let audience = self.audience.clone();
        watch.narrow(Box::new(move || lock(&audience).wanted()));
        let mut is_first = true;
        while !signal.is_stopped() {
            // An entry that fails holds back no other.
            let mut outcome = Ok(());
            for head in watch.next()?.into_iter().take_while(|_| !signal.is_stopped()) {
                // A store that was restored from a backup is at an earlier revision, which is news too.
                if let Some(seen) =
                    lock(&self.audience).seen.get_mut(&head.id).filter(|seen| is_first && **seen > head.revision)
                {
                    *seen = head.revision.saturating_sub(1);
                }
                outcome = outcome.and(self.catch_up(head, signal));
            }
            outcome?;
            is_first = false;
        }
        Ok(())
    }

    /// Events come from the history, so that none is missed or repeated, whatever happened to the watch.
    fn catch_up(&self, Head { id, revision, event }: Head, signal: &Signal) -> Result<()> {
        // A relay that is slow to stop must not speak to the listeners of the next.
        let audience = || Some(lock(&self.audience)).filter(|_| !signal.is_stopped());
        if let Some(event) = event
            && let Some(mut audience) =
                audience().filter(|audience| Some(revision) == audience.seen(&id).checked_add(1))
        {
            audience.announce(event, &self.warnings);
            return Ok(());
        }
        let mut previous: Option<StoreRevision> = None;
        while let Some(seen) = audience().and_then(|mut audience| audience.lag(&id, revision)) {
            previous = previous.filter(|previous| previous.revision == seen);
            let page = self.backend.history(&id, seen + u64::from(previous.is_some()), revision)?;
            let Some(mut audience) = audience() else { break };
            for next in page.revisions {
                if next.revision > audience.seen(&id) {
                    let event = StoreEvent::between(&id, previous.as_ref(), &next);
                    audience.announce(RawEvent { event, schema: page.schema.clone() }, &self.warnings);
                }
                previous = Some(next);
            }
            if audience.seen(&id) == seen {
                audience.seen.insert(id.clone(), revision);
            }
        }
        Ok(())
    }
}

impl Audience {
    /// Of an entry that no one wanted so far, it hears what follows `heads`.
    fn join(&mut self, listener: Listener, heads: Vec<Head>) {
        for Head { id, revision, .. } in heads {
            if !self.wants(&id) {
                self.seen.insert(id, revision);
            }
        }
        self.listeners.push(listener);
    }

    fn seen(&self, id: &str) -> u64 {
        self.seen.get(id).copied().unwrap_or(0)
    }

    /// The revision seen, if there is more to announce up to `revision`. What no one wants counts as seen.
    fn lag(&mut self, id: &str, revision: u64) -> Option<u64> {
        let seen = Some(self.seen(id)).filter(|seen| *seen < revision)?;
        if !self.wants(id) {
            self.seen.insert(id.into(), revision);
            return None;
        }
        Some(seen)
    }

    fn announce(&mut self, event: RawEvent, warnings: &Warnings) {
        self.seen.insert(event.event.id.clone(), event.event.revision);
        let event = Arc::new(event);
        for listener in self.listeners.iter().filter(|listener| listener.wants(&event.event.id)) {
            if listener.events.push_event(event.clone()) {
                warnings.send("a store's subscriber is far behind, so it gets an entry's latest changes as one".into());
            }
        }
    }

    fn wants(&self, id: &str) -> bool {
        self.listeners.iter().any(|listener| listener.wants(id))
    }

    /// Whether a listener to `ids` would want nothing new.
    fn covers(&self, ids: &[String]) -> bool {
        self.listeners.iter().any(|listener| listener.ids.is_empty())
            || (!ids.is_empty() && ids.iter().all(|id| self.wants(id)))
    }

    /// `None` for every entry.
    fn wanted(&self) -> Option<Vec<String>> {
        let lists = self.listeners.iter().map(|listener| Some(&listener.ids).filter(|ids| !ids.is_empty()));
        let distinct: BTreeSet<&String> = lists.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        Some(distinct.into_iter().cloned().collect())
    }
}

impl Listener {
    fn wants(&self, id: &str) -> bool {
        self.ids.is_empty() || self.ids.iter().any(|wanted| wanted == id)
    }
}
