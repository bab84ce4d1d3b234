//! Keeps the customer id `007` from becoming `7` in a tree that a host is handed, and may give back as a source.

use crate::{
    List, Map, Text, Value,
    flag_fields::FIELDS,
    tree::{Entry, Node},
};

/// `tree` with text in the place of each customer id whose number would not say how it was written.
/// `None` if it has no such id.
///
/// A source does not know where the flags are, so any map counts that has only a flag's fields.
pub fn with_ids_as_text(tree: &Value) -> Option<Value> {
    has_spelt_id(tree).then(|| rewritten(tree))
}

fn has_spelt_id(value: &Value) -> bool {
    let Value::Map(map) = value else { return false };
    map.entries().iter().any(|entry| match id_list(map, entry) {
        Some(ids) => ids.nodes().iter().any(|id| lost_spelling(id).is_some()),
        None => has_spelt_id(&entry.node.value),
    })
}

fn rewritten(value: &Value) -> Value {
    let Value::Map(map) = value else { return value.clone() };
    let as_text = |id: &Node| lost_spelling(id).map_or_else(|| id.clone(), |text| Value::from(text.clone()).into());
    Value::Map(map.with_nodes(|_, entry| {
        entry.node.with_value(match id_list(map, entry) {
            Some(ids) => List::from_nodes(ids.nodes().iter().map(as_text)).into(),
            None => rewritten(&entry.node.value),
        })
    }))
}

fn id_list<'a>(map: &Map, entry: &'a Entry) -> Option<&'a List> {
    let is_flag = || map.iter().all(|(key, _)| FIELDS.contains(&key));
    entry.node.value.as_list().filter(|_| matches!(entry.key.as_str(), "allow" | "deny") && is_flag())
}

fn lost_spelling(id: &Node) -> Option<&Text> {
    id.spelling().filter(|text| match id.value {
        Value::Int(number) => text.as_str() != number.to_string(),
        Value::Float(number) => text.as_str() != number.to_string(),
        _ => false,
    })
}
