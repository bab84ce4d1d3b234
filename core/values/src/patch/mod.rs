//! Changes to a tree, kept by path: the runtime overlay, frozen keys, and layers made from flat keys.

mod apply;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use apply::Applied;

use crate::{
    Map, Value,
    path::Segment,
    tree::{Node, Rank, SharedMap},
};

/// It clones in constant time.
#[derive(Clone, Default)]
pub struct Patch {
    /// What lower layers have here does not show.
    hides: bool,
    /// Merged over them, before the children are applied.
    value: Option<Node>,
    children: SharedMap<Segment, Child>,
    /// How many of the children are items of a list.
    items: usize,
}

#[derive(Clone)]
struct Child {
    /// Where its key goes in a map that lacks it.
    rank: Rank,
    patch: Patch,
}

impl Child {
    fn new() -> Child {
        // It starts above the index of any key that was written.
        static NEXT: AtomicU64 = AtomicU64::new(1 << 32);
        Child { rank: NEXT.fetch_add(1, Relaxed), patch: Patch::default() }
    }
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
        path.iter().try_fold(self, |patch, segment| patch.child(segment))
    }

    /// The values that `is_wanted` takes, with their paths.
    pub fn find(&self, is_wanted: fn(&Node) -> bool) -> Vec<(Vec<Segment>, Node)> {
        let mut found: Vec<_> =
            self.value.iter().filter(|node| is_wanted(node)).map(|node| (Vec::new(), node.clone())).collect();
        for (segment, child) in self.children.iter() {
            found.extend(
                child
                    .patch
                    .find(is_wanted)
                    .into_iter()
                    .map(|(path, node)| ([vec![segment.clone()], path].concat(), node)),
            );
        }
        found
    }

    /// Whether `path` is at or under something hidden.
    pub fn hides(&self, path: &[Segment]) -> bool {
        self.hides
            || path.split_first().is_some_and(|(first, rest)| self.child(first).is_some_and(|child| child.hides(rest)))
    }

    /// The change at or above `path` that leaves nothing of what lower layers have there, and its depth.
    pub fn replacing(&self, path: &[Segment]) -> Option<(usize, &Patch)> {
        let mut steps = path.iter();
        let along = std::iter::successors(Some(self), |patch| patch.child(steps.next()?));
        let replaces =
            |patch: &Patch| patch.hides || patch.value.as_ref().is_some_and(|node| node.value.as_map().is_none());
        along.enumerate().find(|(_, patch)| replaces(patch))
    }

    /// Replaces the changes at and under `path`. `None` withdraws them.
    pub fn replace(&mut self, path: &[Segment], patch: Option<Patch>) {
        let Some((first, rest)) = path.split_first() else {
            *self = patch.unwrap_or_default();
            return;
        };
        let child = self.child_mut(first);
        child.replace(rest, patch);
        if child.is_empty() {
            self.children.remove(first);
            self.items -= usize::from(first.as_key().is_none());
        }
    }

    /// Replaces the value at `path`. What was hidden there stays hidden beneath it.
    pub fn set(&mut self, path: &[Segment], node: Node) {
        let hides = self.get(path).is_some_and(|patch| patch.hides);
        self.replace(path, Some(Patch { hides, ..Patch::of(node) }));
    }

    fn child(&self, segment: &Segment) -> Option<&Patch> {
        self.children.get(segment).map(|child| &child.patch)
    }

    fn child_mut(&mut self, segment: &Segment) -> &mut Patch {
        self.items += usize::from(segment.as_key().is_none() && self.child(segment).is_none());
        &mut self.children.get_or_insert_with(segment, Child::new).patch
    }

    fn merge(&mut self, node: Node) {
        match &node.value {
            Value::Map(map) => {
                for entry in map.entries() {
                    self.child_mut(&Segment::Key(entry.key.clone())).merge(entry.node.clone());
                }
                self.value = Some(node.with_value(Value::Map(Map::default())));
            }
            _ => *self = Patch { hides: self.hides, value: Some(node), ..Patch::default() },
        }
    }
}
