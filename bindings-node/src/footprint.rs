//! Estimates for the garbage collector, which cannot see native memory.

use std::ptr;

use dagstack_config::Value;

/// A reader that shares its whole tree with another.
pub const READER_BYTES: usize = 256;
pub const ENGINE_BYTES: usize = 2048;
/// About what a node costs in the merged tree and its layer together.
const NODE_BYTES: usize = 128;

/// The bytes of `value`, less the maps and lists that it shares with `other`.
pub fn unshared(value: &Value, other: Option<&Value>) -> usize {
    let is_shared = first_child(value).zip(other.and_then(first_child)).is_some_and(|(a, b)| ptr::eq(a, b));
    let other = other.and_then(Value::as_map);
    NODE_BYTES
        + match value {
            _ if is_shared => 0,
            Value::String(text) => text.len(),
            Value::List(list) => list.iter().map(|item| unshared(item, None)).sum(),
            Value::Map(map) => map.iter().map(|(key, child)| unshared(child, other.and_then(|it| it.get(key)))).sum(),
            _ => 0,
        }
}

fn first_child(value: &Value) -> Option<&Value> {
    match value {
        Value::List(list) => list.get(0),
        Value::Map(map) => map.iter().next().map(|(_, child)| child),
        _ => None,
    }
}
