//! Keeps the default of a union out of the other variants.

use crate::{
    List, Map, Value,
    lookup::step,
    path::Segment,
    shape::{Expected, Field, Shape, field},
    tree::Node,
};

impl Shape {
    /// The layer `defaults`, less the default of each union for which `root` has chosen another variant. `None` if
    /// there is no such union.
    pub fn defaults_for(&self, defaults: &Node, root: &Node) -> Option<Node> {
        remaining(&self.root(), defaults, root)
    }
}

fn remaining(expected: &Expected<'_>, default: &Node, node: &Node) -> Option<Node> {
    if let (Some(own), Some(merged)) = (default.value.as_map(), node.value.as_map())
        && expected.records().nth(1).is_some()
        && is_other_variant(expected, own, merged)
    {
        return Some(Node::at(Map::default().into(), default.position));
    }
    let mut is_changed = false;
    let mut kept = |name: Segment, child: &Node| {
        let merged = step(node, &name).filter(|_| child.value.is_container());
        let rest = merged.and_then(|merged| remaining(&expected.child(&name), child, merged));
        is_changed |= rest.is_some();
        rest.unwrap_or_else(|| child.clone())
    };
    let value = match &default.value {
        Value::Map(map) => map.with_nodes(|_, entry| kept(Segment::Key(entry.key.clone()), &entry.node)).into(),
        Value::List(list) => {
            List::from_nodes(list.nodes().iter().enumerate().map(|(at, item)| kept(Segment::Index(at), item))).into()
        }
        _ => return None,
    };
    is_changed.then(|| default.with_value(value))
}

fn is_other_variant(union: &Expected<'_>, default: &Map, merged: &Map) -> bool {
    let has = |fields: &[Field], key: &str| field(fields, key).is_some();
    let (own, others): (Vec<_>, Vec<_>) = union.records().partition(|fields| union.tags_allow(fields, default));
    let allows_merged = |fields: &&[Field]| union.tags_allow(fields, merged);
    if !own.iter().any(allows_merged) {
        return others.iter().any(allows_merged);
    }
    // Where no tag tells two variants apart, their keys do.
    let (own, others): (Vec<_>, Vec<_>) =
        own.into_iter().partition(|fields| default.iter().all(|(key, _)| has(fields, key)));
    let is_in = |records: &[&[Field]], key: &str| records.iter().any(|fields| has(fields, key));
    !own.is_empty() && merged.iter().any(|(key, _)| !is_in(&own, key) && is_in(&others, key))
}
