//! Flags, as the command line and the server show them.

use dagstack_config::{Environment, FlagDefinition, FlagReader, FlagReason, Reader, Result, flag_bucket};
use dagstack_engine::live::{Host, Loaded, Notice, SourceIndex, SubscriptionId};
use serde::Serialize;

#[derive(Serialize)]
pub struct Listed {
    pub key: String,
    #[serde(flatten)]
    pub definition: FlagDefinition,
}

#[derive(Serialize)]
pub struct Answer {
    pub value: bool,
    pub reason: FlagReason,
    /// `None` without a customer.
    pub bucket: Option<u32>,
}

/// The host of a configuration that is read once, and so is never asked for anything.
struct Idle;

impl Host for Idle {
    fn environment(&self, _: SourceIndex) -> &dyn Environment {
        &[("", ""); 0]
    }

    fn validate(&self, _: SubscriptionId, _: &Reader) -> Result<()> {
        Ok(())
    }

    fn notify(&self, _: Notice) {}
}

/// The flags at `path` of a configuration that is not watched.
pub fn section(loaded: &Loaded, path: &str) -> Result<FlagReader> {
    loaded.engine.flags(path, &Idle)
}

pub fn listed(flags: &FlagReader) -> Vec<Listed> {
    flags.snapshot().list().map(|(key, definition)| Listed { key: key.into(), definition }).collect()
}

impl Answer {
    pub fn of(flags: &FlagReader, key: &str, customer_id: &str) -> Result<Answer> {
        let evaluation = flags.evaluate(key, customer_id)?;
        let bucket = (!customer_id.is_empty()).then(|| flag_bucket(key, customer_id));
        Ok(Answer { value: evaluation.value, reason: evaluation.reason, bucket })
    }
}
