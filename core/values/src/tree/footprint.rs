//! An estimate of a tree's size, for a host's garbage collector, which cannot see native memory.

use std::ptr;

use super::Value;

/// About what a node costs in the merged tree and its layer together.
const NODE_BYTES: usize = 128;

impl Value {
    /// About how many bytes it occupies, less the maps and lists that it shares with `other`.
    #[doc(hidden)]
    pub fn unshared_bytes(&self, other: Option<&Value>) -> usize {
        NODE_BYTES
            + match self {
                Value::String(text) => text.len(),
                Value::List(list) => {
                    let firsts = list.get(0).zip(other.and_then(|other| other.as_list()?.get(0)));
                    let is_shared = firsts.is_some_and(|(a, b)| ptr::eq(a, b));
                    if is_shared { 0 } else { list.iter().map(|item| item.unshared_bytes(None)).sum() }
                }
                Value::Map(map) => {
                    let other = other.and_then(Value::as_map);
                    let children = map.unshared_with(other).into_iter();
                    children.map(|(key, child)| child.unshared_bytes(other.and_then(|other| other.get(key)))).sum()
                }
                _ => 0,
            }
    }
}
