//! Reads of one entry, which are most of a server's work. None is ever stale, whoever wrote last.
//!
//! A reading is used again while the entry's fingerprint stays the same. Without a fingerprint, the requests that
//! arrive during one reading share the next.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Instant,
};

use axum::body::Bytes;
use dagstack_store::admin::Fingerprint;

use super::{
    App, blocking, lock,
    reply::{Refusal, rendered},
};

/// All readings are forgotten when they pass this.
const KEPT_BYTES: usize = 8 * 1024 * 1024;
/// About how much memory a cached entry takes beside its JSON.
const OVERHEAD_BYTES: usize = 400;

#[derive(Default)]
pub struct Reads(Mutex<CachedEntries>);

#[derive(Default)]
struct CachedEntries {
    by_id: HashMap<String, Arc<CachedEntry>>,
    /// The size of every reading so far, replaced ones too, so it is never too low.
    bytes: usize,
}

#[derive(Default)]
struct CachedEntry {
    last: Mutex<Option<LastRead>>,
    turn: tokio::sync::Mutex<()>,
}

struct LastRead {
    began: Instant,
    fingerprint: Option<Fingerprint>,
    json: Result<Bytes, Refusal>,
}

impl Reads {
    /// The entry as JSON.
    pub async fn entry(&self, app: &Arc<App>, id: String) -> Result<Bytes, Refusal> {
        let (arrived, fingerprint, cached) = (Instant::now(), app.store.fingerprint(&id), self.cached(&id));
        let current = || {
            let is_current =
                |last: &&LastRead| last.began > arrived || (fingerprint.is_some() && last.fingerprint == fingerprint);
            lock(&cached.last).as_ref().filter(is_current).map(|last| last.json.clone())
        };
        if let Some(json) = current() {
            return json;
        }
        let _turn = cached.turn.lock().await;
        if let Some(json) = current() {
            return json;
        }
        let began = Instant::now();
        let json = blocking(app, move |app| Ok(rendered(&app.store.entry(&id)?))).await;
        lock(&self.0).bytes += json.as_ref().map_or(0, Bytes::len);
        let fingerprint = fingerprint.filter(|_| json.is_ok());
        *lock(&cached.last) = Some(LastRead { began, fingerprint, json: json.clone() });
        json
    }

    fn cached(&self, id: &str) -> Arc<CachedEntry> {
        let mut cache = lock(&self.0);
        if cache.bytes > KEPT_BYTES {
            *cache = CachedEntries::default();
        }
        if let Some(cached) = cache.by_id.get(id) {
            return cached.clone();
        }
        cache.bytes += OVERHEAD_BYTES;
        cache.by_id.entry(id.into()).or_default().clone()
    }
}
