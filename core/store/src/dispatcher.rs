//! Turns the revisions that a backend reports into events, and hands them to the subscribers of one process.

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
    Queue, RawEvent, Result, StoreError, StoreErrorCode, StoreEvent, StoreRevision,
    backend::{Backend, Head, Watch},
    queue::Warnings,
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

pub(super) type Events = Arc<Queue<Arc<RawEvent>>>;

/// An entry's id, a revision of it, and when that was made.
pub(super) type Start = (String, u64, Option<u64>);

#[derive(Default)]
pub(super) struct EventDispatcher {
    subscribers: Arc<Mutex<Subscribers>>,
    /// It is apart from `subscribers`, because it stays locked during the request that starts the watch.
    running: Mutex<Running>,
    /// The signals that stop the layers when the store closes. Each layer has a watch of its own.
    layers: Mutex<Vec<Weak<Signal>>>,
}

#[derive(Default)]
struct Running {
    thread: Option<Task>,
    holds: foldhash::HashMap<Vec<String>, Weak<Mutex<Worker>>>,
    is_closed: bool,
}

/// Who listens, and what they have heard. One lock guards both, so no entry is wanted before its revision is known.
#[derive(Default)]
struct Subscribers {
    members: Vec<Subscriber>,
    /// The last revision that was announced, or that no one is to hear of.
    seen: foldhash::HashMap<String, Seen>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    revision: u64,
    at: Option<u64>,
}

impl Seen {
    /// Whether `head` cannot follow this revision, which means that the store was restored or emptied.
    fn contradicts(self, head: &Head) -> bool {
        head.revision < self.revision
            || (head.revision == self.revision && head.at.zip(self.at).is_some_and(|(now, then)| now != then))
    }
}

struct Subscriber {
    /// Empty for every entry.
    ids: BTreeSet<String>,
    events: Events,
    _hold: Option<Arc<Mutex<Worker>>>,
}

impl EventDispatcher {
    /// Every change after this returns is heard. It also gives the revisions so far.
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
        let mut watch = running.thread.is_none().then(|| backend.watch()).transpose()?;
        let heads = match &mut watch {
            Some(watch) => {
                let own = (!ids.is_empty()).then(|| ids.to_vec());
                watch.narrow(Box::new(move || own.clone()));
                watch.next()?
            }
            None if lock(&self.subscribers).covers(ids) => Vec::new(),
            None => backend.heads(ids)?,
        };
        let events = Events::default();
        let subscriber = Subscriber { ids: ids.iter().cloned().collect(), events: events.clone(), _hold: hold };
        let start = lock(&self.subscribers).join(subscriber, heads);
        if let Some(watch) = watch {
            let thread = WatchThread {
                backend: backend.clone(),
                subscribers: self.subscribers.clone(),
                warnings: warnings.clone(),
            };
            running.thread =
                Some(Task::spawn("dagstack-store", |signal| thread.run(watch, signal)).map_err(StoreError::adapter)?);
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
        let gone: Vec<Subscriber> = lock(&self.subscribers)
            .members
            .extract_if(.., |subscriber| Arc::ptr_eq(&subscriber.events, events))
            .collect();
        drop(gone);
        running.holds.retain(|_, hold| hold.strong_count() > 0);
        if lock(&self.subscribers).members.is_empty() {
            running.thread = None;
            lock(&self.subscribers).seen = Default::default();
        }
    }

    pub fn close(&self) {
        let layers = std::mem::take(&mut *lock(&self.layers));
        layers.iter().filter_map(Weak::upgrade).for_each(|layer| layer.stop());
        let mut running = lock(&self.running);
        let members = std::mem::take(&mut *lock(&self.subscribers)).members;
        members.iter().for_each(|subscriber| subscriber.events.close());
        *running = Running { is_closed: true, ..Running::default() };
        drop(running);
    }
}

/// Follows the backend for as long as anyone subscribes.
struct WatchThread {
    backend: Arc<dyn Backend>,
    subscribers: Arc<Mutex<Subscribers>>,
    warnings: Warnings,
}

