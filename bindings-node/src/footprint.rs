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
    NODE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::List(list) => {
                let firsts = list.get(0).zip(other.and_then(|other| other.as_list()?.get(0)));
                let is_shared = firsts.is_some_and(|(a, b)| ptr::eq(a, b));
                if is_shared { 0 } else { list.iter().map(|item| unshared(item, None)).sum() }
            }
            Value::Map(map) => {
                let other = other.and_then(Value::as_map);
                let children = map.unshared_with(other).into_iter();
                children.map(|(key, child)| unshared(child, other.and_then(|other| other.get(key)))).sum()
            }
            _ => 0,
        }
}
