//! Gathers values by their paths into a layer's tree.

use indexmap::IndexMap;

use crate::{
    List, Map, Value,
    path::Segment,
    tree::{Entry, Node, Notes},
};

#[derive(Default)]
pub(super) struct Draft {
    /// What was put here, and the number of the name that put it. A map's keys are among the children.
    given: Option<(Node, usize)>,
    children: IndexMap<Segment, Draft, foldhash::fast::RandomState>,
}

/// Another name has put a value `depth` steps along the path, and that value cannot hold the next step.
pub(super) struct Blocked {
    pub depth: usize,
    pub name: usize,
}

impl Draft {
    /// Merges `node`, which the name numbered `name` holds, over what is at `path`.
    pub fn put(&mut self, path: &[Segment], node: &Node, name: usize) -> Result<(), Blocked> {
        let mut draft = self;
        for (depth, segment) in path.iter().enumerate() {
            if let Some((given, name)) = &draft.given
                && !matches!((&given.value, segment), (Value::Null, _) | (Value::Map(_), Segment::Key(_)))
            {
                return Err(Blocked { depth, name: *name });
            }
            draft = draft.children.entry(segment.clone()).or_default();
        }
        draft.merge(node, name);
        Ok(())
    }

    fn merge(&mut self, node: &Node, name: usize) {
        match &node.value {
            Value::Map(map) => {
                for entry in map.entries() {
                    self.children.entry(Segment::Key(entry.key.clone())).or_default().merge(&entry.node, name);
                }
            }
            _ => self.children.clear(),
        }
        self.given = Some((node.clone(), name));
    }

    pub fn finish(self) -> Node {
        let given = self.given.map(|(node, _)| node);
        match self.children.first() {
            None => given.unwrap_or_else(|| Value::Map(Map::default()).into()),
            Some((Segment::Index(_), _)) => partial_list(self.children),
            Some(_) => {
                let entries = self.children.into_iter().filter_map(|(segment, child)| match segment {
                    Segment::Key(key) => Some(Entry { key, node: child.finish() }),
                    _ => None,
                });
                let map = given.filter(|node| node.value.as_map().is_some()).unwrap_or_default();
                map.with_value(Map::from_distinct(entries).into())
            }
        }
    }
}

fn partial_list(children: impl IntoIterator<Item = (Segment, Draft)>) -> Node {
    let gap = Node::default().noted(Notes { partial: true, ..Notes::default() });
    let mut items = Vec::new();
    for (segment, child) in children {
        if let Segment::Index(at) = segment {
            items.resize(items.len().max(at + 1), gap.clone());
            items[at] = child.finish();
        }
    }
    gap.with_value(List::from_nodes(items.into_iter()).into())
}