impl WatchThread {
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
        let subscribers = self.subscribers.clone();
        watch.narrow(Box::new(move || lock(&subscribers).wanted()));
        while !signal.is_stopped() {
            let mut heads = watch.next()?;
            if std::mem::take(&mut is_new) {
                heads.extend(lock(&self.subscribers).missing_from(&heads));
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
    fn subscribers(&self, signal: &Signal) -> Option<MutexGuard<'_, Subscribers>> {
        Some(lock(&self.subscribers)).filter(|_| !signal.is_stopped())
    }

    /// Revisions start again in a store that was restored or emptied. Its newest revision is then news, whatever
    /// its number. Gives the head to catch up with.
    fn rewound(&self, head: Head, signal: &Signal) -> Result<Head> {
        let Some(mut subscribers) = self.subscribers(signal) else { return Ok(head) };
        let (seen, id) = (subscribers.seen(&head.id), &head.id);
        if !seen.contradicts(&head) {
            return Ok(head);
        }
        if !subscribers.wants(id) {
            subscribers.seen.insert(id.clone(), Seen { revision: head.revision, at: head.at });
            return Ok(head);
        }
        drop(subscribers);
        // The head may just be late, so the history decides.
        let (revision, at) = match self.backend.history(id, seen.revision, seen.revision) {
            Ok(page) => (page.latest, page.revisions.first().map(|past| past.at)),
            Err(error) if error.code == StoreErrorCode::NotFound => (0, None),
            Err(error) => return Err(error),
        };
        let newest = Head { id: head.id, revision, at, event: None };
        if let Some(mut subscribers) = self.subscribers(signal).filter(|_| seen.contradicts(&newest)) {
            match revision.checked_sub(1) {
                Some(revision) => drop(subscribers.seen.insert(newest.id.clone(), Seen { revision, at: None })),
                None => subscribers.announce(RawEvent::plain(StoreEvent::lost(&newest.id), None), &self.warnings),
            }
        }
        Ok(Head { at: None, ..newest })
    }

    /// Events come from the history, so that none is missed or repeated, whatever happened to the watch.
    fn catch_up(&self, head: Head, signal: &Signal) -> Result<()> {
        let Head { id, revision, at, event } = head;
        let is_next =
            |subscribers: &MutexGuard<'_, Subscribers>| Some(revision) == subscribers.seen(&id).revision.checked_add(1);
        if let Some(event) = event
            && let Some(mut subscribers) = self.subscribers(signal).filter(is_next)
        {
            subscribers.announce(event, &self.warnings);
            return Ok(());
        }
        let mut previous: Option<StoreRevision> = None;
        while let Some(seen) =
            self.subscribers(signal).and_then(|mut subscribers| subscribers.lag(&id, Seen { revision, at }))
        {
            previous = previous.filter(|previous| previous.revision == seen);
            let page = self.backend.history(&id, seen + u64::from(previous.is_some()), revision)?;
            let Some(mut subscribers) = self.subscribers(signal) else { break };
            for next in page.revisions {
                if next.revision > subscribers.seen(&id).revision {
                    let event = RawEvent::between(&id, previous.as_ref(), &next, page.schema.clone());
                    subscribers.announce(event, &self.warnings);
                }
                previous = Some(next);
            }
            if subscribers.seen(&id).revision == seen {
                subscribers.seen.insert(id.clone(), Seen { revision, at });
            }
        }
        Ok(())
    }
}

impl Subscribers {
    /// Adds a subscriber. For an entry that no one wanted so far, its events start after `heads`.
    fn join(&mut self, subscriber: Subscriber, heads: Vec<Head>) -> Vec<Start> {
        for Head { id, revision, at, .. } in heads {
            if !self.wants(&id) {
                self.seen.insert(id, Seen { revision, at });
            }
        }
        let every = self.seen.iter().take_while(|_| subscriber.ids.is_empty());
        let named = subscriber.ids.iter().filter_map(|id| self.seen.get_key_value(id));
        let known = every.chain(named).filter(|(_, seen)| seen.revision > 0);
        let start = known.map(|(id, seen)| (id.clone(), seen.revision, seen.at)).collect();
        self.members.push(subscriber);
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

    /// The last revision announced, if it is behind `newest`. An entry that no one wants skips ahead instead.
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
        for subscriber in self.members.iter().filter(|subscriber| subscriber.wants(&event.event.id)) {
            if crate::queue::push_event(&subscriber.events, event.clone()) {
                warnings.send("a store's subscriber is far behind, so it gets an entry's latest changes as one".into());
            }
        }
    }

    fn wants(&self, id: &str) -> bool {
        self.members.iter().any(|subscriber| subscriber.wants(id))
    }

    /// Whether a subscriber to `ids` would want nothing new.
    fn covers(&self, ids: &[String]) -> bool {
        self.members.iter().any(|subscriber| subscriber.ids.is_empty())
            || (!ids.is_empty() && ids.iter().all(|id| self.wants(id)))
    }

    /// The ids that anyone subscribes to, or `None` if someone subscribes to every entry.
    fn wanted(&self) -> Option<Vec<String>> {
        let lists = self.members.iter().map(|subscriber| Some(&subscriber.ids).filter(|ids| !ids.is_empty()));
        let distinct: BTreeSet<&String> = lists.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        Some(distinct.into_iter().cloned().collect())
    }
}

impl Subscriber {
    fn wants(&self, id: &str) -> bool {
        self.ids.is_empty() || self.ids.contains(id)
    }
}
