//! The text of the numbers in a stored value, which its record and its file both keep.

use dagstack_values::{
    List, Map, Text, Value,
    json::exact,
    lookup::walk,
    numeral,
    parse::resolve_plain,
    path::Segment,
    tree::{Node, Position},
};

use crate::list_matching::matches;

/// Whose text a number has when it is set to the value that it has already.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Numbers {
    /// The stored one's, unless it brings its own. A program that reads `1.10` and writes it back has only 1.1.
    AsStored,
    /// Its own, since a person typed it.
    AsWritten,
}

/// `new`, in which each scalar that equals the one in `old` keeps that one's text, as far as `numbers` allows.
pub(super) fn inherited(new: &Value, old: &Value, numbers: Numbers) -> Value {
    if !has_spelling(old) {
        return new.clone();
    }
    let child = |node: &Node, old: Option<&Node>| match old {
        Some(old) if node.value.is_container() => node.with_value(inherited(&node.value, &old.value, numbers)),
        // An editor's JSON has only a string for a bare `0640`.
        Some(old) if numbers == Numbers::AsStored || node.value.as_str().is_some() => node.clone().spelt_like(old),
        _ => node.clone(),
    };
    match (new, old) {
        (Value::List(new), Value::List(old)) => {
            let [old, new] = [old, new].map(|list| list.nodes().iter().collect::<Vec<_>>());
            List::from_nodes(new.iter().zip(predecessors(&old, &new)).map(|(item, old)| child(item, old))).into()
        }
        (Value::Map(new), Value::Map(old)) => {
            let mut renamed = predecessors(&only_in(old, new), &only_in(new, old)).into_iter();
            new.with_nodes(|_, entry| child(&entry.node, old.node(&entry.key).or_else(|| renamed.next()?))).into()
        }
        _ => new.clone(),
    }
}

fn only_in<'a>(map: &'a Map, other: &Map) -> Vec<&'a Node> {
    map.entries().iter().filter(|entry| other.node(&entry.key).is_none()).map(|entry| &entry.node).collect()
}

/// The old node that each new one was, wherever it has moved. Those that resemble none are paired in order.
fn predecessors<'a>(old: &[&'a Node], new: &[&'a Node]) -> Vec<Option<&'a Node>> {
    let [old_values, new_values] = [old, new].map(|nodes| nodes.iter().map(|node| &node.value).collect::<Vec<_>>());
    let (mut left, mut found): (Vec<_>, _) = (old.iter().copied().map(Some).collect(), vec![None; new.len()]);
    for (from, to) in matches(&old_values, &new_values) {
        found[to] = left[from].take();
    }
    let mut left = left.into_iter().flatten();
    found.into_iter().map(|old| old.or_else(|| left.next())).collect()
}

pub(super) fn has_spelling(value: &Value) -> bool {
    value.children().any(|child| child.spelling().is_some() || has_spelling(&child.value))
}

/// Without the text that makes no difference to a number's size, so that a schema's `1.0` and `1` are the same.
pub(super) fn of_long_integers_only(value: &Value) -> Value {
    let child = |node: &Node| match node.long_integer() {
        Some(_) => node.clone(),
        None => of_long_integers_only(&node.value).into(),
    };
    match value {
        Value::List(list) => List::from_nodes(list.nodes().iter().map(child)).into(),
        Value::Map(map) => map.with_nodes(|_, entry| child(&entry.node)).into(),
        scalar => scalar.clone(),
    }
}

/// Whether two values are the same to a reader of their records. A long integer reads the same in quotes.
pub(super) fn are_alike(a: &Value, b: &Value) -> bool {
    fn text(node: &Node) -> Option<&Text> {
        exact::kept_spelling(node).filter(|_| node.long_integer().is_none())
    }
    fn have_same_text(a: &Node, b: &Node) -> bool {
        match (&a.value, &b.value) {
            (Value::List(a), Value::List(b)) => a.nodes().iter().zip(b.nodes()).all(|(a, b)| have_same_text(a, b)),
            (Value::Map(a), Value::Map(b)) => {
                a.entries().iter().all(|entry| b.node(&entry.key).is_some_and(|b| have_same_text(&entry.node, b)))
            }
            _ => text(a) == text(b),
        }
    }
    a == b && have_same_text(&a.clone().into(), &b.clone().into())
}

/// How the number at `path` was written, if printing its value would give other text.
pub fn spelling_at(value: &Value, path: &[Segment]) -> Option<String> {
    walk(&value.clone().into(), path).ok()?.spelling().map(ToString::to_string)
}

/// `value`, with the `text` from which it was read if it is a number. A scalar alone has no room for that.
pub fn with_spelling(value: Value, text: &str) -> Node {
    Node::from(value).spelt_like(&numeral::node(text, resolve_plain(text), Position::default()))
}
