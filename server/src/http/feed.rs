//! The store's events, rendered once and kept in one bounded buffer. A stream is only a place in that buffer, so
//! one that stalls holds up nothing and has no queue to grow.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex, Weak},
};

use axum::body::Bytes;
use dagstack_config::store::{Result, StoreEvent};
use dagstack_store::admin::{AdminStore, Listening, RawEvent};
use serde_json::json;
use tokio::{runtime::Handle, sync::watch};

use super::{lock, reply::rendered};

const KEPT_EVENTS: usize = 4096;
const KEPT_BYTES: usize = 16 * 1024 * 1024;

pub struct Feed {
    listening: Listening,
    log: Mutex<Log>,
    published: watch::Sender<()>,
    leases: Mutex<HashMap<Vec<String>, Weak<Lease>>>,
}

#[derive(Default)]
struct Log {
    frames: VecDeque<Frame>,
    bytes: usize,
    /// The number of the first frame.
    first: u64,
    /// Each entry's revision, as of the last frame.
    revisions: BTreeMap<String, u64>,
    /// When each of those was made.
    times: HashMap<String, u64>,
    /// Writes that have been acknowledged, and whose events are still on their way.
    expected: HashMap<String, u64>,
}

struct Frame {
    /// The event's `id:`. It is a hash, as a count would tell a limited token how many events it did not hear.
    name: String,
    entry: String,
    revision: u64,
    at: u64,
    whole: Bytes,
    masked: Bytes,
}

/// Which entries a stream hears of.
pub type Filter<'a> = &'a dyn Fn(&str) -> bool;

/// How far a stream has come.
pub struct Cursor {
    next: u64,
    /// Revisions that its `sync` has covered, though their frames come later.
    covered: HashMap<String, u64>,
}

/// The data of a `sync` event.
#[derive(serde::Serialize)]
pub struct Revisions {
    pub revisions: BTreeMap<String, u64>,
    /// When they were made, which tells two revisions of one number apart after a restore.
    times: BTreeMap<String, u64>,
}

/// What the server has heard of an entry: its revision, that one's time, and a write whose event is on its way.
#[derive(Clone, Copy, PartialEq)]
pub struct Announced([Option<u64>; 3]);

/// The buffer no longer has a stream's next frame.
pub struct Overrun;

/// Makes the server a subscriber of some entries, for their time to live.
pub struct Lease(Option<Listening>, Handle);

impl Feed {
    pub fn open(store: &AdminStore) -> Result<Feed> {
        let listening = store.listen(&[])?;
        let mut log = Log::default();
        for (id, revision, at) in listening.start() {
            log.revisions.insert(id.clone(), *revision);
            log.times.extend(at.map(|at| (id.clone(), at)));
        }
        Ok(Feed { listening, log: Mutex::new(log), published: Default::default(), leases: Mutex::default() })
    }

    /// Publishes events until the store closes. `before` runs ahead of each batch.
    pub fn pump(&self, before: impl Fn()) {
        let (queue, names) = (self.listening.queue(), RandomState::new());
        let mut number = 0_u64;
        while queue.wait(None) {
            let events: Vec<_> = std::iter::from_fn(|| queue.take()).collect();
            before();
            for raw in events {
                number += 1;
                let frame = Frame::of(format!("{:016x}", names.hash_one(number)), &raw);
                lock(&self.log).push(frame);
                self.published.send_replace(());
            }
            self.empty_leases();
        }
    }

    /// Notes a write whose event is still on its way, so that a stream that opens later does not get it as a change.
    pub fn expect(&self, id: &str, revision: u64) {
        let mut log = lock(&self.log);
        if revision > *log.revisions.get(id).max(log.expected.get(id)).unwrap_or(&0) {
            log.expected.insert(id.into(), revision);
        }
    }

    pub fn announced(&self, id: &str) -> Announced {
        let log = lock(&self.log);
        Announced([log.revisions.get(id), log.times.get(id), log.expected.get(id)].map(Option::<&u64>::copied))
    }

    pub fn watch(&self) -> watch::Receiver<()> {
        self.published.subscribe()
    }

    /// The place after the event of this name, if that is still kept.
    pub fn resume(&self, name: &[u8], hears: Filter<'_>) -> Option<Cursor> {
        let log = lock(&self.log);
        let at = log.frames.iter().rposition(|frame| frame.name.as_bytes() == name && hears(&frame.entry))?;
        Some(Cursor { next: log.first + at as u64 + 1, covered: HashMap::new() })
    }

