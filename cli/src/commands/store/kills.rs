//! Keeps a write to an entry from undoing a kill unasked.

use std::time::Instant;

use clap::Args;
use dagstack_config::{
    Value,
    store::{Result, StoreEntry, StoreError, StoreErrorCode},
};
use dagstack_store::admin::{AdminStore, is_flag_entry, revived_flags};

use super::write::is_worth_repeating;

#[derive(Args)]
pub struct KillGuard {
    /// Go ahead even if that undoes a flag's kill
    #[arg(long)]
    pub revive: bool,
}

impl KillGuard {
    /// Fails if `value` lacks a kill that `entry` has.
    pub fn check(&self, entry: &StoreEntry, value: &Value) -> Result<()> {
        let Some(keys) = revived_by(entry, value).filter(|_| !self.revive) else { return Ok(()) };
        let message = format!("this would undo the kill of {keys}; pass --revive if that is meant");
        Err(StoreError::new(StoreErrorCode::Conflict, message))
    }

    /// Checks the `value` that `write` will store. `write` is given the revision that was checked, so that a kill
    /// which lands meanwhile is seen too. With no value, it is left to `write` to fail.
    pub fn write(
        &self,
        store: &AdminStore,
        id: &str,
        if_revision: Option<u64>,
        value: impl Fn() -> Result<Option<Value>>,
        write: impl Fn(Option<u64>) -> Result<u64>,
    ) -> Result<u64> {
        let began = Instant::now();
        loop {
            let entry = match (!self.revive).then(|| store.entry(id)) {
                Some(Ok(entry)) if holds_flags(&entry) => entry,
                Some(Err(error)) if error.code != StoreErrorCode::NotFound => return Err(error),
                _ => return write(if_revision),
            };
            let revision = entry.summary.revision;
            if let Some(expected) = if_revision.filter(|expected| *expected != revision) {
                let message = format!("'{id}' is at revision {revision}, not {expected}");
                return Err(StoreError::new(StoreErrorCode::Conflict, message));
            }
            value()?.map_or(Ok(()), |value| self.check(&entry, &value))?;
            match write(Some(revision)) {
                Err(error) if is_worth_repeating(store, &entry, &error, began) => {}
                written => return written,
            }
        }
    }
}

fn revived_by(entry: &StoreEntry, value: &Value) -> Option<String> {
    revived_flags(&entry.summary.id, &entry.summary.metadata, &entry.value, value)
}

/// Any entry may hold flags, and then a kill gives them away.
fn holds_flags(entry: &StoreEntry) -> bool {
    is_flag_entry(&entry.summary.id, &entry.summary.metadata) || revived_by(entry, &Value::Null).is_some()
}
