//! Subscriptions to the changes of entries.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, Weak},
    thread,
};

use dagstack_engine::sync::{PerProcess, lock};
use dagstack_values::{Environment, Value};

use super::{Shared, Store};
use crate::{
    Queue, RawEvent, Result, StoreError, StoreEvent, StoreEventKind, check_id,
    dispatcher::{Events, Start},
    reporting::{Following, Subscribed},
};

/// The changes that wait for one subscriber. It ends when it is dropped, or when the store closes.
pub struct Listening {
    shared: Weak<Shared>,
    events: Events,
    kinds: Vec<StoreEventKind>,
    /// The last value that was given for each entry. A forked child starts afresh, as the lock may have been held.
    last_heard: PerProcess<Mutex<foldhash::HashMap<String, Value>>>,
    process: u32,
    start: Vec<Start>,
    /// Present if it counts among the instances of its entry.
    reported: Option<Following<Subscribed>>,
}

/// A registered callback. It stays registered when this is dropped.
#[derive(Clone)]
pub struct StoreSubscription(Arc<Listening>);

impl Store {
    /// Calls `callback`, on a thread of its own, with each change to the entry `id`, or to any if that is `None`.
    /// `kinds` limits the events, unless it is empty.
    pub fn subscribe(
        &self,
        id: Option<&str>,
        kinds: &[StoreEventKind],
        mut callback: impl FnMut(StoreEvent) + Send + 'static,
    ) -> Result<StoreSubscription> {
        let listening = Arc::new(self.follow(id, kinds, None)?);
        let (taker, environment) = (listening.clone(), self.environment.clone());
        let deliver = move || {
            while taker.queue().wait(None) {
                let Some(event) = taker.take(&*environment) else { continue };
                let has_failed = catch_unwind(AssertUnwindSafe(|| callback(event))).is_err();
                taker.note_handled(has_failed);
                if has_failed {
                    log::error!(target: crate::queue::LOG_TARGET, "a store subscription's callback panicked");
                }
            }
        };
        thread::Builder::new().name("dagstack-notify".into()).spawn(deliver).map_err(StoreError::adapter)?;
        Ok(StoreSubscription(listening))
    }

    /// As [`subscribe`](Self::subscribe), for a host that takes the events itself, and says how its callback
    /// [fared](Listening::note_handled). In a forked child, it goes on from the `parent`'s subscription.
    #[doc(hidden)]
    pub fn follow(&self, id: Option<&str>, kinds: &[StoreEventKind], parent: Option<&Listening>) -> Result<Listening> {
        let mut listening = self.listen(id.as_slice(), kinds)?;
        if let Some(id) = id.filter(|_| kinds.is_empty() || kinds.contains(&StoreEventKind::Updated)) {
            let revision = listening.start.first().map_or(0, |(_, revision, _)| *revision);
            listening.reported = self.shared.reporter.follow_subscription(id, revision);
        }
        if let Some(inherited) = parent.and_then(|parent| parent.reported.as_ref()) {
            listening.report(|own| own.inherit(&inherited.follower));
        }
        Ok(listening)
    }

    /// Queues the events, and makes this process no instance. No ids means every entry.
    /// Only naming an entry counts for its time to live. A forked child must listen again.
    #[doc(hidden)]
    pub fn listen(&self, ids: &[&str], kinds: &[StoreEventKind]) -> Result<Listening> {
        ids.iter().try_for_each(|id| check_id(id))?;
        let shared = self.open_shared()?;
        let ids: Vec<String> = ids.iter().map(|id| id.to_string()).collect();
        let (events, start) = shared.dispatcher.get().listen(&shared.backend, &ids, &shared.warnings)?;
        let (shared, last_heard) = (Arc::downgrade(shared), PerProcess::default());
        let (kinds, process) = (kinds.to_vec(), std::process::id());
        Ok(Listening { shared, events, kinds, last_heard, process, start, reported: None })
    }
}

impl Listening {
    /// The revisions that its events follow, each with its time.
    pub fn start(&self) -> &[Start] {
        &self.start
    }

    /// The queue itself, for waiting on it, and for taking events with their templates as stored, of every kind.
    pub fn queue(&self) -> &Queue<Arc<RawEvent>> {
        &self.events
    }

    /// The next event that this reader is to hear, expanded. It blocks only to fetch a secret.
    pub fn take(&self, environment: &dyn Environment) -> Option<StoreEvent> {
        let (shared, heard) = (self.shared.upgrade()?, self.last_heard.get());
        while let Some(raw) = self.events.take() {
            // A subscriber that is no instance could not say that a staged value is bad.
            let own = self.reported.as_ref().and_then(|_| {
                shared.help_conduct(&raw.event.id, raw.rollout.as_ref());
                shared.own_event(&raw)
            });
            let raw = own.as_ref().unwrap_or(&raw);
            let last_heard = lock(&heard).get(&raw.event.id).cloned();
            let revision = raw.event.revision;
            let event = match shared.reading.hear(raw, last_heard, environment) {
                Ok(Some(event)) => event,
                Ok(None) => {
                    self.report(|own| own.pass_over(revision));
                    continue;
                }
                Err(error) => {
                    self.report(|own| own.cannot_read(revision, &error));
                    continue;
                }
            };
            if event.kind == StoreEventKind::Deleted {
                lock(&heard).remove(&event.id);
            } else {
                lock(&heard).insert(event.id.clone(), event.new_value.clone());
            }
            if (self.kinds.is_empty() || self.kinds.contains(&event.kind)) && !self.events.is_closed() {
                self.report(|own| own.begin(&event));
                self.reported.iter().filter(|_| event.old_value != event.new_value).for_each(Following::note_new_value);
                return Some(event);
            }
            self.report(|own| own.pass_over(revision));
        }
        None
    }

    /// Says that the callback has returned from the event that was taken last, or has failed at it.
    pub fn note_handled(&self, has_failed: bool) {
        self.report(|own| own.finish(has_failed));
    }

    fn report(&self, change: impl FnOnce(&Subscribed) -> bool) {
        if let Some(reported) = &self.reported {
            reported.update(change);
        }
    }

    /// Ends it. It may be called again.
    pub fn close(&self) {
        self.reported.iter().for_each(Following::release);
        // In a forked child, the locks and the lease are the parent's.
        if let Some(shared) = self.shared.upgrade().filter(|_| self.process == std::process::id()) {
            shared.dispatcher.get().forget(&self.events);
        }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.close();
    }
}

impl StoreSubscription {
    /// Ends it without waiting, so one call that was already handed over may still run.
    /// It may be called again, and from the callback.
    pub fn unsubscribe(&self) {
        self.0.close();
    }
}
