//! What is special about an entry that holds feature flags.

use dagstack_values::{
    FromValue, Value,
    flag_fields::{KILLED, is_reserved},
    flags::with_ids_as_text,
};

use crate::{Result, StoreError, StoreErrorCode, storage::Content, template::with_defaults};

/// The metadata's `kind` decides, and without one the id does.
pub(super) fn holds_flags(id: &str, content: &Content) -> bool {
    is_flag_entry(id, &content.metadata)
}

/// Whether the entry of this id and metadata holds feature flags.
pub fn is_flag_entry(id: &str, metadata: &Value) -> bool {
    metadata.as_map().and_then(|metadata| metadata.get("kind")?.as_str()).unwrap_or(id) == "flags"
}

/// A record is JSON, in which the customer id `007` would be `7`.
pub(super) fn with_written_ids(value: &Value) -> Value {
    with_ids_as_text(value).unwrap_or_else(|| value.clone())
}

/// The flags that `stored` kills and `value` does not, for a message. Removing a flag counts, since a lower layer may
/// have it too.
pub fn revived_flags(stored: &Value, value: &Value) -> Option<String> {
    let is_killed = |flag: &Value| {
        let switch = flag.as_map().and_then(|fields| fields.get(KILLED));
        switch.is_some_and(|switch| bool::from_value(&with_defaults(switch)) == Some(true))
    };
    let stays_killed = |key: &str| value.as_map().and_then(|flags| flags.get(key)).is_some_and(is_killed);
    let flags =
        stored.as_map()?.iter().filter(|(key, flag)| !is_reserved(key) && is_killed(flag) && !stays_killed(key));
    let keys: Vec<_> = flags.map(|(key, _)| format!("'{key}'")).collect();
    (!keys.is_empty()).then(|| keys.join(", "))
}

/// An old value says nothing about a kill that came after it, so restoring it must not undo that kill unasked.
pub(super) fn check_kills_stay(id: &str, content: &Content, value: &Value) -> Result<()> {
    let Some(keys) = revived_flags(&content.value, value).filter(|_| holds_flags(id, content)) else { return Ok(()) };
    let message = format!("this would undo the kill of {keys}; if that is meant, revive the flag or set the value");
    Err(StoreError::new(StoreErrorCode::Conflict, message))
}
