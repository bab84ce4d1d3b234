//! Follows a path through a tree, and says why when it leads nowhere.

use crate::{
    Reason, Result, Value,
    error::Problem,
    path::{Segment, format_path, parse_path},
    suggest,
    tree::Node,
};

/// Where a walk stopped: `node` has nothing for the step at `depth`.
pub struct Stop<'a> {
    pub node: &'a Node,
    pub depth: usize,
}

#[inline]
pub fn step<'a>(node: &'a Node, segment: &Segment) -> Option<&'a Node> {
    match (&node.value, segment) {
        (Value::Map(map), Segment::Key(key)) => map.node(key),
        (Value::List(list), Segment::Index(index)) => list.nodes().get(*index),
        (Value::List(_), Segment::All) => Some(node),
        _ => None,
    }
}

pub fn walk<'a>(root: &'a Node, segments: &[Segment]) -> Result<&'a Node, Stop<'a>> {
    segments.iter().enumerate().try_fold(root, |node, (depth, segment)| step(node, segment).ok_or(Stop { node, depth }))
}

/// Calls `visit` for each scalar with notes at or under `node`, which is at `path`.
pub fn visit_noted<'a>(node: &'a Node, path: &mut Vec<Segment>, visit: &mut dyn FnMut(&[Segment], &'a Node)) {
    let mut descend = |segment: &dyn Fn() -> Segment, child: &'a Node| {
        if child.notes.is_some() || child.value.is_container() {
            path.push(segment());
            visit_noted(child, path, visit);
            path.pop();
        }
    };
    match &node.value {
        Value::List(list) => {
            list.nodes().iter().enumerate().for_each(|(at, item)| descend(&|| Segment::Index(at), item))
        }
        Value::Map(map) => {
            map.entries().iter().for_each(|entry| descend(&|| Segment::Key(entry.key.clone()), &entry.node))
        }
        _ if node.notes.is_some() => visit(path, node),
        _ => {}
    }
}

/// What a layer has at `path`, or else the reference that it has on the way there.
pub fn written_for<'a>(root: &'a Node, path: &[Segment]) -> Option<&'a Node> {
    walk(root, path).map_or_else(|stop| stop.node.is_whole_reference().then_some(stop.node), Some)
}

/// Follows a path of plain keys without allocating. `Some(None)` is an absent key; `None` needs [`walk`].
#[inline]
pub(crate) fn walk_plain<'a>(root: &'a Node, path: &str) -> Option<Option<&'a Node>> {
    let mut node = Some(root);
    let mut rest = path;
    loop {
        let end = rest.bytes().position(|byte| matches!(byte, b'.' | b'[' | b'\\')).unwrap_or(rest.len());
        if end == 0 {
            return None;
        }
        if let Some(parent) = node {
            node = parent.value.as_map()?.node(&rest[..end]);
        }
        if end == rest.len() {
            return Some(node);
        }
        rest = rest[end..].strip_prefix('.')?;
    }
}

impl Stop<'_> {
    /// Absence, as against a value of the wrong type in the way.
    pub fn is_missing(&self, segments: &[Segment]) -> bool {
        matches!(
            (&self.node.value, &segments[self.depth]),
            (Value::Null, _) | (Value::Map(_), Segment::Key(_)) | (Value::List(_), Segment::Index(_))
        )
    }

    pub fn problem(&self, segments: &[Segment], path: String) -> Problem {
        let reached = &segments[..self.depth];
        let parent =
            if reached.is_empty() { "the configuration".into() } else { format!("'{}'", format_path(reached)) };
        let message = match (&self.node.value, &segments[self.depth]) {
            (Value::Map(map), Segment::Key(key)) => {
                let absent = format!("{parent} has no key '{key}'");
                match suggest::nearest(key, map.iter().map(|(key, _)| key)) {
                    Some(near) => {
                        let near = format_path(&[reached, &[Segment::Key(near.into())]].concat());
                        format!("{absent}; the nearest is '{near}'")
                    }
                    None => absent,
                }
            }
            (Value::List(list), Segment::Index(_)) => format!("{parent} is a list of length {}", list.len()),
            (Value::Null, _) => format!("{parent} is null"),
            (found, Segment::Key(_)) => format!("expected {parent} to be a map, found {}", found.kind()),
            (found, _) => format!("expected {parent} to be a list, found {}", found.kind()),
        };
        Problem::new(if self.is_missing(segments) { Reason::Missing } else { Reason::TypeMismatch }, path, message)
    }
}

/// The value at `path` in a tree of your own.
///
/// # Errors
/// As [`Reader::get`](crate::Reader::get).
pub fn navigate(tree: &Value, path: &str) -> Result<Value> {
    find(&tree.clone().into(), path).map(|node| node.value.clone())
}

/// As [`navigate`], with the notes of the value.
pub fn find<'a>(root: &'a Node, path: &str) -> Result<&'a Node> {
    let segments = parse_path(path)?;
    walk(root, &segments).map_err(|stop| stop.problem(&segments, path.into()).into())
}
