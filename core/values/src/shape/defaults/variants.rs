//! Keeps the default of a union out of the other variants.

use crate::{
    Map,
    inspect::{children, from_children},
    lookup::step,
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
    let containers = children(&default.value).enumerate().filter(|(_, (_, child))| child.value.is_container());
    let changed = containers
        .filter_map(|(at, (name, child))| Some((at, remaining(&expected.child(&name), child, step(node, &name)?)?)));
    let mut changed = changed.peekable();
    changed.peek()?;
    let kept = children(&default.value).enumerate().map(|(at, (name, child))| {
        (name, changed.next_if(|(place, _)| *place == at).map_or_else(|| child.clone(), |(_, rest)| rest))
    });
    Some(default.with_value(from_children(default.value.as_list().is_some(), kept)))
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
