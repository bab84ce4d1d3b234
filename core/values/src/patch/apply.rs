//! Applies a patch to a tree. Given what an earlier version of the patch made, it redoes only what has changed.

use std::ptr;

use super::Patch;
use crate::{List, Map, Text, Value, merge::merge, path::Segment, tree::Node};

/// What a patch made of a node.
#[derive(Clone, Copy)]
pub struct Applied<'a> {
    pub patch: &'a Patch,
    pub lower: Option<&'a Node>,
    pub result: Option<&'a Node>,
}

/// [`Patch::reapply`] or [`Patch::own_part`].
type Step = fn(&Patch, Option<&Node>, Option<Applied<'_>>) -> Option<Node>;

impl Applied<'_> {
    fn still_holds(&self, patch: &Patch, lower: Option<&Node>) -> bool {
        let is_same_lower = lower.zip(self.lower).map_or(lower.or(self.lower).is_none(), |(a, b)| a.is_same(b));
        ptr::eq(self.patch, patch) && is_same_lower
    }
}

impl Patch {
    /// `lower` with the changes made; `None` if nothing is left.
    pub fn apply(&self, lower: Option<&Node>) -> Option<Node> {
        self.reapply(lower, None)
    }

    /// As [`apply`](Self::apply), which gave `earlier`.
    pub fn reapply(&self, lower: Option<&Node>, earlier: Option<Applied<'_>>) -> Option<Node> {
        if let Some(earlier) = earlier.filter(|earlier| earlier.still_holds(self, lower)) {
            return earlier.result.cloned();
        }
        let base = self.base(lower);
        let patched = || {
            let (map, earlier) =
                (map_of(base.as_ref()), earlier.map(|it| (it, map_of(it.patch.base(it.lower).as_ref()))));
            self.patched_map(&map, &map, earlier, Patch::reapply)
        };
        match base.as_ref().map(|node| (node, &node.value)) {
            _ if self.children.is_empty() => base,
            Some((node, Value::List(list))) if !self.sets_keys() => Some(node.with_value(self.patched_list(list))),
            Some((node, Value::Map(_))) => Some(node.with_value(patched().into())),
            _ => self.as_written(patched()).or(base),
        }
    }

    /// The patch's own part of [`apply`](Self::apply), as a layer. A list with a changed item counts whole.
    pub fn own_part(&self, lower: Option<&Node>, earlier: Option<Applied<'_>>) -> Option<Node> {
        if let Some(earlier) = earlier.filter(|earlier| earlier.still_holds(self, lower)) {
            return earlier.result.cloned();
        }
        if self.items > 0 && !self.sets_keys() {
            return self.apply(lower).filter(|node| node.value.as_list().is_some());
        }
        let seen = |patch: &Patch, lower: Option<&Node>| map_of(lower.filter(|_| !patch.hides));
        let earlier = earlier.filter(|it| it.patch.items == 0).map(|it| (it, seen(it.patch, it.lower)));
        let own = self.patched_map(&Map::default(), &seen(self, lower), earlier, Patch::own_part);
        self.as_written(own).or_else(|| self.value.clone())
    }

    fn base(&self, lower: Option<&Node>) -> Option<Node> {
        match (lower.filter(|_| !self.hides), &self.value) {
            (Some(lower), Some(value)) => Some(merge(lower, value)),
            (lower, value) => value.clone().or_else(|| lower.cloned()),
        }
    }

    /// Hiding a key does not count: that alone must not turn a list into a map.
    fn sets_keys(&self) -> bool {
        self.children.iter().any(|(segment, child)| segment.as_key().is_some() && child.patch.apply(None).is_some())
    }

    /// A change to an item that the list no longer has waits, unseen, for it to come back.
    fn patched_list(&self, list: &List) -> Value {
        Value::List(List::from_nodes(list.nodes().iter().enumerate().map(|(at, item)| {
            let patched = self.child(&Segment::Index(at)).and_then(|child| child.apply(Some(item)));
            patched.unwrap_or_else(|| item.clone())
        })))
    }

