//! Gives a key that a variable added to the field with its loose name, so that `APP_CACHE__MAX_SIZE` fills `maxSize`.

use super::Mismatch;
use crate::{
    Map, Text,
    lookup::step,
    path::Segment,
    tree::{Entry, Node, loose_name::loose_name},
};

/// `map`, in the same order, with those keys spelt as `fields` has them. `None` if no key changes.
#[inline]
pub(super) fn respelled<'a>(map: &Map, fields: impl Iterator<Item = &'a str> + Clone) -> Result<Option<Map>, Mismatch> {
    let field_of = |entry: &Entry| {
        let name = entry.node.is_loosely_named().then(|| loose_name(&entry.key))?;
        let mut alike = fields.clone().filter(|field| loose_name(field) == name);
        // A field may have aliases, and a key that is spelt as any of them has filled it.
        alike.clone().all(|field| map.node(field).is_none()).then(|| alike.next().map(Text::from))?
    };
    if !map.entries().iter().any(|entry| field_of(entry).is_some()) {
        return Ok(None);
    }
    let renamed = |entry: &Entry| Entry { key: field_of(entry).unwrap_or(entry.key.clone()), node: entry.node.clone() };
    Map::from_entries(map.entries().iter().map(renamed)).map(Some).map_err(|twice| {
        let [first, second] = [twice.first, twice.second].map(|at| &map.entries()[at].key);
        Mismatch::invalid(format!(
            "variables add both '{first}' and '{second}', and each means the field '{}'",
            twice.key
        ))
    })
}

/// `path`, which names fields, as the tree under `node` spells it.
pub(super) fn as_written(node: &Node, path: Vec<Segment>) -> Vec<Segment> {
    let mut node = Some(node);
    let written = |segment: Segment| {
        let segment = node.and_then(|node| added_key(node, &segment)).unwrap_or(segment);
        node = node.and_then(|node| step(node, &segment));
        segment
    };
    path.into_iter().map(written).collect()
}

/// The key of `node` that fills the field `segment`, if that is spelt otherwise.
pub(super) fn added_key(node: &Node, segment: &Segment) -> Option<Segment> {
    let (map, field) = (node.value.as_map()?, segment.as_key()?);
    let name = map.node(field).is_none().then(|| loose_name(field))?;
    let entry = map.entries().iter().find(|entry| entry.node.is_loosely_named() && loose_name(&entry.key) == name)?;
    Some(Segment::Key(entry.key.clone()))
}
