//! A section with a password, for the tests of secret sources.

use std::{
    collections::BTreeMap,
    sync::mpsc::{self, Receiver},
};

use dagstack_config::{AnySecretSource, Config, ConfigBuilder, InMemorySource, Reason, Result, Subscription};
use serde_json::json;

use crate::{PATIENCE, eventually};

/// A configuration whose `db.password` is `${secret:REFERENCE}`.
pub fn with_password(source: impl Into<AnySecretSource>, reference: &str) -> ConfigBuilder {
    let tree = json!({"db": {"host": "localhost", "password": format!("${{secret:{reference}}}")}});
    Config::builder().source(InMemorySource::new(tree)).secret_source(source)
}

/// What `${secret:REFERENCE}` loads as.
pub fn resolve(source: impl Into<AnySecretSource>, reference: &str) -> Result<String> {
    with_password(source, reference).load()?.get_string("db.password")
}

/// The revision of the last source, or of the last secret source if one is in use.
#[track_caller]
pub fn revision(config: &Config) -> String {
    config.status().pop().and_then(|status| status.revision).expect("a revision")
}

/// Asserts an error's reason, and a part of its details.
#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, reason: Reason, mentions: &str) {
    let error = result.expect_err(mentions);
    assert!(error.reason() == reason && error.details().contains(mentions), "not {reason} with {mentions:?}: {error}");
}

/// Waits until the status has an error that mentions this.
#[track_caller]
pub fn reports(config: &Config, mentions: &str) {
    eventually(&format!("the status to say {mentions:?}"), || {
        let mut errors =
            config.status().into_iter().filter(|status| !status.healthy).filter_map(|status| status.last_error);
        errors.any(|error| error.details().contains(mentions))
    });
}

/// Waits until every source is healthy.
#[track_caller]
pub fn recovers(config: &Config) {
    eventually("every source to be healthy", || config.status().iter().all(|status| status.healthy));
}

/// Each call of `on_section_change` for `db`.
pub struct Rotations {
    calls: Receiver<[String; 2]>,
    _subscription: Subscription,
}

impl Rotations {
    /// Subscribes.
    pub fn of(config: &Config) -> Rotations {
        let (sender, calls) = mpsc::channel();
        let subscription = config.on_section_change("db", move |old: BTreeMap<String, String>, new| {
            let _ = sender.send([old, new].map(|section| section["password"].clone()));
        });
        Rotations { calls, _subscription: subscription.expect("the section is valid") }
    }

    /// Waits for the next call, which must be this one. A repeated or stray call therefore fails the next of these.
    #[track_caller]
    pub fn next_is(&self, old: &str, new: &str) {
        assert_eq!(self.calls.recv_timeout(PATIENCE).expect("a change"), [old, new]);
    }
}
