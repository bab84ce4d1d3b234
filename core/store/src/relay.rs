//! Turns a backend's news into events, and hands them to the subscriptions of one process.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::{Duration, Instant},
};

use dagstack_engine::{
    sync::lock,
    task::{Signal, Task, Worker, backoff},
};

use crate::{
    Queue, RawEvent, Result, StoreError, StoreErrorCode, StoreEvent, StoreRevision, Warnings,
    backend::{Backend, Head, Watch},
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

pub(super) type Events = Arc<Queue<Arc<RawEvent>>>;

/// An entry's id, a revision of it, and when that was made.
pub(super) type Start = (String, u64, Option<u64>);

#[derive(Default)]
pub(super) struct Hub {
    audience: Arc<Mutex<Audience>>,
    /// Held while the relay starts, which takes a request.
    running: Mutex<Running>,
    /// End the waits of the layers, which have watches of their own.
    layers: Mutex<Vec<Weak<Signal>>>,
}

#[derive(Default)]
struct Running {
    relay: Option<Task>,
    holds: foldhash::HashMap<Vec<String>, Weak<Mutex<Worker>>>,
    is_closed: bool,
}

/// Under one lock, so that an entry is never wanted before its revision is known.
#[derive(Default)]
struct Audience {
    listeners: Vec<Listener>,
    /// The last revision that was announced, or that no one is to hear of.
    seen: foldhash::HashMap<String, Seen>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    revision: u64,
    at: Option<u64>,
}

impl Seen {
    /// Whether a store that has reached this could not also be at `head`.
    fn contradicts(self, head: &Head) -> bool {
        head.revision < self.revision
            || (head.revision == self.revision && head.at.zip(self.at).is_some_and(|(now, then)| now != then))
    }
}

struct Listener {
    /// Empty for every entry.
    ids: BTreeSet<String>,
    events: Events,
    _hold: Option<Arc<Mutex<Worker>>>,
}

impl Hub {
    /// Every change after this returns is heard. A listener to every entry also gets the revisions so far.
    pub fn listen(
        &self,
        backend: &Arc<dyn Backend>,
        ids: &[String],
        warnings: &Warnings,
    ) -> Result<(Events, Vec<Start>)> {
        let mut running = lock(&self.running);
        if running.is_closed {
            return Err(StoreError::adapter("the store is closed"));
        }
        let hold = match running.holds.get(ids).and_then(Weak::upgrade) {
            None if !ids.is_empty() => Some(Arc::new(Mutex::new(backend.hold(ids)?))),
            shared => shared,
        };
        running.holds.extend(hold.iter().map(|hold| (ids.to_vec(), Arc::downgrade(hold))));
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
        let listener = Listener { ids: ids.iter().cloned().collect(), events: events.clone(), _hold: hold };
        let start = lock(&self.audience).join(listener, heads);
        if let Some(watch) = watch {
            let relay = Relay { backend: backend.clone(), audience: self.audience.clone(), warnings: warnings.clone() };
            running.relay =
                Some(Task::spawn("dagstack-store", |signal| relay.run(watch, signal)).map_err(StoreError::adapter)?);
        }
        Ok((events, start))
    }

    pub fn stop_at_close(&self, signal: &Arc<Signal>) {
        let mut layers = lock(&self.layers);
        layers.retain(|layer| layer.strong_count() > 0);
        layers.push(Arc::downgrade(signal));
    }

    pub fn forget(&self, events: &Events) {
        events.close();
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
        let layers = std::mem::take(&mut *lock(&self.layers));
        layers.iter().filter_map(Weak::upgrade).for_each(|layer| layer.stop());
        let mut running = lock(&self.running);
        let listeners = std::mem::take(&mut *lock(&self.audience)).listeners;
        listeners.iter().for_each(|listener| listener.events.close());
        *running = Running { is_closed: true, ..Running::default() };
        drop(running);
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
            let is_new = first.is_none();
            let watch = first.take().map_or_else(|| self.backend.watch(), Ok);
            let Err(error) = watch.and_then(|watch| self.follow(watch, is_new, signal)) else {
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

    /// `is_new` says that the watch has yet to give its first list, which has every entry.
    fn follow(&self, mut watch: Box<dyn Watch>, mut is_new: bool, signal: &Signal) -> Result<()> {
        signal.on_stop(watch.interrupt());
        let audience = self.audience.clone();
        watch.narrow(Box::new(move || lock(&audience).wanted()));
        while !signal.is_stopped() {
            let mut heads = watch.next()?;
            if std::mem::take(&mut is_new) {
                heads.extend(lock(&self.audience).missing_from(&heads));
            }
            // An entry that fails holds back no other.
            let mut outcome = Ok(());
            for head in heads.into_iter().take_while(|_| !signal.is_stopped()) {
                outcome = outcome.and(self.rewound(head, signal).and_then(|head| self.catch_up(head, signal)));
            }
            outcome?;
        }
        Ok(())
    }

    /// A thread that is stopping must not deliver events to the subscribers of the next one.
    fn audience(&self, signal: &Signal) -> Option<MutexGuard<'_, Audience>> {
        Some(lock(&self.audience)).filter(|_| !signal.is_stopped())
    }

    /// Revisions start again in a store that was restored or emptied. Its newest revision is then news, whatever
    /// its number. Gives the head to catch up with.
    fn rewound(&self, head: Head, signal: &Signal) -> Result<Head> {
        let Some(mut audience) = self.audience(signal) else { return Ok(head) };
        let (seen, id) = (audience.seen(&head.id), &head.id);
        if !seen.contradicts(&head) {
            return Ok(head);
        }
        if !audience.wants(id) {
            audience.seen.insert(id.clone(), Seen { revision: head.revision, at: head.at });
            return Ok(head);
        }
        drop(audience);
        // The head may just be late, so the history decides.
        let (revision, at) = match self.backend.history(id, seen.revision, seen.revision) {
            Ok(page) => (page.latest, page.revisions.first().map(|past| past.at)),
            Err(error) if error.code == StoreErrorCode::NotFound => (0, None),
            Err(error) => return Err(error),
        };
        let newest = Head { id: head.id, revision, at, event: None };
        if let Some(mut audience) = self.audience(signal).filter(|_| seen.contradicts(&newest)) {
            match revision.checked_sub(1) {
                Some(revision) => drop(audience.seen.insert(newest.id.clone(), Seen { revision, at: None })),
                None => {
                    audience.announce(RawEvent { event: StoreEvent::lost(&newest.id), schema: None }, &self.warnings)
                }
            }
        }
        Ok(Head { at: None, ..newest })
    }

    /// Events come from the history, so that none is missed or repeated, whatever happened to the watch.
    fn catch_up(&self, head: Head, signal: &Signal) -> Result<()> {
        let Head { id, revision, at, event } = head;
        let is_next =
            |audience: &MutexGuard<'_, Audience>| Some(revision) == audience.seen(&id).revision.checked_add(1);
        if let Some(event) = event
            && let Some(mut audience) = self.audience(signal).filter(is_next)
        {
            audience.announce(event, &self.warnings);
            return Ok(());
        }
        let mut previous: Option<StoreRevision> = None;
        while let Some(seen) = self.audience(signal).and_then(|mut audience| audience.lag(&id, Seen { revision, at })) {
            previous = previous.filter(|previous| previous.revision == seen);
            let page = self.backend.history(&id, seen + u64::from(previous.is_some()), revision)?;
            let Some(mut audience) = self.audience(signal) else { break };
            for next in page.revisions {
                if next.revision > audience.seen(&id).revision {
                    let event = StoreEvent::between(&id, previous.as_ref(), &next);
                    audience.announce(RawEvent { event, schema: page.schema.clone() }, &self.warnings);
                }
                previous = Some(next);
            }
            if audience.seen(&id).revision == seen {
                audience.seen.insert(id.clone(), Seen { revision, at });
            }
        }
        Ok(())
    }
}

impl Audience {
    /// Of an entry that no one wanted so far, it hears what follows `heads`.
    fn join(&mut self, listener: Listener, heads: Vec<Head>) -> Vec<Start> {
        for Head { id, revision, at, .. } in heads {
            if !self.wants(&id) {
                self.seen.insert(id, Seen { revision, at });
            }
        }
        let known = self.seen.iter().take_while(|_| listener.ids.is_empty()).filter(|(_, seen)| seen.revision > 0);
        let start = known.map(|(id, seen)| (id.clone(), seen.revision, seen.at)).collect();
        self.listeners.push(listener);
        start
    }

    fn seen(&self, id: &str) -> Seen {
        self.seen.get(id).copied().unwrap_or_default()
    }

    /// The entries that have been seen, and that a whole list of `heads` lacks.
    fn missing_from(&self, heads: &[Head]) -> Vec<Head> {
        let listed: foldhash::HashSet<&String> = heads.iter().map(|head| &head.id).collect();
        self.seen.keys().filter(|id| !listed.contains(id)).map(|id| Head::of(id, None)).collect()
    }

    /// The revision seen, if there is more to announce up to `newest`. What no one wants counts as seen.
    fn lag(&mut self, id: &str, newest: Seen) -> Option<u64> {
        let seen = Some(self.seen(id).revision).filter(|seen| *seen < newest.revision)?;
        if !self.wants(id) {
            self.seen.insert(id.into(), newest);
            return None;
        }
        Some(seen)
    }

    fn announce(&mut self, event: RawEvent, warnings: &Warnings) {
        self.seen.insert(event.event.id.clone(), Seen { revision: event.event.revision, at: Some(event.event.at) });
        let event = Arc::new(event);
        for listener in self.listeners.iter().filter(|listener| listener.wants(&event.event.id)) {
            if crate::queue::push_event(&listener.events, event.clone()) {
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
        self.ids.is_empty() || self.ids.contains(id)
    }
}
