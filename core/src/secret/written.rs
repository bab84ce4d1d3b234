//! The references of a tree, for a host that gives them to its user as objects.

use super::{Secret, deferred};
use crate::{Segment, Value, state::State, tree::Node};

/// A tree, and the references that the host is to put in it.
pub struct Unresolved {
    /// What it holds at the place of a reference is to be replaced.
    pub tree: Value,
    /// In the order of the tree.
    pub references: Vec<WrittenReference>,
}

/// What [`TreeBuilder::secret_reference`](crate::host::TreeBuilder::secret_reference) takes, and its place.
pub struct WrittenReference {
    /// Where it is in the tree.
    pub at: Vec<Segment>,
    /// The source that answers it.
    pub scheme: String,
    /// `path[?query][#field]`, unescaped.
    pub path: String,
    /// What stands in if the secret does not exist.
    pub default: Option<String>,
    /// The source that holds it.
    pub source_id: String,
}

impl Unresolved {
    /// `node` is at `path` in `state`.
    pub(crate) fn of(state: &State, node: &Node, path: &[Segment]) -> Unresolved {
        let mut references = Vec::new();
        deferred::visit(node, &mut path.to_vec(), &mut |at, _, _| {
            if let Some((layer, written)) = state.setters(at).first()
                && let Some(Secret::Written(reference)) = written.secret()
            {
                references.push(WrittenReference {
                    at: at[path.len()..].to_vec(),
                    scheme: reference.address.scheme.to_string(),
                    path: reference.address.resolver_path(),
                    default: reference.default.as_ref().map(|text| text.to_string()),
                    source_id: layer.origin.id.clone(),
                });
            }
        });
        Unresolved { tree: node.value.clone(), references }
    }
}
