//! Chooses what to write to etcd so that every process has the same frozen values.

use dagstack_values::{
    Error, List, Map, Reason, Result, Value,
    json::canonical,
    key_reference,
    lookup::walk,
    mask::Cover,
    path::{Segment, format_path},
    substitute::escape,
    tree::{Entry, Node},
};

use super::{
    candidate::{Stacked, state_of},
    engine_state::Plan,
};
use crate::source::{NewKey, keys};

/// Each takes two of the 128 comparisons that one transaction may have.
const KEYS_AT_ONCE: usize = 64;

/// The frozen keys that the top layer lacks.
pub(super) fn lacking(plan: &Plan, stack: &[Stacked], interpolate: bool) -> Result<Vec<NewKey>> {
    let (state, frozen) = (state_of(plan, stack), &plan.frozen_paths);
    let top = state.layers.last().expect("the source has a layer");
    let mut paths: Vec<Vec<Segment>> = frozen.iter().map(|path| state.spelled(path)).collect();
    paths.sort_by_key(Vec::len);
    let mut keys = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        let Some(node) = state.node(path) else { continue };
        let key = new_key(path, node, &state.cover(path), interpolate).map_err(|why| {
            Error::new(
                Reason::ValidationFailed,
                format_path(path),
                format!("a frozen key cannot be persisted if {why}"),
            )
            .with_source_id(&top.origin.id)
        })?;
        // A map may have keys of a lower layer beside those that were persisted.
        let is_written = || {
            stack
                .last()
                .and_then(|stacked| stacked.nested.as_ref())
                .is_some_and(|nested| nested.flat.get(&key.name).is_some())
        };
        let is_held = walk(&top.root, path).is_ok_and(|held| held.reads_like(node)) || is_written();
        if !is_held && !paths[..at].iter().any(|outer| path.starts_with(outer)) {
            keys.push(key);
        }
    }
    keys.truncate(KEYS_AT_ONCE);
    Ok(keys)
}

/// A string goes in a plain key. Anything else goes in a document beside it, which keeps its type.
fn new_key(path: &[Segment], node: &Node, cover: &Cover<'_>, interpolate: bool) -> Result<NewKey, &'static str> {
    if !key_reference::Site::all_in(node).is_empty() {
        return Err("it refers to other keys");
    }
    if cover.masked(node) != node.value {
        return Err("it is masked, as a secret is");
    }
    let is_level = |key: &&str| !key.is_empty() && !key.contains('/');
    let levels = path.iter().map(|segment| segment.as_key().filter(is_level)).collect::<Option<Vec<_>>>();
    let levels =
        levels.filter(|levels| !levels.is_empty()).ok_or("it is the root, is in a list, or has '/' in its path")?;
    let plain = levels.join("/");
    let document = format!("{plain}.json");
    let node = if interpolate { escaped(node) } else { node.clone() };
    let (name, value) = match &node.value {
        Value::String(text) if node.spelling().is_none() && keys::document_format(&plain).is_none() => {
            (plain.clone(), text.to_string())
        }
        _ => {
            let inside = Map::from_distinct([Entry { key: levels[levels.len() - 1].into(), node }].into_iter());
            (document.clone(), canonical::with_spellings(&inside.into()).map_err(|_| "JSON cannot hold its value")?)
        }
    };
    Ok(NewKey { name, value, rivals: [plain, document] })
}

fn escaped(node: &Node) -> Node {
    node.with_value(match &node.value {
        Value::String(text) => escape(text).into(),
        Value::List(list) => List::from_nodes(list.nodes().iter().map(escaped)).into(),
        Value::Map(map) => map.with_nodes(|_, entry| escaped(&entry.node)).into(),
        value => value.clone(),
    })
}
