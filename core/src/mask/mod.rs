//! What snapshots, explanations, errors and printed forms must not show.

mod key;
mod scrub;
mod text;

pub use key::is_secret_field;
pub(crate) use scrub::Scrubber;
pub(crate) use text::{holds_secret, mask_text};

use crate::{List, Value, path::Segment, tree::Node};

/// What stands in place of a secret.
pub const MASKED_PLACEHOLDER: &str = "[MASKED]";

/// `value` as a snapshot would show it under the key `name`.
pub fn mask_value(name: &str, value: &Value) -> Value {
    masked(&value.clone().into(), is_secret_field(name))
}

/// Whether the path is at or under a secret-looking key.
pub(crate) fn is_secret_path(path: &[Segment]) -> bool {
    path.iter().any(|segment| matches!(segment, Segment::Key(key) if is_secret_field(key)))
}

/// `is_secret` says that the node sits under a secret-looking key.
pub(crate) fn masked(node: &Node, is_secret: bool) -> Value {
    mask(node, is_secret, true)
}

/// Goes by keys and text alone, so that what a secret source gave shows under an ordinary key.
pub(crate) fn masked_by_key(node: &Node, is_secret: bool) -> Value {
    mask(node, is_secret, false)
}

pub(crate) fn hides_anything(node: &Node, is_secret: bool) -> bool {
    masked(node, is_secret) != node.value
}

fn mask(node: &Node, is_secret: bool, by_origin: bool) -> Value {
    match &node.value {
        Value::List(list) => {
            Value::List(List::from_nodes(list.nodes().iter().map(|item| mask(item, is_secret, by_origin).into())))
        }
        Value::Map(map) => Value::Map(
            map.with_nodes(|_, entry| mask(&entry.node, is_secret || is_secret_field(&entry.key), by_origin).into()),
        ),
        _ if by_origin && node.secret().is_some() => MASKED_PLACEHOLDER.into(),
        // Whether a secret is set at all is worth seeing.
        Value::Null => Value::Null,
        Value::String(text) if text.is_empty() => node.value.clone(),
        _ if is_secret => MASKED_PLACEHOLDER.into(),
        Value::String(text) => mask_text(text).as_ref().into(),
        value => value.clone(),
    }
}
