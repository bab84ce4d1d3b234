//! A tree with its secret references as they were written, for a host that copies it or hands it out.

use crate::{
    List, Value,
    path::Segment,
    secret::{Reference, Secret, deferred},
    state::State,
    tree::{Node, Notes},
};

/// A tree in which no reference is resolved.
pub struct Unresolved {
    /// It can be given to the engine's `Loader::add_tree`, and keeps its references there.
    pub tree: Value,
    /// Where they are, and what they say.
    pub references: Vec<WrittenReference>,
}

/// One reference, in the terms of [`TreeBuilder::secret_reference`](crate::tree_builder::TreeBuilder::secret_reference).
pub struct WrittenReference {
    /// Its place in the tree.
    pub at: Vec<Segment>,
    /// Says which source answers it.
    pub scheme: String,
    /// `path[?query][#field]`, unescaped.
    pub path: String,
    /// What stands in if the secret does not exist.
    pub default: Option<String>,
    /// The source in which it is written.
    pub source_id: String,
}

impl WrittenReference {
    pub fn new(reference: &Reference, at: Vec<Segment>, source_id: String) -> WrittenReference {
        let (scheme, path) = (reference.address.scheme.to_string(), reference.address.resolver_path());
        WrittenReference { at, scheme, path, default: reference.default.as_deref().map(String::from), source_id }
    }
}

impl Unresolved {
    /// Of `node`, which is at `path` in `state`.
    pub fn of(state: &State, node: &Node, path: &[Segment]) -> Unresolved {
        let (mut written, mut references) = (Vec::new(), Vec::new());
        deferred::visit(node, &mut path.to_vec(), &mut |at, node, secret| {
            let notes = || node.notes.as_deref().cloned().unwrap_or_default();
            let stored = || node.clone().noted(Notes { secret: Some(Secret::Stored), link: None, ..notes() });
            if let Some(recipe) = node.recipe() {
                // A section's copy may lack the keys that the value was built from.
                return written.push(if path.is_empty() { recipe.clone().written_at(node) } else { stored() });
            }
            // A copy has no `.env` file to read again.
            if let Secret::Resolved(cell) = secret
                && cell.address.scheme == "env"
                && state.env_files.line_of(&cell.address.path).is_some()
            {
                return written.push(stored());
            }
            let (node, source_id) = match state.setters(at).first() {
                Some((layer, written)) if written.secret().is_some() => (*written, layer.origin.id.clone()),
                _ => (node, String::new()),
            };
            written.push(node.clone());
            let Some(Secret::Written(reference)) = node.secret() else { return };
            references.push(WrittenReference::new(reference, at[path.len()..].to_vec(), source_id));
        });
        let tree = if written.is_empty() { node.clone() } else { with_nodes(node, &mut written.into_iter()) }.value;
        Unresolved { tree, references }
    }

    /// Whether any of its values come from a layer that is secret throughout.
    pub fn holds_secrets(&self) -> bool {
        let mut holds = false;
        deferred::visit(&self.tree.clone().into(), &mut Vec::new(), &mut |_, _, secret| {
            holds |= !matches!(secret, Secret::Written(_));
        });
        holds
    }
}

/// Replaces the secrets' nodes, in the order of [`deferred::visit`].
fn with_nodes(node: &Node, nodes: &mut impl Iterator<Item = Node>) -> Node {
    match &node.value {
        Value::List(list) => {
            node.with_value(List::from_nodes(list.nodes().iter().map(|item| with_nodes(item, nodes))).into())
        }
        Value::Map(map) => node.with_value(map.with_nodes(|_, entry| with_nodes(&entry.node, nodes)).into()),
        _ if node.secret().is_some() => nodes.next().expect("each secret has been visited"),
        _ => node.clone(),
    }
}
