//! Follows one remote source: the one loop for waiting, retrying and reporting.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use dagstack_values::{Map, Value};

use super::{
    Engine, Host, Notice,
    engine_state::{EngineState, Fetched, Plan, Stamp},
    layer_source::{Feed, Raw, Reading},
    missed,
    order::{Ordered, ReadOrder},
    pending_updates::PendingUpdates,
    verdicts::PartVerdicts,
};
use crate::{
    source::{Link, Outcome, Payload, Served, Session},
    sync::{PerProcess, lock},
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
    /// The session that the load opened. The follower continues it, so that nothing is read twice.
    pub session: Mutex<Option<Box<dyn Session>>>,
    order: PerProcess<ReadOrder>,
}

/// The reading of a source's own layer source.
pub(super) fn reading(link: &Link, served: Outcome<Served>) -> Reading {
    let raw = match served {
        Ok(Served { payload: Payload::Parts(_), .. }) => {
            Raw::new(link.origin.clone(), Ok(Value::from(Map::default()).into()))
        }
        Ok(Served { payload, revision }) => {
            let root = payload.parse(&link.origin, link.options.interpolate);
            Raw { payload: Some(payload), revision, ..Raw::new(link.origin.clone(), root) }
        }
        Err(failure) => Raw::new(link.origin.clone(), Err(link.error(failure))),
    };
    Some(Arc::new(raw))
}

/// The readings of the source's parts, if it has any, followed by its own.
fn readings(
    link: &Link,
    known: &EngineState,
    layer_source: usize,
    stamp: Stamp,
    served: Outcome<Served>,
) -> Vec<Fetched> {
    let parts = served.as_ref().map_or(&[][..], |served| served.payload.parts());
    let first = layer_source - parts.len();
    let of_part = |(at, part)| missed::reading(link, part, known.revision_seen(at));
    let mut readings: Vec<_> = (first..).zip(parts).map(of_part).collect();
    readings.push(reading(link, served));
    (first..).zip(readings).map(|(layer_source, reading)| Fetched { layer_source, stamp, reading }).collect()
}

impl Followed {
    pub fn new(link: Link) -> Followed {
        Followed { link, session: Mutex::default(), order: PerProcess::default() }
    }

    /// Reads everything for a reload, in a session of its own.
    pub fn reload(&self, known: &EngineState, layer_source: usize) -> Vec<Fetched> {
        let (link, order) = (&self.link, self.order.get());
        let asked = order.begin_reload();
        match order.read(Some(asked), || link.open().map(|(session, payload)| session.served(payload))) {
            Ok(Ordered { served, stamp, .. }) => readings(link, known, layer_source, stamp, Ok(served)),
            Err(failure) => readings(link, known, layer_source, asked, Err(failure)),
        }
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
        for (layer_source, Followed { link, session, order }) in plan.remotes() {
            workers.extend(link.server.lease());
            let session = if is_first { lock(session).take() } else { None };
            if plan.watch == Some(false) {
                continue;
            }
            let (engine_state, parts) = (self.shared.engine_state.clone(), plan.parts_of(layer_source));
            lock(&runtime.observers).extend(link.server.observe(Box::new(PartVerdicts { engine_state, parts })));
            let follower = Follower {
                link: link.clone(),
                layer_source,
                order: order.get(),
                engine_state: self.shared.engine_state.clone(),
                pending: runtime.pending.clone(),
            };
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
}

impl Plan {
    pub fn remotes(&self) -> impl Iterator<Item = (usize, &Followed)> {
        self.layer_sources.iter().enumerate().filter_map(|(at, layer_source)| match &layer_source.feed {
            Feed::Remote(followed) => Some((at, &**followed)),
            _ => None,
        })
    }
}

struct Follower {
    link: Link,
    layer_source: usize,
    order: Arc<ReadOrder>,
    engine_state: Arc<ArcSwap<EngineState>>,
    pending: Arc<PendingUpdates>,
}

impl Follower {
    fn deliver(&self, stamp: Stamp, served: Outcome<Served>) {
        self.pending.put(readings(&self.link, &self.engine_state.load_full(), self.layer_source, stamp, served));
    }

    fn run(self, mut session: Option<Box<dyn Session>>, signal: &Signal) {
        let mut failures = 0;
        let mut reported = None;
        loop {
            let began = Instant::now();
            let mut has_read = session.is_some();
            let Err(failure) = self.converse(session.take(), &mut has_read, signal) else { return };
            // A reload may have got through meanwhile, and marked the source as healthy.
            reported = reported.filter(|(_, at)| !has_read && !self.order.has_reloaded_since(*at));
            failures = if has_read && began.elapsed() > HEALTHY_AFTER { 1 } else { failures + 1 };
            // A watch that breaks is routine. It is an outage when it has gone silent or no new session can read,
            // and is reported once.
            let is_outage = !has_read || failures > 2 || failure.is_silence();
            let kind = std::mem::discriminant(&failure);
            if is_outage && reported.is_none_or(|(known, _)| known != kind) && !signal.is_stopped() {
                let stamp = Stamp::now();
                reported = Some((kind, stamp));
                self.deliver(stamp, Err(failure));
            }
            if !signal.sleep(backoff(failures, FIRST_RETRY, LONGEST_RETRY)) {
                return;
            }
        }
    }

    /// Goes on until the session fails or the task is stopped.
    fn converse(&self, session: Option<Box<dyn Session>>, has_read: &mut bool, signal: &Signal) -> Outcome<()> {
        let mut session = session.map_or_else(|| self.link.server.clone().session(&self.link.options), Ok)?;
        signal.on_stop(session.interrupt());
        // The load's own read came before any reload.
        let (mut since, mut last) = (Stamp::default(), None);
        let mut next = (!*has_read).then(|| self.order.read(None, || session.read_served())).transpose()?;
        *has_read = true;
        while !signal.is_stopped() {
            if let Some(Ordered { served, since: read_at, stamp }) = next {
                (since, last) = (read_at, Some(served.clone()));
                self.deliver(stamp, Ok(served));
            }
            let began = Instant::now();
            let changed = session.wait(signal)?.map(|payload| session.served(payload));
            let changed = changed.filter(|served| last.as_ref() != Some(served));
            if changed.is_none() && !signal.sleep(SHORTEST_WAIT.saturating_sub(began.elapsed())) {
                break;
            }
            next = changed.and_then(|served| self.order.watched(since, served));
            // The reload may have failed, or have seen newer content than this session has.
            if next.is_none() && self.order.has_reloaded_since(since) {
                next = Some(self.order.read(None, || session.read_served())?);
            }
        }
        Ok(())
    }
}
