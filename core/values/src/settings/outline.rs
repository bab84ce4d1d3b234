//! Lets a flat name find a field that no layer below it has.

use super::{Settings, has_parts};
use crate::{
    List, Map, Value,
    path::Segment,
    shape::{Descent, Expected, Field},
    tree::{Entry, Node, loose_name::loose_name},
};

impl Settings {
    /// `lower`, with a key for every field of the schema. It is for matching names, and is never merged.
    pub fn outline(&self, lower: &Node) -> Node {
        outline(&self.shape.root(), lower, &mut Descent::default())
    }
}

fn outline(expected: &Expected<'_>, node: &Node, descent: &mut Descent) -> Node {
    let child = |step: Segment, node: &Node, descent: &mut Descent| match &node.value {
        Value::Null | Value::List(_) | Value::Map(_) => outline(&expected.child(&step), node, descent),
        _ => node.clone(),
    };
    let with_fields = |map: &Map, descent: &mut Descent| {
        let mut outlined = |Entry { key, node }: &Entry| child(Segment::Key(key.clone()), node, descent);
        let is_absent = |field: &&Field, fields| map.node(&field.name).is_none() && !is_twin(field, fields);
        let absent = expected.records().flat_map(|fields| fields.iter().filter(move |field| is_absent(field, fields)));
        let absent: Vec<_> = absent.map(|field| Entry { key: field.name.as_str().into(), node: Node::NULL }).collect();
        Node::from(Value::from(match absent.is_empty() {
            true => map.with_nodes(|_, entry| outlined(entry)),
            false => {
                let entry = |entry: &Entry| Entry { key: entry.key.clone(), node: outlined(entry) };
                Map::keeping_first(map.entries().iter().chain(&absent).map(entry))
            }
        }))
    };
    match (&node.value, expected.records().next()) {
        (Value::Null, Some(fields)) => {
            descent.enter(fields, |descent| with_fields(&Map::default(), descent)).unwrap_or_default()
        }
        (Value::Map(map), _) if has_parts(expected, &node.value) => with_fields(map, descent),
        (Value::List(list), _) if has_parts(expected, &node.value) => {
            let items = list.nodes().iter().enumerate().map(|(at, item)| child(Segment::Index(at), item, descent));
            node.with_value(List::from_nodes(items).into())
        }
        _ => node.clone(),
    }
}

/// An alias that only spells an earlier name in another way would make that name ambiguous.
fn is_twin(alias: &Field, fields: &[Field]) -> bool {
    let comes_first = |other: &Field| !other.is_alias() || other.position < alias.position;
    alias.is_alias()
        && fields.iter().any(|other| comes_first(other) && loose_name(&other.name) == loose_name(&alias.name))
}
