//! The revision of each source's content in force: its server's own, or else a hash of that content.

use std::collections::BTreeSet;

use dagstack_values::{
    MASKED_PLACEHOLDER, Text, Value,
    inspect::to_inline,
    local::env_file::EnvFiles,
    mask::Cover,
    path::Segment,
    secret::Secret,
    state::State,
    tree::{Node, Position},
};

use super::hashing::{HashKey, mask_of, walk};
use crate::{
    digest::Digest,
    live::{
        candidate::Stacked,
        engine_state::{EngineState, Plan},
        layer_source::Feed,
    },
    source::Payload,
};

pub(super) struct LayerHash {
    hash: String,
    /// Whether a secret is written out in the content.
    holds_secret: bool,
}

/// `name=revision` for each of several things, in order.
pub(in crate::live) fn listed(revisions: impl Iterator<Item = (String, String)>) -> Option<String> {
    let sorted: BTreeSet<_> = revisions.collect();
    let pairs: Vec<_> = sorted.into_iter().map(|(name, revision)| format!("{name}={revision}")).collect();
    (!pairs.is_empty()).then(|| pairs.join(","))
}

impl EngineState {
    pub(in crate::live) fn revision(&self, plan: &Plan, layer_source: usize) -> Option<String> {
        let (stack, parts) = (&self.accepted.stack, plan.parts_of(layer_source));
        if !parts.is_empty() {
            let parts = stack[parts].iter().filter_map(|stacked| stacked.content.reading.as_ref()?.part.as_ref());
            let stored = parts.filter(|part| matches!(part.value, Ok(Some(_))));
            return listed(stored.map(|part| (part.key.to_string(), part.revision.to_string())));
        }
        let hashes = self.accepted.hashes.layers.get_or_init(|| {
            let feeds = plan.layer_sources.iter().map(|layer_source| &layer_source.feed);
            let of = |(feed, stacked)| LayerHash::of(feed, stacked, &self.accepted.state, &plan.hash_key);
            Box::new(feeds.zip(stack).map(of).collect())
        });
        match (&self.records[layer_source].revision, &hashes[layer_source]) {
            // Many servers make an ETag by hashing the document, with its secrets.
            (Some(revision), None | Some(LayerHash { holds_secret: false, .. })) => Some(revision.to_string()),
            (_, hash) => hash.as_ref().map(|hash| hash.hash.clone()),
        }
    }
}

impl LayerHash {
    fn of(feed: &Feed, stacked: &Stacked, state: &State, key: &HashKey) -> Option<LayerHash> {
        let raw = stacked.content.reading.as_ref()?;
        let mut digest = key.digest("revision");
        let holds_secret = match (feed, &raw.payload) {
            (Feed::EnvFile(_), _) => {
                let file = EnvFiles(vec![stacked.content.env_file.clone()?]);
                hash_variables(&mut digest, &file, state, key);
                true
            }
            (Feed::File { .. }, _) | (_, Some(Payload::Document(..))) => {
                hash_document(&mut digest, raw.root.as_ref().ok()?, stacked.layer_root()?, state, key)
            }
            (_, Some(_)) if raw.revision.is_none() => {
                hash_document(&mut digest, stacked.layer_root()?, stacked.layer_root()?, state, key)
            }
            _ => return None,
        };
        digest.text(raw.sealed.as_ref().map_or("", |sealed| sealed.mac()));
        Some(LayerHash { hash: digest.finish(), holds_secret })
    }
}

/// What `explain` shows in place of a scalar that one layer has, if it hides any of it.
fn mask_in_layer(state: &State, path: &[Segment], cover: &Cover<'_>, node: &Node) -> Option<Node> {
    if node.value.is_container() { None } else { mask_of(node, &state.cover(path).or(cover.clone())) }
}

/// Hashes a document as it is written, so that one file has one hash whatever the variables are. `layer` is what has
/// been made of it, and knows more about which values are secrets. Says whether any of them is written out.
fn hash_document(digest: &mut Digest, written: &Node, layer: &Node, state: &State, key: &HashKey) -> bool {
    let mut secrets: foldhash::HashMap<Position, &Node> = Default::default();
    walk(layer, &state.cover(&[]), &mut |path, cover, node| {
        // What is hidden in part, with no variable in it, is hidden just so where it is written.
        let is_whole = |mask: Node| mask.value.as_str() == Some(MASKED_PLACEHOLDER) || !node.variables().is_empty();
        if node.position != Position::default() && mask_in_layer(state, path, cover, node).is_some_and(is_whole) {
            secrets.insert(node.position, node);
        }
    });
    let mut holds_secret = false;
    walk(written, &state.cover(&[]), &mut |path, cover, node| {
        let mask = match secrets.get(&node.position).filter(|_| !node.value.is_container()) {
            Some(made) if only_names_a_secret(node, made) => None,
            Some(_) => Some(Value::from(MASKED_PLACEHOLDER).into()),
            None => mask_in_layer(state, path, cover, node),
        };
        holds_secret |= mask.is_some();
        digest.key(path).node(mask.as_ref().filter(|_| !key.is_set()).unwrap_or(node));
    });
    holds_secret
}

/// Whether `written` is one reference with no default, to a secret or to a variable.
fn only_names_a_secret(written: &Node, made: &Node) -> bool {
    let inside = written.value.as_str().and_then(|text| text.strip_prefix("${")?.strip_suffix('}'));
    inside.is_some_and(|inside| match made.secret() {
        Some(Secret::Written(reference)) => reference.default.is_none() && !inside.contains("${"),
        _ => matches!(made.variables(), [name] if name == inside),
    })
}

/// A `.env` file holds secrets under any name, and for other programs too. So without a key, a value counts only if
/// the configuration shows it.
fn hash_variables(digest: &mut Digest, file: &EnvFiles, state: &State, key: &HashKey) {
    let mut shown: foldhash::HashMap<&Text, Vec<String>> = Default::default();
    for layer in state.layers.iter().filter(|_| !key.is_set()) {
        walk(&layer.root, &state.cover(&[]), &mut |path, cover, node| {
            let is_made_of_variables = !node.value.is_container() && !node.variables().is_empty();
            if is_made_of_variables && mask_in_layer(state, path, cover, node).is_none() {
                let text = node.value.as_str().map_or_else(|| to_inline(&node.value), String::from);
                node.variables().iter().for_each(|name| shown.entry(name).or_default().push(text.clone()));
            }
        });
    }
    let mut variables = file.variables();
    variables.sort_unstable();
    for (name, value) in variables {
        let is_shown = shown.get(&Text::from(name)).is_some_and(|texts| texts.iter().any(|text| text.contains(value)));
        digest.text(name).text(if key.is_set() || is_shown { value } else { MASKED_PLACEHOLDER });
    }
}
