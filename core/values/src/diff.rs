//! The leaves in which two trees differ. A list is one leaf, and so is an empty map.

use crate::{Map, Text, path::Segment, tree::Node};

pub struct Difference<'a> {
    pub path: Vec<Segment>,
    pub old: Option<&'a Node>,
    pub new: Option<&'a Node>,
}

/// In the new tree's order, with what was removed from each map after the rest of it.
pub fn differences<'a>(mut base: Vec<Segment>, old: Option<&'a Node>, new: Option<&'a Node>) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare(&mut base, old, new, &mut found);
    found
}

/// Whether both are absent, or read the same.
pub fn are_alike(old: Option<&Node>, new: Option<&Node>) -> bool {
    old.zip(new).map_or(old.is_none() && new.is_none(), |(old, new)| old.reads_like(new))
}

fn compare<'a>(path: &mut Vec<Segment>, old: Option<&'a Node>, new: Option<&'a Node>, found: &mut Vec<Difference<'a>>) {
    let [old_map, new_map] = [old, new].map(|node| node.and_then(|node| node.value.as_map()));
    if let (Some(old_map), Some(new_map)) = (old_map, new_map) {
        if old_map.is_same(new_map) {
            return;
        }
    } else {
        let [old, new] = [old, new].map(|node| node.filter(|node| node.value.as_map().is_none_or(Map::is_empty)));
        if !are_alike(old, new) {
            found.push(Difference { path: path.clone(), old, new });
        }
    }
    let node = |map: Option<&'a Map>, key: &str| map.and_then(|map| map.node(key));
    for key in keys_to_compare(old_map, new_map) {
        path.push(Segment::Key(key.clone()));
        compare(path, node(old_map, key), node(new_map, key), found);
        path.pop();
    }
}

fn keys_to_compare<'a>(old: Option<&'a Map>, new: Option<&'a Map>) -> Vec<&'a Text> {
    let rank = |map: Option<&Map>, key: &str| Some(map?.find(key)?.0);
    if let Some(mut keys) = old.zip(new).and_then(|(old, new)| new.changed_keys(old)) {
        keys.sort_by_cached_key(|key| rank(new, key).ok_or_else(|| rank(old, key)));
        return keys;
    }
    let [old_keys, new_keys] = [old, new].map(|map| map.map_or(&[][..], Map::entries).iter().map(|entry| &entry.key));
    new_keys.chain(old_keys.filter(|key| rank(new, key).is_none())).collect()
}
