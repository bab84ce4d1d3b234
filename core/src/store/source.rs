//! Entries as a layer of a configuration.

use std::{fmt, sync::Arc, time::Duration};

use super::{Listening, Store, StoreError, StoreErrorCode, check_id};
use crate::{
    Map, Value,
    remote::{Failure, Link, Options, Outcome, Payload, Server, Session, invalid},
    sync::lock,
    task::{Interrupt, Signal},
};

const RETRY: Duration = Duration::from_secs(1);

/// A watched layer that holds `{id: value}` for some entries. From [`Store::source`].
#[derive(Clone)]
pub struct StoreSource {
    store: Store,
    ids: Vec<String>,
}

impl Store {
    /// These entries as a layer. One that does not exist is left out, and one that turns unreadable keeps its
    /// last good value. The configuration counts as their subscriber.
    pub fn source(&self, ids: impl IntoIterator<Item = impl Into<String>>) -> StoreSource {
        StoreSource { store: self.clone(), ids: ids.into_iter().map(Into::into).collect() }
    }
}

impl StoreSource {
    pub(crate) fn link(&self) -> crate::Result<Link> {
        if self.ids.is_empty() {
            return Err(invalid("a store's layer needs the id of at least one entry"));
        }
        self.ids.iter().try_for_each(|id| check_id(id)).map_err(|error| invalid(error.message))?;
        Link::new(Layer { source: self.clone(), last_good: Default::default() }, &Options::default())
    }
}

impl PartialEq for StoreSource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.store.shared, &other.store.shared) && self.ids == other.ids
    }
}

impl fmt::Debug for StoreSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreSource").field("store", &self.store).field("ids", &self.ids).finish()
    }
}

struct Layer {
    source: StoreSource,
    /// `None` until the load, which has nothing to fall back on.
    last_good: std::sync::Mutex<Option<Map>>,
}

impl Server for Layer {
    fn id(&self) -> String {
        format!("store:{} {}", self.source.store.location(), self.source.ids.join(","))
    }

    fn session(self: Arc<Self>, _: &Options) -> Outcome<Box<dyn Session>> {
        let ids: Vec<&str> = self.source.ids.iter().map(String::as_str).collect();
        let listening = Arc::new(self.source.store.listen(&ids, &[]).map_err(failure)?);
        Ok(Box::new(Follower { layer: self, listening, unread: Vec::new() }))
    }
}

struct Follower {
    layer: Arc<Layer>,
    listening: Arc<Listening>,
    /// The entries that the backend failed to give, which are tried again.
    unread: Vec<String>,
}

impl Follower {
    /// Reads the entries that `has_changed` names, and keeps the rest.
    fn refresh(&mut self, has_changed: impl Fn(&str) -> bool) -> Outcome<Payload> {
        let StoreSource { store, ids } = &self.layer.source;
        let last_good = lock(&self.layer.last_good).clone();
        let (mut values, unread) = (Vec::new(), std::mem::take(&mut self.unread));
        for id in ids {
            let kept = last_good.as_ref().map(|values| values.get(id).cloned());
            let value = match ((has_changed(id) || unread.contains(id)).then(|| store.get(id)), kept) {
                (Some(Ok(value)), _) => Some(value),
                (Some(Err(error)), _) if error.code == StoreErrorCode::NotFound => None,
                (Some(Err(error)), Some(kept)) => {
                    if error.code == StoreErrorCode::AdapterError {
                        self.unread.push(id.clone());
                    }
                    if !unread.contains(id) || error.code != StoreErrorCode::AdapterError {
                        store.shared.warnings.send(format!("'{id}' keeps its last good value: {error}"));
                    }
                    kept
                }
                (Some(Err(error)), None) => return Err(failure(error)),
                (None, kept) => kept.flatten(),
            };
            values.extend(value.map(|value| (id, value)));
        }
        let values = Map::from_iter(values);
        *lock(&self.layer.last_good) = Some(values.clone());
        Ok(Payload::Tree(Value::Map(values)))
    }
}

impl Session for Follower {
    fn read(&mut self) -> Outcome<Payload> {
        self.refresh(|_| true)
    }

    fn wait(&mut self, _: &Signal) -> Outcome<Option<Payload>> {
        let queue = self.listening.queue();
        if !queue.wait((!self.unread.is_empty()).then_some(RETRY)) {
            return Err(Failure::Refused("the store is closed".into()));
        }
        let changed: Vec<_> = std::iter::from_fn(|| queue.take()).collect();
        self.refresh(|id| changed.iter().any(|raw| raw.event.id == id)).map(Some)
    }

    fn interrupt(&self) -> Interrupt {
        let listening = Arc::downgrade(&self.listening);
        Box::new(move || listening.upgrade().iter().for_each(|listening| listening.close()))
    }
}

fn failure(error: StoreError) -> Failure {
    Failure::Refused(error.to_string())
}
