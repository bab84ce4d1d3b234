//! The tests that every remote source must pass. [`suite!`](crate::suite!) declares them for one [`Store`].

use dagstack_config::{Config, ConfigBuilder, MemorySource};
use serde_json::{Value, json};

use crate::{Mode, Store, eventually};

/// Declares the shared tests for a store, in a module `shared`.
#[macro_export]
macro_rules! suite {
    ($store:ty) => {
        $crate::suite!($store: loads_and_overrides);
    };
    ($store:ty: $($test:ident),+ $(,)?) => {
        $(#[test]
        fn $test() {
            $crate::suite::$test::<$store>();
        })+
    };
}

/// The source above a layer that has `db.host`, `db.pool_size` and `name`, watched from the start.
pub fn builder<S: Store>(spec: Value) -> ConfigBuilder {
    let base = json!({"db": {"host": "localhost", "pool_size": 5}, "name": "app"});
    Config::builder().source(MemorySource::new(base)).source(S::source(spec)).watch(true)
}

/// Waits until `path` reads as `expected`.
#[track_caller]
pub fn becomes(config: &Config, path: &str, expected: &str) {
    eventually(&format!("{path} to be {expected}"), || config.get_string(path).is_ok_and(|value| value == expected));
}

/// The server's keys override and create, and the rest shows through.
pub fn loads_and_overrides<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("db.host", "remote");
    let config = builder::<S>(store.direct()).load().unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "remote");
    store.put("fresh", "new");
    becomes(&config, "fresh", "new");
}
