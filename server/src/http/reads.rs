//! Reads of one entry, which are most of a server's work.
//!
//! A reading is used again while the entry's fingerprint stays the same. Without a fingerprint, the requests that
//! arrive during one reading share the next.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Instant,
};

use dagstack_store::admin::Fingerprint;

use super::{App, blocking, feed::Announced, lock, reply::Refusal};

/// All readings are forgotten when they pass this.
const KEPT_BYTES: usize = 8 * 1024 * 1024;
/// About how much memory a cached entry takes beside its reading.
const OVERHEAD_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// Never stale, whoever wrote last.
    Newest,
    /// As a library's layer is: etcd is read only when its watch tells of a change, and while the store cannot be
    /// read, the last good reading stays.
    Followed,
}

/// Reads an entry, and gives about how many bytes the result takes.
pub type Read<T> = fn(&App, &str) -> Result<(T, usize), Refusal>;

pub struct Reads<T>(Mutex<CachedEntries<T>>);

struct CachedEntries<T> {
    by_id: HashMap<String, Arc<CachedEntry<T>>>,
    bytes: usize,
}

struct CachedEntry<T> {
    last: Mutex<Option<LastRead<T>>>,
    turn: tokio::sync::Mutex<()>,
}

struct LastRead<T> {
    began: Instant,
    fingerprint: Option<Fingerprint>,
    announced: Option<Announced>,
    /// Of the last reading that succeeded, with its size.
    good: Option<(T, usize)>,
    failure: Option<Refusal>,
}

impl<T> Default for Reads<T> {
    fn default() -> Self {
        Reads(Mutex::new(CachedEntries { by_id: HashMap::new(), bytes: 0 }))
    }
}

impl<T: Clone + Send + 'static> Reads<T> {
    pub async fn get(&self, app: &Arc<App>, id: &str, freshness: Freshness, read: Read<T>) -> Result<T, Refusal> {
        let (arrived, fingerprint, cached) = (Instant::now(), app.store.fingerprint(id), self.cached(id));
        let announced = app.store.dot_folder().is_none().then(|| app.feed.announced(id));
        let current = || {
            let is_unchanged = |last: &LastRead<T>| {
                (fingerprint.is_some() && last.fingerprint == fingerprint)
                    || (freshness == Freshness::Followed && announced.is_some() && last.announced == announced)
            };
            let is_current = |last: &&LastRead<T>| last.began > arrived || is_unchanged(last);
            lock(&cached.last).as_ref().filter(is_current).map(|last| last.result(freshness))
        };
        if let Some(result) = current() {
            return result;
        }
        let _turn = cached.turn.lock().await;
        if let Some(result) = current() {
            return result;
        }
        let (began, id) = (Instant::now(), id.to_owned());
        let reading = blocking(app, move |app| read(app, &id)).await;
        let mut last = lock(&cached.last);
        let (earlier, earlier_mark) = last.take().map_or((None, None), |last| (last.good, last.announced));
        let now = match reading {
            Ok((value, bytes)) => {
                let mut cache = lock(&self.0);
                cache.bytes = (cache.bytes + bytes).saturating_sub(earlier.map_or(0, |(_, bytes)| bytes));
                LastRead { began, fingerprint, announced, good: Some((value, bytes)), failure: None }
            }
            // The earlier reading keeps its own mark, so it never passes for the entry as it is after a change.
            Err(failure) => {
                LastRead { began, fingerprint: None, announced: earlier_mark, good: earlier, failure: Some(failure) }
            }
        };
        last.insert(now).result(freshness)
    }

    fn cached(&self, id: &str) -> Arc<CachedEntry<T>> {
        let mut cache = lock(&self.0);
        if cache.bytes > KEPT_BYTES {
            *cache = CachedEntries { by_id: HashMap::new(), bytes: 0 };
        }
        if let Some(cached) = cache.by_id.get(id) {
            return cached.clone();
        }
        cache.bytes += OVERHEAD_BYTES;
        let cached = Arc::new(CachedEntry { last: Mutex::new(None), turn: Default::default() });
        cache.by_id.insert(id.into(), cached.clone());
        cached
    }
}

impl<T: Clone> LastRead<T> {
    fn result(&self, freshness: Freshness) -> Result<T, Refusal> {
        match (&self.good, &self.failure) {
            (Some((value, _)), failure) if failure.is_none() || freshness == Freshness::Followed => Ok(value.clone()),
            (_, failure) => Err(failure.clone().expect("a reading succeeds or fails")),
        }
    }
}
