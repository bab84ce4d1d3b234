//! Turns a backend's news into events, and hands them to the subscriptions of one process.

use std::{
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
    listeners: Arc<Mutex<Vec<Listener>>>,
    /// Held while the relay starts, which takes a request.
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    relay: Option<Task>,
    holds: foldhash::HashMap<String, Weak<Mutex<Worker>>>,
    is_closed: bool,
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
        let watch = if running.relay.is_none() { Some(baseline(&**backend)?) } else { None };
        let events = Events::default();
        lock(&self.listeners).push(Listener { ids: ids.to_vec(), events: events.clone(), _holds: holds });
        if let Some((watch, seen)) = watch {
            let relay =
                Relay { backend: backend.clone(), listeners: self.listeners.clone(), warnings: warnings.clone(), seen };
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
            lock(&self.listeners).extract_if(.., |listener| Arc::ptr_eq(&listener.events, events)).collect();
        drop(gone);
        running.holds.retain(|_, hold| hold.strong_count() > 0);
        if lock(&self.listeners).is_empty() {
            running.relay = None;
        }
    }

    pub fn close(&self) {
        let mut running = lock(&self.running);
        let listeners = std::mem::take(&mut *lock(&self.listeners));
        listeners.iter().for_each(|listener| listener.events.close());
        *running = Running { is_closed: true, ..Running::default() };
        drop(running);
        listeners.iter().for_each(|listener| listener.events.gate.await_started());
    }
}

type Seen = foldhash::HashMap<String, u64>;

fn baseline(backend: &dyn Backend) -> Result<(Box<dyn Watch>, Seen)> {
    let mut watch = backend.watch()?;
    let seen = watch.next()?.into_iter().map(|head| (head.id, head.revision)).collect();
    Ok((watch, seen))
}

struct Relay {
    backend: Arc<dyn Backend>,
    listeners: Arc<Mutex<Vec<Listener>>>,
    warnings: Warnings,
    seen: Seen,
}

impl Relay {
    fn run(mut self, watch: Box<dyn Watch>, signal: &Signal) {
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

    fn follow(&mut self, mut watch: Box<dyn Watch>, signal: &Signal) -> Result<()> {
        signal.on_stop(watch.interrupt());
        let mut is_first = true;
        while !signal.is_stopped() {
            // An entry that fails holds back no other.
            let mut outcome = Ok(());
            for head in watch.next()?.into_iter().take_while(|_| !signal.is_stopped()) {
                // A store that was restored from a backup is at an earlier revision, which is news too.
                if let Some(seen) = self.seen.get_mut(&head.id).filter(|seen| is_first && **seen > head.revision) {
                    *seen = head.revision.saturating_sub(1);
                }
                outcome = outcome.and(self.catch_up(head));
            }
            outcome?;
            is_first = false;
        }
        Ok(())
    }

    /// Events come from the history, so that none is missed or repeated, whatever happened to the watch.
    fn catch_up(&mut self, Head { id, revision, event }: Head) -> Result<()> {
        let mut seen = self.seen.get(&id).copied().unwrap_or(0);
        let mut previous: Option<StoreRevision> = None;
        if let Some(event) = event.filter(|_| Some(revision) == seen.checked_add(1)) {
            self.announce(event);
            return Ok(());
        }
        while seen < revision && lock(&self.listeners).iter().any(|listener| listener.wants(&id)) {
            let page = self.backend.history(&id, seen + u64::from(previous.is_some()), revision)?;
            let before = seen;
            for next in page.revisions {
                if next.revision > seen {
                    self.announce(RawEvent {
                        event: StoreEvent::between(&id, previous.as_ref(), &next),
                        schema: page.schema.clone(),
                    });
                    seen = next.revision;
                }
                previous = Some(next);
            }
            if seen == before {
                break;
            }
        }
        self.seen.insert(id, seen.max(revision));
        Ok(())
    }

    fn announce(&mut self, event: RawEvent) {
        self.seen.insert(event.event.id.clone(), event.event.revision);
        let event = Arc::new(event);
        for listener in lock(&self.listeners).iter().filter(|listener| listener.wants(&event.event.id)) {
            if listener.events.push_event(event.clone()) {
                self.warnings
                    .send("a store's subscriber is far behind, so it gets an entry's latest changes as one".into());
            }
        }
    }
}

impl Listener {
    fn wants(&self, id: &str) -> bool {
        self.ids.is_empty() || self.ids.iter().any(|wanted| wanted == id)
    }
}
