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

/// Refuses each key of `layer` that spells a path of the layers below, unless they have that very key too, and each
/// path of `layer` that they have as one key. Warns of a key that spells a new path into one of their maps.
pub fn refuse(lower: &Node, layer: &Node, origin: &Origin, warnings: &mut Vec<String>) -> Result<()> {
    let mut search = Search { origin, path: Vec::new(), problems: Problems::default(), warnings };
    search.visit(lower, layer);
    search.problems.into_result()
}

struct Search<'a> {
    origin: &'a Origin,
    path: Vec<Segment>,
    problems: Problems,
    warnings: &'a mut Vec<String>,
}

impl Search<'_> {
    fn visit(&mut self, lower: &Node, upper: &Node) {
        let (Some(below), Some(own)) = (lower.value.as_map().filter(|map| !map.is_empty()), upper.value.as_map())
        else {
            return;
        };
        let mut has_map = false;
        for entry in own.entries() {
            let key = || [Segment::Key(entry.key.clone())];
            let is_map = entry.node.value.as_map().is_some();
            has_map |= is_map;
            if entry.key.contains(['.', '[']) && below.node(&entry.key).is_none() {
                if let Some(steps) = path_in(lower, &entry.key) {
                    self.refuse(&key(), &entry.node, message(&self.path, &steps));
                } else if let Some(steps) = new_path_in(lower, &entry.key) {
                    let place = self.origin.place(entry.node.position, entry.node.variables());
                    self.warnings.push(format!("{place}: {}: {}", self.full(&key()), message(&self.path, &steps)));
                }
            } else if let Some(lower) = is_map.then(|| below.node(&entry.key)).flatten() {
                self.path.extend(key());
                self.visit(lower, &entry.node);
                self.path.pop();
            }
        }
        for (key, _) in has_map.then(|| below.iter()).into_iter().flatten() {
            if let Some(steps) =
                path_in(upper, key).filter(|_| own.node(key).is_none() && path_in(lower, key).is_none())
                && let Ok(node) = walk(upper, &steps)
            {
                let why = format!("a lower layer has '{key}' as one key, so this does not set it; write both alike");
                self.refuse(&steps, node, why);
            }
        }
    }

    fn refuse(&mut self, steps: &[Segment], node: &Node, why: String) {
        let (path, place) = (self.full(steps), self.origin.place(node.position, node.variables()));
        self.problems.push(|| Problem::new(Reason::ValidationFailed, path, why).at(place));
    }

    fn full(&self, steps: &[Segment]) -> String {
        format_path(&[&self.path, steps].concat())
    }
}

/// The steps that `key` spells, if all but the last lead to a map in `parent`.
fn new_path_in(parent: &Node, key: &str) -> Option<Vec<Segment>> {
    let steps =
        parse_path(key).ok().filter(|steps| steps.len() > 1 && steps.last().and_then(Segment::as_key).is_some())?;
    walk(parent, &steps[..steps.len() - 1]).ok()?.value.as_map().is_some().then_some(steps)
}
