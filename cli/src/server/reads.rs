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
use dagstack_config::store::Fingerprint;

use super::{
    App, blocking, lock,
    reply::{Refusal, rendered},
};

/// All readings are forgotten when they pass this.
const KEPT_BYTES: usize = 8 * 1024 * 1024;
/// About what a slot takes beside its JSON.
const SLOT_BYTES: usize = 400;

#[derive(Default)]
pub struct Reads(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    by_id: HashMap<String, Arc<Slot>>,
    /// Counts a replaced reading too, which errs on the safe side.
    bytes: usize,
}

#[derive(Default)]
struct Slot {
    last: Mutex<Option<Reading>>,
    turn: tokio::sync::Mutex<()>,
}

struct Reading {
    began: Instant,
    fingerprint: Option<Fingerprint>,
    json: Result<Bytes, Refusal>,
}

impl Reads {
    /// The entry as JSON.
    pub async fn entry(&self, app: &Arc<App>, id: String) -> Result<Bytes, Refusal> {
        let (arrived, fingerprint, slot) = (Instant::now(), app.store.fingerprint(&id), self.slot(&id));
        let current = || {
            let is_current =
                |last: &&Reading| last.began > arrived || (fingerprint.is_some() && last.fingerprint == fingerprint);
            lock(&slot.last).as_ref().filter(is_current).map(|last| last.json.clone())
        };
        if let Some(json) = current() {
            return json;
        }
        let _turn = slot.turn.lock().await;
        if let Some(json) = current() {
            return json;
        }
        let began = Instant::now();
        let json = blocking(app, move |app| Ok(rendered(&app.store.entry(&id)?))).await;
        lock(&self.0).bytes += json.as_ref().map_or(0, Bytes::len);
        let fingerprint = fingerprint.filter(|_| json.is_ok());
        *lock(&slot.last) = Some(Reading { began, fingerprint, json: json.clone() });
        json
    }

    fn slot(&self, id: &str) -> Arc<Slot> {
        let mut slots = lock(&self.0);
        if slots.bytes > KEPT_BYTES {
            *slots = Slots::default();
        }
        if let Some(slot) = slots.by_id.get(id) {
            return slot.clone();
        }
        slots.bytes += SLOT_BYTES;
        slots.by_id.entry(id.into()).or_default().clone()
    }
}
