//! Registrations, assertions and a subscriber. The store's tests in server-tests use this file too.

use std::{
    fmt::Debug,
    sync::mpsc::{Receiver, channel},
    time::Duration,
};

use dagstack_config::{
    Value,
    store::{Registration, Result, Store, StoreError, StoreErrorCode, StoreEvent, StoreEventKind, StoreSubscription},
};
use serde_json::{Value as Json, json};

/// How long a test waits for something that should happen.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn http() -> Registration {
    let properties = json!({"port": {"type": "integer", "maximum": 65535}, "host": {"type": "string"}});
    Registration::new(json!({"type": "object", "properties": properties, "required": ["port"]}), "HTTP", "The port")
}

pub fn anything() -> Registration {
    Registration::new(json!({}), "Anything", "")
}

pub fn port(port: impl Into<Json>) -> Json {
    json!({"port": port.into()})
}

pub fn plain(value: &Value) -> Json {
    serde_json::to_value(value).unwrap()
}

#[track_caller]
pub fn get(store: &Store, id: &str) -> Json {
    plain(&store.get(id).unwrap())
}

#[track_caller]
pub fn refused<T: Debug>(result: Result<T>, code: StoreErrorCode) -> StoreError {
    let error = result.unwrap_err();
    assert_eq!(error.code, code, "{error}");
    error
}

pub fn paths(error: &StoreError) -> Vec<&str> {
    let mut paths: Vec<_> = error.fields.iter().map(|field| field.path.as_str()).collect();
    paths.sort();
    paths
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

#[track_caller]
pub fn assert_warns(store: &Store, parts: &[&str]) {
    let warnings = store.warnings().unwrap();
    warnings.wait(PATIENCE);
    assert_mentions(&warnings.take().expect("a warning"), parts);
}

/// A subscription, which ends when this is dropped.
pub struct Heard(StoreSubscription, Receiver<StoreEvent>);

impl Heard {
    pub fn of(store: &Store, id: Option<&str>, kinds: &[StoreEventKind]) -> Heard {
        let (sender, events) = channel();
        Heard(store.subscribe(id, kinds, move |event| drop(sender.send(event))).unwrap(), events)
    }

    #[track_caller]
    pub fn event(&self) -> StoreEvent {
        self.1.recv_timeout(PATIENCE).expect("an event")
    }

    /// The next event's kind, id, revision, old value and new value.
    #[track_caller]
    pub fn change(&self) -> Json {
        let event = self.event();
        json!([event.kind, event.id, event.revision, event.old_value, event.new_value])
    }

    /// What is left once it has ended.
    pub fn rest(&self) -> Vec<StoreEvent> {
        self.0.unsubscribe();
        self.1.iter().collect()
    }
}

impl Drop for Heard {
    fn drop(&mut self) {
        self.0.unsubscribe();
    }
}
