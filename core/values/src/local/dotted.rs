//! A key such as `db.port` is one key. Where it spells a path, it was meant to set that path.

use crate::{
    Reason, Result,
    error::{Problem, Problems},
    layer::Origin,
    lookup::walk,
    path::{Segment, format_path, parse_path},
    tree::Node,
};

/// The steps that `key` spells, if `parent` has something there.
pub fn path_in(parent: &Node, key: &str) -> Option<Vec<Segment>> {
    let steps = key.contains(['.', '[']).then(|| parse_path(key).ok())??;
    (steps.len() > 1 && !steps.contains(&Segment::All) && walk(parent, &steps).is_ok()).then_some(steps)
}

/// The fault and its fix, for a key of the map at `parent` that spells `steps`.
pub fn message(parent: &[Segment], steps: &[Segment]) -> String {
    let fix = match steps.iter().map(Segment::as_key).collect::<Option<Vec<_>>>() {
        Some(keys) => format!("nest it, as in '{}: …{}'", keys.join(": {"), "}".repeat(keys.len() - 1)),
        None => "nest it, and give the whole list".into(),
    };
    format!("this is one key, so it does not set {}; {fix}", format_path(&[parent, steps].concat()))
}

/// Refuses each key of `layer` that spells a path of the layers below, unless they have that very key too.
pub fn refuse(lower: &Node, layer: &Node, origin: &Origin) -> Result<()> {
    let mut problems = Problems::default();
    visit(lower, layer, origin, &mut Vec::new(), &mut problems);
    problems.into_result()
}

fn visit(lower: &Node, own: &Node, origin: &Origin, path: &mut Vec<Segment>, problems: &mut Problems) {
    let (Some(below), Some(own)) = (lower.value.as_map().filter(|map| !map.is_empty()), own.value.as_map()) else {
        return;
    };
    for entry in own.entries() {
        let key = || Segment::Key(entry.key.clone());
        if let Some(steps) = path_in(lower, &entry.key).filter(|_| below.node(&entry.key).is_none()) {
            problems.push(|| {
                let at = format_path(&[path.as_slice(), &[key()]].concat());
                Problem::new(Reason::ValidationFailed, at, message(path, &steps))
                    .at(origin.place(entry.node.position, entry.node.variables()))
            });
        } else if let Some(lower) = entry.node.value.as_map().and_then(|_| below.node(&entry.key)) {
            path.push(key());
            visit(lower, &entry.node, origin, path, problems);
            path.pop();
        }
    }
}
