//! The leaves in which two trees differ. A list is one leaf, and so is an empty map.

use crate::{Map, path::Segment, tree::Node};

pub(crate) struct Difference<'a> {
    pub path: Vec<Segment>,
    pub old: Option<&'a Node>,
    pub new: Option<&'a Node>,
}

/// In the new tree's order, with what was removed from each map after the rest of it.
pub(crate) fn differences<'a>(
    mut base: Vec<Segment>,
    old: Option<&'a Node>,
    new: Option<&'a Node>,
) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare(&mut base, old, new, &mut found);
    found
}

/// Whether both are absent, or read the same.
pub(crate) fn are_alike(old: Option<&Node>, new: Option<&Node>) -> bool {
    old.zip(new).map_or(old.is_none() && new.is_none(), |(old, new)| old.reads_like(new))
}

fn compare<'a>(path: &mut Vec<Segment>, old: Option<&'a Node>, new: Option<&'a Node>, found: &mut Vec<Difference<'a>>) {
    let [old_map, new_map] = [old, new].map(|node| node.and_then(|node| node.value.as_map()));
    if let (Some(old_map), Some(new_map)) = (old_map, new_map) {
        if std::ptr::eq(old_map.entries(), new_map.entries()) {
            return;
        }
    } else {
        let [old, new] = [old, new].map(|node| node.filter(|node| node.value.as_map().is_none_or(Map::is_empty)));
        if !are_alike(old, new) {
            found.push(Difference { path: path.clone(), old, new });
        }
    }
    let [old_entries, new_entries] = [old_map, new_map].map(|map| map.map_or(&[][..], Map::entries));
    let node = |map: Option<&'a Map>, key: &str| map.and_then(|map| map.node(key));
    let removed = old_entries.iter().filter(|entry| node(new_map, &entry.key).is_none());
    for entry in new_entries.iter().chain(removed) {
        path.push(Segment::Key(entry.key.clone()));
        compare(path, node(old_map, &entry.key), node(new_map, &entry.key), found);
        path.pop();
    }
}
