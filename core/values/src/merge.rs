//! The one merge rule.

use crate::{
    List, Map, Value,
    flag_fields::{EVALUATORS, is_targeted_flag},
    tree::Node,
};

/// `upper` over `lower`: maps merge key by key, and anything else replaces.
pub fn deep_merge(lower: &Value, upper: &Value) -> Value {
    match (lower, upper) {
        (Value::Map(lower), Value::Map(upper)) => Value::Map(merge_maps(lower, upper, merge_field)),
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

/// `lower` is the node of `key` in `parent`.
#[inline]
fn merge_field(parent: &Map, key: &str, lower: &Node, upper: &Node) -> Node {
    match (key, &lower.value, &upper.value) {
        ("targeting", ..) if is_targeted_flag(parent) => merge_rule(lower, upper),
        (EVALUATORS, Value::Map(below), Value::Map(above)) => {
            upper.with_value(merge_maps(below, above, |_, _, lower, upper| merge_rule(lower, upper)).into())
        }
        _ => merge(lower, upper),
    }
}

/// A JsonLogic rule replaces the one below, since a mix of two is a rule that nobody wrote. A variable or a server's
/// key can still change one operand, by its index.
fn merge_rule(lower: &Node, upper: &Node) -> Node {
    fn changes_an_item(node: &Node) -> bool {
        node.is_partial() || node.value.as_map().is_some() && node.value.children().any(changes_an_item)
    }
    if upper.is_bare() || changes_an_item(upper) { merge(lower, upper) } else { upper.clone() }
}

/// Whatever only one side holds is shared, not copied.
fn merge_maps(lower: &Map, upper: &Map, merge_field: impl Fn(&Map, &str, &Node, &Node) -> Node) -> Map {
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
            merge_field(lower, &entry.key, &entry.node, node)
        }
        None => entry.node.clone(),
    });
    if overridden == upper.len() {
        return merged;
    }
    let added = upper.entries().iter().filter(|entry| lower.node(&entry.key).is_none());
    Map::from_distinct(merged.entries().iter().chain(added).cloned())
}
