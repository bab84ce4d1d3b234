//! Reading and replacing parts of a stored value.

use std::collections::HashMap;

use dagstack_config::{Map, Segment, Value, format_path};

pub type Path = Vec<Segment>;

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

/// The path of the first string that holds `text`.
pub fn find_text(value: &Value, text: &str) -> Option<Path> {
    let below = |segment, child| find_text(child, text).map(|rest| [vec![segment], rest].concat());
    match value {
        Value::Map(map) => map.iter().find_map(|(key, child)| below(Segment::Key(key.into()), child)),
        Value::List(list) => list.iter().enumerate().find_map(|(at, item)| below(Segment::Index(at), item)),
        _ => value.as_str()?.contains(text).then(Vec::new),
    }
}

/// Where two values differ. A list is one leaf.
pub fn changed_leaves(old: &Value, new: &Value) -> Vec<Path> {
    fn visit(old: Option<&Value>, new: Option<&Value>, path: &mut Path, found: &mut Vec<Path>) {
        let none = Map::default();
        let fields = |value: Option<&Value>| match value {
            None | Some(Value::Null) => Some(none.clone()),
            Some(value) => value.as_map().cloned(),
        };
        match (fields(old), fields(new)) {
            _ if old == new => {}
            (Some(old), Some(new)) if !(old.is_empty() && new.is_empty()) => {
                for (key, _) in new.iter().chain(old.iter().filter(|(key, _)| new.get(key).is_none())) {
                    path.push(Segment::Key(key.into()));
                    visit(old.get(key), new.get(key), path, found);
                    path.pop();
                }
            }
            _ => found.push(path.clone()),
        }
    }
    let mut found = Vec::new();
    visit(Some(old), Some(new), &mut Vec::new(), &mut found);
    found
}
