//! Changes to a tree, kept by path: the runtime overlay, frozen keys, and layers made from flat keys.

use indexmap::IndexMap;

use crate::{
    List, Map, Value,
    merge::merge,
    path::Segment,
    tree::{Entry, Node},
};

#[derive(Clone, Default)]
pub(crate) struct Patch {
    /// What lower layers have here does not show.
    hides: bool,
    /// Merged over them, before the children are applied.
    value: Option<Node>,
    children: IndexMap<Segment, Patch, foldhash::fast::RandomState>,
}

impl Patch {
    /// Exactly this node, or nothing, whatever is below.
    pub fn pinned(node: Option<Node>) -> Patch {
        Patch { hides: true, value: node, ..Patch::default() }
    }

    /// A map is kept key by key, so that one of its keys can be reset alone.
    pub fn of(node: Node) -> Patch {
        let mut patch = Patch::default();
        patch.merge(node);
        patch
    }

    pub fn is_empty(&self) -> bool {
        !self.hides && self.value.is_none() && self.children.is_empty()
    }

    pub fn get(&self, path: &[Segment]) -> Option<&Patch> {
        path.iter().try_fold(self, |patch, segment| patch.children.get(segment))
    }

    /// The values that `is_wanted` takes, with their paths.
    pub fn find(&self, is_wanted: fn(&Node) -> bool) -> Vec<(Vec<Segment>, Node)> {
        let mut found: Vec<_> =
            self.value.iter().filter(|node| is_wanted(node)).map(|node| (Vec::new(), node.clone())).collect();
        for (segment, child) in &self.children {
            found.extend(
                child.find(is_wanted).into_iter().map(|(path, node)| ([vec![segment.clone()], path].concat(), node)),
            );
        }
        found
    }

    /// Whether `path` is at or under something hidden.
    pub fn hides(&self, path: &[Segment]) -> bool {
        self.hides
            || path
                .split_first()
                .is_some_and(|(first, rest)| self.children.get(first).is_some_and(|child| child.hides(rest)))
    }

    /// Replaces the changes at and under `path`. `None` withdraws them.
    pub fn replace(&mut self, path: &[Segment], patch: Option<Patch>) {
        let Some((first, rest)) = path.split_first() else {
            *self = patch.unwrap_or_default();
            return;
        };
        let child = self.children.entry(first.clone()).or_default();
        child.replace(rest, patch);
        if child.is_empty() {
            self.children.shift_remove(first);
        }
    }

    /// Replaces the value at `path`. What was hidden there stays hidden beneath it.
    pub fn set(&mut self, path: &[Segment], node: Node) {
        let hides = self.get(path).is_some_and(|patch| patch.hides);
        self.replace(path, Some(Patch { hides, ..Patch::of(node) }));
    }

    /// Merges `node` over what the patch already has at `path`.
    pub fn merge_at(&mut self, path: &[Segment], node: Node) {
        path.iter().fold(self, |patch, segment| patch.children.entry(segment.clone()).or_default()).merge(node);
    }

    fn merge(&mut self, node: Node) {
        match &node.value {
            Value::Map(map) => {
                for entry in map.entries() {
                    self.merge_at(&[Segment::Key(entry.key.clone())], entry.node.clone());
                }
                self.value = Some(node.with_value(Value::Map(Map::default())));
            }
            _ => {
                self.children.clear();
                self.value = Some(node);
            }
        }
    }

    /// `lower` with the changes made; `None` if nothing is left.
    pub fn apply(&self, lower: Option<&Node>) -> Option<Node> {
        let base = self.base(lower);
        match base.as_ref().map(|node| (node, &node.value)) {
            _ if self.children.is_empty() => base,
            Some((node, Value::List(list))) if !self.sets_keys() => Some(node.with_value(self.patched_list(list))),
            Some((node, Value::Map(map))) => Some(node.with_value(self.patched_map(map))),
            _ => self.map_of(|_, child| child.apply(None)).or(base),
        }
    }

    /// The patch's own part of [`apply`](Self::apply), as a layer. A list with a changed item counts whole.
    pub fn own_part(&self, lower: Option<&Node>) -> Option<Node> {
        if self.children.keys().any(|segment| segment.as_key().is_none()) && !self.sets_keys() {
            return self.apply(lower).filter(|node| node.value.as_list().is_some());
        }
        let lower = lower.filter(|_| !self.hides).and_then(|node| node.value.as_map());
        self.map_of(|key, child| child.own_part(lower.and_then(|map| map.node(key)))).or_else(|| self.value.clone())
    }

    fn base(&self, lower: Option<&Node>) -> Option<Node> {
        match (lower.filter(|_| !self.hides), &self.value) {
            (Some(lower), Some(value)) => Some(merge(lower, value)),
            (lower, value) => value.clone().or_else(|| lower.cloned()),
        }
    }

    /// Hiding a key does not count: that alone must not turn a list into a map.
    fn sets_keys(&self) -> bool {
        self.children.iter().any(|(segment, child)| segment.as_key().is_some() && child.apply(None).is_some())
    }

    /// A change to an item that the list no longer has waits, unseen, for it to come back.
    fn patched_list(&self, list: &List) -> Value {
        Value::List(List::from_nodes(list.nodes().iter().enumerate().map(|(at, item)| {
            let patched = self.children.get(&Segment::Index(at)).and_then(|child| child.apply(Some(item)));
            patched.unwrap_or_else(|| item.clone())
        })))
    }

    fn patched_map(&self, map: &Map) -> Value {
        let mut changed = foldhash::HashMap::default();
        let mut added = Vec::new();
        for (segment, child) in &self.children {
            let Segment::Key(key) = segment else { continue };
            match map.index_of(key) {
                Some(at) => drop(changed.insert(at, child.apply(Some(&map.entries()[at].node)))),
                None => added.extend(child.apply(None).map(|node| Entry { key: key.clone(), node })),
            }
        }
        if added.is_empty() && changed.values().all(Option::is_some) {
            return Value::Map(
                map.with_nodes(|at, entry| changed.remove(&at).flatten().unwrap_or_else(|| entry.node.clone())),
            );
        }
        let kept = map.entries().iter().enumerate().filter_map(|(at, entry)| {
            Some(Entry {
                key: entry.key.clone(),
                node: changed.remove(&at).unwrap_or_else(|| Some(entry.node.clone()))?,
            })
        });
        Value::Map(Map::from_distinct(kept.chain(added)))
    }

    /// A map of the children that give something, if any does.
    fn map_of(&self, node_of: impl Fn(&str, &Patch) -> Option<Node>) -> Option<Node> {
        let entries = self.children.iter().filter_map(|(segment, child)| match segment {
            Segment::Key(key) => Some(Entry { key: key.clone(), node: node_of(key, child)? }),
            _ => None,
        });
        let map = Map::from_distinct(entries);
        let written = self.value.clone().filter(|node| node.value.as_map().is_some()).unwrap_or_default();
        (!map.is_empty()).then(|| written.with_value(Value::Map(map)))
    }
}
