//! Keeps the customer id `007` from becoming `7` in a tree that a host is handed, and may give back as a source.

use crate::{
    List, Map, Text, Value,
    flag_fields::OWN_FIELDS,
    tree::{Entry, Node},
};

/// `tree` with text in the place of each customer id whose number would not say how it was written.
/// `None` if it has no such id.
///
/// A source does not know where the flags are, so any map counts that has only a flag's fields.
pub fn with_ids_as_text(tree: &Value) -> Option<Value> {
    has_spelt_id(tree).then(|| rewritten(&tree.clone().into(), false).value)
}

fn has_spelt_id(value: &Value) -> bool {
    fn has_lost_spelling(node: &Node) -> bool {
        lost_spelling(node).is_some() || node.value.children().any(has_lost_spelling)
    }
    let Value::Map(map) = value else { return value.children().any(|item| has_spelt_id(&item.value)) };
    map.entries().iter().any(|entry| match holds_ids(map, entry) {
        true => has_lost_spelling(&entry.node),
        false => has_spelt_id(&entry.node.value),
    })
}

fn rewritten(node: &Node, is_id: bool) -> Node {
    match (&node.value, lost_spelling(node).filter(|_| is_id)) {
        (_, Some(text)) => Value::from(text.clone()).into(),
        (Value::List(items), _) => {
            node.with_value(List::from_nodes(items.nodes().iter().map(|item| rewritten(item, is_id))).into())
        }
        (Value::Map(map), _) => {
            node.with_value(map.with_nodes(|_, entry| rewritten(&entry.node, is_id || holds_ids(map, entry))).into())
        }
        _ => node.clone(),
    }
}

fn holds_ids(map: &Map, entry: &Entry) -> bool {
    match entry.key.as_str() {
        "allow" | "deny" => {
            entry.node.value.as_list().is_some() && map.iter().all(|(key, _)| OWN_FIELDS.contains(&key))
        }
        key => key == "$customer_id",
    }
}

fn lost_spelling(id: &Node) -> Option<&Text> {
    id.spelling().filter(|text| match id.value {
        Value::Int(number) => text.as_str() != number.to_string(),
        Value::Float(number) => text.as_str() != number.to_string(),
        _ => false,
    })
}