    /// `kept`, with what `step` makes of each child and its node in `lower`. `earlier` comes with its own `lower`.
    fn patched_map(&self, kept: &Map, lower: &Map, earlier: Option<(Applied<'_>, Map)>, step: Step) -> Map {
        let change = |key| {
            let key: &Text = key;
            let (segment, below) = (Segment::Key(key.clone()), kept.find(key));
            let Some(child) = self.children.get(&segment) else {
                return (key, below.map_or(0, |(rank, _)| rank), below.map(|(_, entry)| entry.node.clone()));
            };
            let earlier = earlier.as_ref().and_then(|(earlier, lower)| {
                let result = earlier.result.and_then(|node| node.value.as_map()?.node(key));
                Some(Applied { patch: earlier.patch.child(&segment)?, lower: lower.node(key), result })
            });
            (key, below.map_or(child.rank, |(rank, _)| rank), step(&child.patch, lower.node(key), earlier))
        };
        if let Some((earlier, earlier_lower)) = &earlier
            && let made = map_of(earlier.result)
            && (made.is_edited() || (made.is_empty() && kept.is_empty()))
            && let Some(mut keys) = lower.changed_keys(earlier_lower)
        {
            keys.extend(self.children.changed_keys(&earlier.patch.children).into_iter().filter_map(key_of));
            keys.sort_unstable();
            keys.dedup();
            return made.edited(keys.into_iter().map(change).collect());
        }
        kept.edited(self.children.iter().filter_map(|(segment, _)| key_of(segment)).map(change).collect())
    }

    /// A node for `map`, unless that is empty.
    fn as_written(&self, map: Map) -> Option<Node> {
        let written = self.value.clone().filter(|node| node.value.as_map().is_some()).unwrap_or_default();
        (!map.is_empty()).then(|| written.with_value(Value::Map(map)))
    }
}

fn map_of(node: Option<&Node>) -> Map {
    node.and_then(|node| node.value.as_map()).cloned().unwrap_or_default()
}

fn key_of(segment: &Segment) -> Option<&Text> {
    match segment {
        Segment::Key(key) => Some(key),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::differences;

    /// A copy that shares nothing, so that comparing it takes no short cut.
    fn apart(node: &Node) -> Node {
        let copied =
            |map: &Map| map.entries().iter().map(|it| (it.key.clone(), apart(&it.node).value)).collect::<Map>();
        node.value.as_map().map_or_else(|| node.clone(), |map| Value::Map(copied(map)).into())
    }

    fn printed(node: Option<&Node>) -> String {
        format!("{:?}", node.map(|node| &node.value))
    }

    fn changed_paths(old: &Node, new: &Node) -> Vec<Vec<Segment>> {
        differences(Vec::new(), Some(old), Some(new)).into_iter().map(|difference| difference.path).collect()
    }

    #[test]
    fn reapplying_gives_what_applying_afresh_does_in_the_same_order() {
        for seed in 0..6 {
            let mut random = fastrand::Rng::with_seed(seed);
            let width = [3, 14, 20][seed as usize % 3];
            let map = |value: Value| (0..width).map(|at| (format!("k{at}"), value.clone())).collect::<Map>();
            let source = Node::from(Value::Map(map(map(vec![0, 0].into_iter().collect::<List>().into()).into())));
            let (mut patch, mut lower, mut result, mut own) = (Patch::default(), source.clone(), source.clone(), None);
            for step in 0..300 {
                let mut segment = |depth| match random.usize(..20) {
                    0..3 if depth > 0 => Segment::Index(random.usize(..2)),
                    _ => Segment::Key(
                        format!("k{}", random.usize(..if depth == 0 && seed % 2 == 0 { 2 } else { 50 })).into(),
                    ),
                };
                let path: Vec<Segment> = (0..[1, 2, 2, 2, 2, 2, 2, 3, 3][step % 9]).map(&mut segment).collect();
                let (mut next, mut next_lower) = (patch.clone(), lower.clone());
                match random.usize(..10) {
                    0 | 1 => next.replace(&path, None),
                    2 | 3 => next.replace(&path, Some(Patch::pinned(None))),
                    4 => next.set(&path, Value::Map(map(1.into())).into()),
                    5 => {
                        let mut below = Patch::default();
                        below.replace(&path, Some(Patch::pinned(random.bool().then(|| Value::from(true).into()))));
                        next_lower = below.apply(Some(&source)).unwrap();
                    }
                    _ => next.set(&path, Value::Int(step as i64).into()),
                }
                let earlier = |result| Some(Applied { patch: &patch, lower: Some(&lower), result });
                let next_result = next.reapply(Some(&next_lower), earlier(Some(&result))).unwrap();
                let next_own = next.own_part(Some(&next_lower), earlier(own.as_ref()));
                assert_eq!(
                    printed(Some(&next_result)),
                    printed(next.apply(Some(&next_lower)).as_ref()),
                    "{seed}/{step}"
                );
                assert_eq!(printed(next_own.as_ref()), printed(next.own_part(Some(&next_lower), None).as_ref()));
                let (old, new) = (apart(&result), apart(&next_result));
                assert_eq!(changed_paths(&result, &next_result), changed_paths(&old, &new), "{seed}/{step}");
                assert_eq!(result.value == next_result.value, old.value == new.value);
                (patch, lower, result, own) = (next, next_lower, next_result, next_own);
            }
        }
    }
}
