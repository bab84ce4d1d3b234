//! Reading and replacing parts of a stored value.

use std::collections::HashMap;

use dagstack_config::{Segment, Value, format_path};
use dagstack_values::{
    inspect::{children, from_children},
    tree::Node,
};

/// The keys and indexes that lead to a part.
pub type Path = Vec<Segment>;

/// The part at `path`, if there is one.
pub fn value_at<'a>(value: &'a Value, path: &[Segment]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, segment| match segment {
        Segment::Key(key) => value.as_map()?.get(key),
        Segment::Index(at) => value.as_list()?.get(*at),
        Segment::All => value.as_list().and(Some(value)),
    })
}

/// `value` with each edit in its place, in one pass. Maps are made as needed, and a list can grow by one item.
pub fn with_edits(value: &Value, edits: &[(Path, Node)]) -> Result<Value, String> {
    apply(&value.clone().into(), edits.iter().collect(), 0).map(|root| root.value)
}

fn apply(node: &Node, edits: Vec<&(Path, Node)>, depth: usize) -> Result<Node, String> {
    if let Some((_, whole)) = edits.iter().rfind(|(path, _)| path.len() == depth) {
        return Ok(whole.clone());
    }
    if edits.is_empty() {
        return Ok(node.clone());
    }
    let value = &node.value;
    let mut children: Vec<(Segment, Node)> = children(value).map(|(step, child)| (step, child.clone())).collect();
    let mut places: HashMap<Segment, usize> =
        children.iter().enumerate().map(|(at, (segment, _))| (segment.clone(), at)).collect();
    let mut below = vec![Vec::new(); children.len()];
    for edit in edits {
        let segment = &edit.0[depth];
        let fits = match (value, segment) {
            (Value::Map(_) | Value::Null, Segment::Key(_)) => true,
            (Value::List(list), Segment::Index(at)) => *at <= list.len(),
            _ => false,
        };
        if !fits {
            return Err(format!("the value has no place for '{}'", format_path(&edit.0[..=depth])));
        }
        let at = *places.entry(segment.clone()).or_insert_with(|| {
            children.push((segment.clone(), Node::NULL));
            below.push(Vec::new());
            below.len() - 1
        });
        below[at].push(edit);
    }
    for ((_, child), edits) in children.iter_mut().zip(below) {
        *child = apply(child, edits, depth + 1)?;
    }
    Ok(from_children(value.as_list().is_some(), children.into_iter()).into())
}
