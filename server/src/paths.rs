//! Reading and replacing parts of a stored value.

use std::collections::HashMap;

use dagstack_config::{Map, Segment, Value, format_path};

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
pub fn with_edits(value: &Value, edits: &[(Path, Value)]) -> Result<Value, String> {
    apply(value, edits.iter().collect(), 0)
}

fn apply(value: &Value, edits: Vec<&(Path, Value)>, depth: usize) -> Result<Value, String> {
    if let Some((_, whole)) = edits.iter().rfind(|(path, _)| path.len() == depth) {
        return Ok(whole.clone());
    }
    let mut children: Vec<(Segment, Value)> = match value {
        _ if edits.is_empty() => return Ok(value.clone()),
        Value::Map(map) => map.iter().map(|(key, child)| (Segment::Key(key.into()), child.clone())).collect(),
        Value::List(list) => list.iter().enumerate().map(|(at, item)| (Segment::Index(at), item.clone())).collect(),
        _ => Vec::new(),
    };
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
            children.push((segment.clone(), Value::Null));
            below.push(Vec::new());
            below.len() - 1
        });
        below[at].push(edit);
    }
    let (mut items, mut fields) = (Vec::new(), Vec::new());
    for ((segment, child), edits) in children.into_iter().zip(below) {
        let child = apply(&child, edits, depth + 1)?;
        match segment {
            Segment::Key(key) => fields.push((key, child)),
            _ => items.push(child),
        }
    }
    Ok(match value {
        Value::List(_) => Value::List(items.into_iter().collect()),
        _ => Value::Map(Map::from_iter(fields)),
    })
}
