//! What is special about an entry that holds feature flags.

use dagstack_values::{Value, flags::with_ids_as_text};

use crate::storage::Content;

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
