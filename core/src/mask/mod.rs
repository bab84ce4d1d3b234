//! What snapshots, explanations, errors and printed forms must not show.

mod key;
mod scrub;
mod text;

pub use key::is_secret_field;
pub(crate) use scrub::Scrubber;
pub(crate) use text::mask_text;

use crate::{List, Value, path::Segment};

/// What stands in place of a secret.
pub const MASKED: &str = "[MASKED]";

/// `value` as a snapshot would show it under the key `name`.
pub fn mask_value(name: &str, value: &Value) -> Value {
    masked(value, is_secret_field(name))
}

/// Whether the path is at or under a secret-looking key.
pub(crate) fn is_secret_path(path: &[Segment]) -> bool {
    path.iter().any(|segment| matches!(segment, Segment::Key(key) if is_secret_field(key)))
}

pub(crate) fn masked(value: &Value, is_secret: bool) -> Value {
    match value {
        Value::List(list) => {
            Value::List(List::from_nodes(list.nodes().iter().map(|item| masked(&item.value, is_secret).into())))
        }
        Value::Map(map) => Value::Map(
            map.with_nodes(|_, entry| masked(&entry.node.value, is_secret || is_secret_field(&entry.key)).into()),
        ),
        // Whether a secret is set at all is worth seeing.
        Value::Null => Value::Null,
        Value::String(text) if text.is_empty() => value.clone(),
        _ if is_secret => MASKED.into(),
        Value::String(text) => mask_text(text).as_ref().into(),
        _ => value.clone(),
    }
}
