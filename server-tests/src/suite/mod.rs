//! The tests that remote sources share. [`suite!`](crate::suite!) declares them for one [`Store`].

mod access;
mod content;
mod hosts;
mod model;
mod outages;

use std::sync::{Arc, Mutex};

pub use access::*;
pub use content::*;
use dagstack_config::{Config, ConfigBuilder, Error, InMemorySource, Reason};
pub use hosts::*;
pub use model::keeps_to_the_model;
pub use outages::*;
use serde_json::{Value, json};

use crate::{Store, eventually};

/// Declares, for a store, the tests that every source on a network must pass, or else those that are named.
#[macro_export]
macro_rules! suite {
    ($store:ty) => {
        $crate::suite!($store:
            loads_and_overrides,
            follows_changes_and_deletes,
            starts_empty_and_becomes_empty,
            keeps_its_place_among_the_layers,
            substitutes_nothing_by_default,
            refuses_wrong_credentials,
            verifies_a_private_authority,
            is_unavailable_when_stopped,
            catches_up_after_a_restart,
            catches_up_after_a_silence,
            keeps_to_the_model,
            survives_malformed_replies,
            leaves_nothing_open,
            works_in_each_language,
        );
    };
    ($store:ty: $($test:ident),+ $(,)?) => {
        $(#[test]
        fn $test() {
            $crate::suite::$test::<$store>();
        })+
    };
}

/// A layer that has `db.host`, `db.pool_size` and `name`, watched from the start.
pub fn base() -> ConfigBuilder {
    let base = json!({"db": {"host": "localhost", "pool_size": 5}, "name": "app"});
    Config::builder().source(InMemorySource::new(base)).watch(true)
}

/// The source above [`base`].
pub fn builder<S: Store>(spec: Value) -> ConfigBuilder {
    base().source(S::source(spec))
}

/// The error of a load that must fail with `source_unavailable`.
#[track_caller]
pub fn unavailable<S: Store>(spec: Value) -> Error {
    let error = builder::<S>(spec).load().expect_err("the load fails");
    assert_eq!(error.reason(), Reason::SourceUnavailable, "{error}");
    error
}

/// Waits until `path` reads as `expected`.
#[track_caller]
pub fn becomes(config: &Config, path: &str, expected: &str) {
    eventually(&format!("{path} to be {expected}"), || config.get_string(path).is_ok_and(|value| value == expected));
}

/// Waits until the top source is healthy.
#[track_caller]
pub fn recovers(config: &Config) {
    eventually("the source to be healthy", || config.status().pop().is_some_and(|status| status.healthy));
}

/// Waits until the top source is unhealthy, and gives why.
#[track_caller]
pub fn fails(config: &Config) -> Error {
    let mut error = None;
    eventually("the source to be unhealthy", || {
        error = config.status().pop().filter(|status| !status.healthy).and_then(|status| status.last_error);
        error.is_some()
    });
    error.expect("it failed")
}

/// Every change of a configuration's strings, as `path=value`, or `path=` for one that has gone.
pub struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    /// Subscribes.
    pub fn on(config: &Config) -> Heard {
        let heard = Heard(Arc::default());
        let shared = heard.0.clone();
        let subscription = config.on_change("", move |event| {
            let value = event.new_value.as_ref().and_then(|value| value.as_str()).unwrap_or_default();
            shared.lock().unwrap().push(format!("{}={value}", event.path));
        });
        subscription.expect("the root can be subscribed to");
        heard
    }

    /// Waits for as many new changes as are expected. They must be these, and no others.
    #[track_caller]
    pub fn expect(&self, expected: &[&str]) {
        eventually(&format!("{expected:?}"), || self.0.lock().unwrap().len() >= expected.len());
        assert_eq!(std::mem::take(&mut *self.0.lock().unwrap()), expected);
    }
}
