//! Keeps each offline cache up to date. A write waits for the disk, so no transaction makes one.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use arc_swap::ArcSwap;
use dagstack_values::Text;

use super::{
    Engine, Host, Notice,
    engine_state::{EngineState, Plan},
    layer_source::{Raw, Reading, is_same},
};
use crate::{
    source::{Served, cache},
    sync::lock,
    task::{Task, backoff},
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What has become of the caches' files.
#[derive(Default)]
pub(super) struct Caches {
    /// Held during a write, so that older content never replaces newer.
    turn: Mutex<()>,
    by_source: Mutex<foldhash::HashMap<usize, Attempt>>,
}

/// The last write of one cache.
#[derive(Clone)]
enum Attempt {
    Written(Reading, Notes),
    Failed,
}

/// What a cache has beside its content.
#[derive(Clone, PartialEq)]
struct Notes {
    /// The paths of the kills in rejected content. A start from the cache must not bring a killed flag back.
    kills: Vec<String>,
    revision: Option<Text>,
}

impl Caches {
    fn last_attempt(&self, layer_source: usize) -> Option<Attempt> {
        lock(&self.by_source).get(&layer_source).cloned()
    }

    /// It compares no content, as every transaction asks.
    fn may_be_behind(&self, plan: &Plan, engine_state: &EngineState) -> bool {
        let is_written = |layer_source, raw: &Arc<Raw>| match self.last_attempt(layer_source) {
            Some(Attempt::Written(Some(written), known)) => {
                Arc::ptr_eq(&written, raw) && known == notes(engine_state, layer_source)
            }
            _ => false,
        };
        let mut cached = plan.remotes().filter(|(_, remote)| remote.link.options.cache.is_some());
        cached.any(|(layer_source, _)| {
            accepted(engine_state, layer_source).is_some_and(|raw| !is_written(layer_source, raw))
        })
    }

    fn has_failed(&self) -> bool {
        lock(&self.by_source).values().any(|attempt| matches!(attempt, Attempt::Failed))
    }

    /// Gives a warning for each cache that has begun to fail.
    fn write(&self, plan: &Plan, engine_state: &ArcSwap<EngineState>) -> Vec<String> {
        let _turn = lock(&self.turn);
        let mut warnings = Vec::new();
        for (layer_source, remote) in plan.remotes() {
            let engine_state = engine_state.load_full();
            let (reading, notes) = (accepted(&engine_state, layer_source).cloned(), notes(&engine_state, layer_source));
            let payload = reading.as_ref().and_then(|raw| raw.payload.as_ref());
            let (Some(path), Some(payload)) = (&remote.link.options.cache, payload) else { continue };
            let last = self.last_attempt(layer_source);
            let outcome = match &last {
                Some(Attempt::Written(written, known)) if is_same(written, &reading) && *known == notes => Ok(()),
                _ => {
                    let served = Served { payload: payload.clone(), revision: notes.revision.clone() };
                    cache::write(path, &remote.link.server.cache_id(), &served, notes.kills.clone())
                }
            };
            if let (Err(error), None | Some(Attempt::Written(..))) = (&outcome, last) {
                warnings.push(format!("the cache {} cannot be written: {error}", path.display()));
            }
            lock(&self.by_source)
                .insert(layer_source, outcome.map_or(Attempt::Failed, |()| Attempt::Written(reading, notes)));
        }
        warnings
    }
}

fn accepted(engine_state: &EngineState, layer_source: usize) -> Option<&Arc<Raw>> {
    engine_state.accepted.stack[layer_source].content.reading.as_ref().filter(|raw| raw.payload.is_some())
}

fn notes(engine_state: &EngineState, layer_source: usize) -> Notes {
    let record = &engine_state.records[layer_source];
    Notes {
        kills: record.kills.as_ref().map(|kills| kills.paths()).unwrap_or_default(),
        revision: record.revision.clone(),
    }
}

impl Engine {
    /// Whether [`write_caches`](Self::write_caches) may have anything to do.
    pub fn has_caches_to_write(&self) -> bool {
        self.shared.runtime.load().caches.may_be_behind(&self.shared.plan, &self.shared.engine_state.load())
    }

    /// Writes the offline caches, and gives a warning for each failure. It blocks, and calls no host code.
    /// A host calls it before [`start`](Self::start), so that even a program that exits at once leaves them behind.
    pub fn write_caches(&self) -> Vec<String> {
        self.shared.runtime.load_full().caches.write(&self.shared.plan, &self.shared.engine_state)
    }

    /// Has a thread write the caches that are behind, and try again until it succeeds.
    pub(super) fn keep_caches(&self, host: &dyn Host) {
        if !self.has_caches_to_write() {
            return;
        }
        let runtime = self.shared.runtime.load_full();
        let mut writer = lock(&runtime.cache_writer);
        if let Some(writer) = &*writer {
            return writer.poke();
        }
        let (plan, engine_state) = (self.shared.plan.clone(), self.shared.engine_state.clone());
        let (caches, pending) = (runtime.caches.clone(), runtime.pending.clone());
        let started = Task::spawn("dagstack-cache", move |signal| {
            let (mut failures, mut is_running) = (0, true);
            loop {
                pending.warn(caches.write(&plan, &engine_state));
                if !is_running {
                    return;
                }
                failures = if caches.has_failed() { failures + 1 } else { 0 };
                // A stop leads to one more write, so that closing loses no accepted change.
                is_running = signal.sleep((failures > 0).then(|| backoff(failures, FIRST_RETRY, LONGEST_RETRY)));
            }
        });
        match started {
            Ok(_) if self.is_closed() => {}
            Ok(task) => {
                *writer = Some(task);
                drop(writer);
                self.start_waiting(host);
            }
            Err(error) => {
                drop(writer);
                host.notify(Notice::Warning(format!("no cache is written, as no thread could be started: {error}")));
            }
        }
    }
}
