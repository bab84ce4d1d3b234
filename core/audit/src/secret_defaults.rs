//! The tree that a load gets when no secret exists, in which each reference with a default has taken that.

use dagstack_values::{
    Text, Value,
    inspect::{children, from_children},
    key_reference::Paths,
    path::Segment,
    secret::Secret,
    state::State,
    tree::{Node, Notes, Position},
};

use crate::secrets::Site;

/// A source, and a position in it. An alias shares its anchor's, and a source that is not text has only paths.
type Spot<'a> = (&'a str, Position, Vec<Segment>);

fn spot<'a>(source_id: &'a str, position: Position, path: &[Segment]) -> Spot<'a> {
    (source_id, position, if position == Position::default() { path.to_vec() } else { Vec::new() })
}

/// The root, and the paths that are still unknown in it. `None` if no default is in force.
pub(super) fn taken(state: &State, sites: &[Site], unknown: &Paths) -> Option<(Node, Paths)> {
    let written: foldhash::HashMap<Spot<'_>, &Text> = sites
        .iter()
        .filter_map(|site| Some((spot(&site.place.source_id, site.position, &site.path), site.default.as_ref()?)))
        .collect();
    if written.is_empty() {
        return None;
    }
    let in_force = unknown.iter().filter_map(|path| {
        // A tag would make a list or a map of the text.
        let is_tagged = unknown.contains(&[path, &[Segment::All][..]].concat());
        let (layer, node) = *state.setters(path).first().filter(|_| !is_tagged)?;
        Some((path.clone(), *written.get(&spot(&layer.origin.id, node.position, path))?))
    });
    let defaults: foldhash::HashMap<Vec<Segment>, &Text> = in_force.collect();
    let rest = || unknown.iter().filter(|path| !defaults.contains_key(*path)).cloned().collect();
    (!defaults.is_empty()).then(|| (replaced(&state.root, &mut Vec::new(), &defaults), rest()))
}

fn replaced(node: &Node, path: &mut Vec<Segment>, defaults: &foldhash::HashMap<Vec<Segment>, &Text>) -> Node {
    if let Some(default) = defaults.get(path) {
        let notes = Notes { secret: Some(Secret::Stored), ..Notes::default() };
        return Node::at(Value::String((*default).clone()), node.position).noted(notes);
    }
    if !node.value.is_container() {
        return node.clone();
    }
    let parts = children(&node.value).map(|(step, child)| {
        path.push(step.clone());
        let child = replaced(child, path, defaults);
        path.pop();
        (step, child)
    });
    node.with_value(from_children(node.value.as_list().is_some(), parts))
}
