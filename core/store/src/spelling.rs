//! The text of the numbers in a stored value, which its record and its file both keep.

use dagstack_values::{
    List, Text, Value,
    json::exact,
    lookup::{step, walk},
    numeral,
    parse::resolve_plain,
    path::Segment,
    tree::{Node, Position},
};

/// `value` with `change` applied to each scalar inside it. `change` also gets the node at the same place in `other`.
fn with_scalars(value: &Value, other: Option<&Node>, change: &dyn Fn(&Node, Option<&Node>) -> Node) -> Value {
    let child = |node: &Node, segment: Segment| match other.and_then(|other| step(other, &segment)) {
        other if node.value.is_container() => node.with_value(with_scalars(&node.value, other, change)),
        other => change(node, other),
    };
    match value {
        Value::List(list) => {
            List::from_nodes(list.nodes().iter().enumerate().map(|(at, item)| child(item, Segment::Index(at)))).into()
        }
        Value::Map(map) => map.with_nodes(|_, entry| child(&entry.node, Segment::Key(entry.key.clone()))).into(),
        scalar => scalar.clone(),
    }
}

/// `new`, in which each number that equals the one in `old` keeps that one's text, unless it has its own.
/// A program that reads a value and writes it back has only 1.1 for `1.10`.
pub(super) fn inherited(new: &Value, old: &Value) -> Value {
    with_scalars(new, Some(&old.clone().into()), &|node, old| {
        old.map_or_else(|| node.clone(), |old| node.clone().spelt_like(old))
    })
}

/// Without the text that makes no difference to a number's size, so that a schema's `1.0` and `1` are the same.
pub(super) fn of_long_integers_only(value: &Value) -> Value {
    with_scalars(value, None, &|node, _| match node.long_integer() {
        Some(_) => node.clone(),
        None => node.value.clone().into(),
    })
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

/// `value`, in which the number at `path` keeps `text`, from which it was read. A scalar alone has no room for that.
pub fn with_spelling_at(value: &Value, path: &[Segment], text: &str) -> Value {
    fn respelt(node: &Node, path: &[Segment], written: &Node) -> Node {
        let Some((first, rest)) = path.split_first() else { return node.clone().spelt_like(written) };
        let child = |child: &Node, is_next: bool| if is_next { respelt(child, rest, written) } else { child.clone() };
        node.with_value(match &node.value {
            Value::List(list) => {
                let items = list.nodes().iter().enumerate();
                List::from_nodes(items.map(|(at, item)| child(item, *first == Segment::Index(at)))).into()
            }
            Value::Map(map) => map.with_nodes(|_, entry| child(&entry.node, first.as_key() == Some(&entry.key))).into(),
            scalar => scalar.clone(),
        })
    }
    respelt(&value.clone().into(), path, &numeral::node(text, resolve_plain(text), Position::default())).value
}
