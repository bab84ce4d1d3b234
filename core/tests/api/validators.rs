//! Validators that change the configuration that they are validating.

use std::sync::{
    OnceLock,
    atomic::{AtomicI64, Ordering::SeqCst},
};

use dagstack_config::{Config, InMemorySource, Reason};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::json;

fn config() -> Config {
    Config::builder().source(InMemorySource::new(json!({"port": 1}))).load().unwrap()
}

#[test]
fn a_validator_may_set_another_key_to_a_new_value_each_time() {
    static CONFIG: OnceLock<Config> = OnceLock::new();
    static CALLS: AtomicI64 = AtomicI64::new(0);
    struct Counted;
    impl<'de> Deserialize<'de> for Counted {
        fn deserialize<D: Deserializer<'de>>(port: D) -> Result<Self, D::Error> {
            let calls = CALLS.fetch_add(1, SeqCst) + 1;
            if calls > 100 {
                return Err(D::Error::custom("the transaction keeps starting over"));
            }
            CONFIG.wait().set("calls", calls).unwrap();
            i64::deserialize(port).map(|_| Counted)
        }
    }
    let config = CONFIG.get_or_init(config);
    config.on_section_change("port", |_: Counted, _| {}).unwrap();
    assert_eq!(config.get_int("calls").unwrap(), 1);
    config.set("port", 2).unwrap();
    assert_eq!(config.get_int("port").unwrap(), 2);
    assert_eq!(config.set("port", "many").unwrap_err().reason(), Reason::ReloadRejected);
    assert!(CALLS.load(SeqCst) < 100);
}

#[test]
fn a_validator_that_sets_its_own_section_is_refused() {
    static CONFIG: OnceLock<Config> = OnceLock::new();
    struct Raised;
    impl<'de> Deserialize<'de> for Raised {
        fn deserialize<D: Deserializer<'de>>(port: D) -> Result<Self, D::Error> {
            let port = i64::deserialize(port)?;
            if port > 1 {
                CONFIG.wait().set("port", port + 1).map_err(D::Error::custom)?;
            }
            Ok(Raised)
        }
    }
    let config = CONFIG.get_or_init(config);
    config.on_section_change("port", |_: Raised, _| {}).unwrap();
    let error = config.set("port", 2).unwrap_err().to_string();
    assert!(error.contains("a validator cannot change the section that it is validating"), "{error}");
    assert_eq!(config.get_int("port").unwrap(), 1);
}
