//! Keeps a write to an entry of flags from undoing a kill unasked.

use std::time::Instant;

use clap::Args;
use dagstack_config::{
    FromValue, Map, Value,
    store::{Result, StoreEntry, StoreError, StoreErrorCode},
};
use dagstack_config_server::flags::field;
use dagstack_store::admin::{AdminStore, is_flag_entry, with_defaults};
use dagstack_values::flag_fields::{KILLED, is_reserved};

use super::write::PATIENCE;

#[derive(Args)]
pub struct KillGuard {
    /// Go ahead even if that undoes a flag's kill
    #[arg(long)]
    revive: bool,
}

impl KillGuard {
    /// Fails if `value` lacks a kill that `entry` has. Removing the flag counts, since a lower layer may have it too.
    pub fn check(&self, entry: &StoreEntry, value: &Value) -> Result<()> {
        if self.revive || !holds_flags(entry) {
            return Ok(());
        }
        let is_killed = |flag: &Value| bool::from_value(&with_defaults(field(flag, KILLED))) == Some(true);
        let flags = entry.value.as_map().into_iter().flat_map(Map::iter);
        let revived: Vec<_> = flags
            .filter(|(key, flag)| !is_reserved(key) && is_killed(flag) && !is_killed(field(value, key)))
            .map(|(key, _)| format!("'{key}'"))
            .collect();
        if revived.is_empty() {
            return Ok(());
        }
        let message = format!("this would undo the kill of {}; pass --revive if that is meant", revived.join(", "));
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
                Err(error) if error.code == StoreErrorCode::Conflict && began.elapsed() < PATIENCE => {}
                written => return written,
            }
        }
    }
}

fn holds_flags(entry: &StoreEntry) -> bool {
    is_flag_entry(&entry.summary.id, &entry.summary.metadata)
}
