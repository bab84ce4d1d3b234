//! The one merge rule.

use crate::{List, Map, Value, tree::Node};

/// `upper` over `lower`: maps merge key by key, and anything else replaces.
pub fn deep_merge(lower: &Value, upper: &Value) -> Value {
    match (lower, upper) {
        (Value::Map(lower), Value::Map(upper)) => Value::Map(merge_maps(lower, upper)),
        _ => upper.clone(),
    }
}

pub fn merge(lower: &Node, upper: &Node) -> Node {
    // A bare key is usually a section whose children were commented out.
    if upper.is_bare() && lower.value.as_map().is_some() {
        return lower.clone();
    }
    if let (true, Value::List(items), Value::List(changes)) = (upper.is_partial(), &lower.value, &upper.value) {
        let changed = |(at, item): (usize, &Node)| match changes.nodes().get(at).filter(|change| !change.is_gap()) {
            Some(change) => merge(item, change),
            None => item.clone(),
        };
        return lower.with_value(List::from_nodes(items.nodes().iter().enumerate().map(changed)).into());
    }
    upper.with_value(deep_merge(&lower.value, &upper.value))
}

/// Whatever only one side holds is shared, not copied.
fn merge_maps(lower: &Map, upper: &Map) -> Map {
    if lower.is_empty() {
        return upper.clone();
    }
    if upper.is_empty() {
        return lower.clone();
    }
    let mut overridden = 0;
    let merged = lower.with_nodes(|_, entry| match upper.node(&entry.key) {
        Some(node) => {
            overridden += 1;
            merge(&entry.node, node)
        }
        None => entry.node.clone(),
    });
    if overridden == upper.len() {
        return merged;
    }
    let added = upper.entries().iter().filter(|entry| lower.node(&entry.key).is_none());
    Map::from_distinct(merged.entries().iter().chain(added).cloned())
}