    /// The place after the last event, and the revisions as of there.
    pub fn start(&self, only: &BTreeSet<String>, hears: Filter<'_>) -> (Cursor, Revisions) {
        let log = lock(&self.log);
        let heard = |(id, revision): (&String, &u64)| hears(id).then(|| (id.clone(), *revision));
        let mut revisions: BTreeMap<_, _> = if only.is_empty() {
            log.revisions.iter().filter_map(heard).collect()
        } else {
            only.iter().filter_map(|id| log.revisions.get_key_value(id)).filter_map(heard).collect()
        };
        let covered: HashMap<_, _> = log.expected.iter().filter_map(heard).collect();
        revisions.extend(covered.clone());
        let settled = revisions.keys().filter(|id| !covered.contains_key(*id));
        let times = settled.filter_map(|id| Some((id.clone(), *log.times.get(id)?))).collect();
        (Cursor { next: log.first + log.frames.len() as u64, covered }, Revisions { revisions, times })
    }

    pub fn next(&self, cursor: &mut Cursor, hears: Filter<'_>, is_masked: bool) -> Result<Option<Bytes>, Overrun> {
        let log = lock(&self.log);
        for frame in log.frames.range(cursor.next.checked_sub(log.first).ok_or(Overrun)? as usize..) {
            cursor.next += 1;
            let covered = cursor.covered.get(&frame.entry).copied();
            if covered.is_some_and(|covered| frame.revision >= covered) {
                cursor.covered.remove(&frame.entry);
            }
            if hears(&frame.entry) && covered.is_none_or(|covered| frame.revision > covered) {
                return Ok(Some(if is_masked { &frame.masked } else { &frame.whole }.clone()));
            }
        }
        Ok(None)
    }

    /// The lease that the streams of these entries share. It blocks.
    pub fn lease(&self, store: &AdminStore, ids: Vec<String>) -> Result<Arc<Lease>> {
        if let Some(shared) = lock(&self.leases).get(&ids).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let listening = store.listen(&Vec::from_iter(ids.iter().map(String::as_str)))?;
        let new = Arc::new(Lease(Some(listening), Handle::current()));
        let mut leases = lock(&self.leases);
        let lease = leases.get(&ids).and_then(Weak::upgrade).unwrap_or(new);
        leases.insert(ids, Arc::downgrade(&lease));
        Ok(lease)
    }

    /// Discards the leases' events. Each lease is a subscription, whose queue would otherwise grow.
    fn empty_leases(&self) {
        lock(&self.leases).retain(|_, lease| {
            let Some(lease) = lease.upgrade() else { return false };
            lease.0.iter().for_each(|listening| while listening.queue().take().is_some() {});
            true
        });
    }
}

impl Log {
    fn push(&mut self, frame: Frame) {
        if self.expected.get(&frame.entry).is_some_and(|expected| frame.revision >= *expected) {
            self.expected.remove(&frame.entry);
        }
        self.revisions.insert(frame.entry.clone(), frame.revision);
        self.times.insert(frame.entry.clone(), frame.at);
        self.bytes += frame.whole.len();
        self.frames.push_back(frame);
        while self.frames.len() > KEPT_EVENTS || self.bytes > KEPT_BYTES {
            self.bytes -= self.frames.pop_front().map_or(0, |oldest| oldest.whole.len());
            self.first += 1;
        }
    }
}

impl Frame {
    fn of(name: String, raw: &RawEvent) -> Frame {
        let StoreEvent { kind, id, revision, at, by, .. } = &raw.event;
        let head = format!("event: {}\nid: {name}\n", json!(kind).as_str().unwrap_or_default());
        let mut masked = json!({"kind": kind, "id": id, "revision": revision, "at": at, "by": by});
        raw.rollout.iter().for_each(|rollout| masked["rollout"] = json!(rollout));
        let masked = message(&head, &masked);
        Frame { name, entry: id.clone(), revision: *revision, at: *at, whole: message(&head, raw), masked }
    }
}

/// A server-sent event. JSON has no line break, so no value can end it early.
pub fn message(head: &str, data: &impl serde::Serialize) -> Bytes {
    [head.as_bytes(), b"data: ", &rendered(data), b"\n\n"].concat().into()
}

impl Drop for Lease {
    /// Ends the subscription off the reactor, as that may take a request to etcd.
    fn drop(&mut self) {
        let listening = self.0.take();
        self.1.spawn_blocking(move || drop(listening));
    }
}
