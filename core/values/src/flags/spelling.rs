//! Keeps the customer id `007` from becoming `7` in a tree that leaves without its numbers' text, and may come back as
//! a source. The same goes for whatever else a flag reads as it is written: a variant's name, or a text to look for.

use crate::{
    List, Map, Segment, Text, Value,
    flag_fields::{CUSTOMER_ID, OWN_FIELDS, SEGMENTS, TEXT_OPERANDS, is_targeted_flag},
    lookup::walk,
    tree::Node,
};

/// What a part of a tree is to a flag. A list's items have the list's role.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unknown,
    Rule,
    Condition,
    Text,
}

impl Role {
    /// The role of `value`, which is under `key` in a `map` that has this role.
    fn of_field(self, map: &Map, key: &str, value: &Value) -> Role {
        let has_own_fields = || map.iter().all(|(key, _)| OWN_FIELDS.contains(&key));
        match (self, key) {
            (Role::Text, _) | (_, CUSTOMER_ID) | (Role::Rule, "serve") => Role::Text,
            (Role::Rule, "when") | (Role::Unknown, SEGMENTS) => Role::Condition,
            (Role::Rule, _) => Role::Unknown,
            // An attribute or a segment may have an operator's name, and hold tests.
            (Role::Condition, "starts_with" | "ends_with" | "contains") if value.as_map().is_some() => self,
            (Role::Condition, _) if TEXT_OPERANDS.contains(&key) => Role::Text,
            (Role::Unknown, "allow" | "deny") if value.as_list().is_some() && has_own_fields() => Role::Text,
            (Role::Unknown, "default" | "defaultVariant") if map.get("variants").is_some() && is_targeted_flag(map) => {
                Role::Text
            }
            (Role::Unknown, "rules") if is_targeted_flag(map) => Role::Rule,
            _ => self,
        }
    }
}

/// `tree` with text in the place of each customer id whose number would not say how it was written.
/// `None` if it has no such id.
///
/// A source does not know where the flags are, so any map counts that has only a flag's fields.
pub fn with_ids_as_text(tree: &Value) -> Option<Value> {
    as_text(&tree.clone().into(), Role::Unknown)
}

/// The same for the `part` at `path` in `root`, which may have been masked.
pub fn part_with_ids_as_text(root: &Node, path: &[Segment], part: Value) -> Value {
    let (mut role, mut node) = (Role::Unknown, root);
    for step in path.iter().filter(|step| **step != Segment::All) {
        let Ok(child) = walk(node, std::slice::from_ref(step)) else { return with_ids_as_text(&part).unwrap_or(part) };
        if let Some((map, key)) = node.value.as_map().zip(step.as_key()) {
            role = role.of_field(map, key, &child.value);
        }
        node = child;
    }
    let part = node.with_value(part);
    as_text(&part, role).unwrap_or(part.value)
}

/// The same for one of a flag's rules.
pub(super) fn rule_with_ids_as_text(rule: &Node) -> Value {
    as_text(rule, Role::Rule).unwrap_or_else(|| rule.value.clone())
}

fn as_text(node: &Node, role: Role) -> Option<Value> {
    has_spelt_id(node, role).then(|| rewritten(node, role).value)
}

fn has_spelt_id(node: &Node, role: Role) -> bool {
    match &node.value {
        Value::Map(map) => {
            map.entries().iter().any(|it| has_spelt_id(&it.node, role.of_field(map, &it.key, &it.node.value)))
        }
        Value::List(items) => items.nodes().iter().any(|item| has_spelt_id(item, role)),
        _ => role == Role::Text && lost_spelling(node).is_some(),
    }
}

fn rewritten(node: &Node, role: Role) -> Node {
    match (&node.value, lost_spelling(node).filter(|_| role == Role::Text)) {
        (_, Some(text)) => Value::from(text.clone()).into(),
        (Value::List(items), _) => {
            node.with_value(List::from_nodes(items.nodes().iter().map(|item| rewritten(item, role))).into())
        }
        (Value::Map(map), _) => node.with_value(
            map.with_nodes(|_, it| rewritten(&it.node, role.of_field(map, &it.key, &it.node.value))).into(),
        ),
        _ => node.clone(),
    }
}

fn lost_spelling(id: &Node) -> Option<&Text> {
    id.spelling().filter(|text| match id.value {
        Value::Int(number) => text.as_str() != number.to_string(),
        Value::Float(number) => text.as_str() != number.to_string(),
        _ => false,
    })
}
