//! Where a JSON Schema names a key, a struct that takes keys in any spelling gets that key and no other for its field.
//! Every language then reads the same value, and the schema's default does not collide with a key that it lacks.

use crate::{
    List, Map,
    path::Segment,
    shape::{Expected, Field, Form, field},
    tree::{Entry, Node, loose_name::loose_name},
};

/// Which keys give way to the one that the schema names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Yielding {
    /// The schema is the section's own, so no value may get past its checks under another spelling.
    Always,
    /// The schema is the load's, and the section's own rules hold unless they would find two keys for a field.
    IfPresent,
}

/// `node` without the keys that `schema` does not name, and that would fill a field of `target` for which it names one.
pub(super) fn without_rivals(node: &Node, schema: &Expected<'_>, target: &Expected<'_>, yielding: Yielding) -> Node {
    if !node.value.is_container() || !schema.is_typed() || !target.is_typed() {
        return node.clone();
    }
    let inner = |node: &Node, step: Segment, field: Option<&Field>| {
        if !node.value.is_container() {
            return node.clone();
        }
        let target = field.map_or_else(|| target.child(&step), |field| target.of_field(field));
        without_rivals(node, &schema.child(&step), &target, yielding)
    };
    let Some(map) = node.value.as_map() else {
        let items = node.value.children().enumerate().map(|(at, item)| inner(item, Segment::Index(at), None));
        return node.with_value(List::from_nodes(items).into());
    };
    let (fields, loose): (&[Field], &[Field]) = match target.forms[..] {
        [Form::Record { fields, loose, .. }] => (fields, loose),
        _ => (&[], &[]),
    };
    let filled_by = |key: &str| field(fields, key).or_else(|| field(loose, &loose_name(key)));
    let is_rival = |Entry { key, node }: &Entry| {
        if schema.records().any(|named| field(named, key).is_some()) {
            return false;
        }
        let Some(filled) = filled_by(key) else { return false };
        schema.records().flatten().any(|named| {
            // A key that a variable added stands for the named one, and has been checked as that.
            let is_stand_in = || node.is_loosely_named() && loose_name(key) == loose_name(&named.name);
            filled_by(&named.name).is_some_and(|other| own_key(other) == own_key(filled))
                && (map.node(&named.name).is_some() || (yielding == Yielding::Always && !is_stand_in()))
        })
    };
    let kept = map.entries().iter().filter(|entry| !is_rival(entry)).map(|Entry { key, node }| Entry {
        key: key.clone(),
        node: inner(node, Segment::Key(key.clone()), filled_by(key)),
    });
    node.with_value(Map::from_distinct(kept).into())
}

fn own_key(field: &Field) -> &str {
    field.facts.alias_of.as_deref().unwrap_or(&field.name)
}
