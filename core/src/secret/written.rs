//! The references of a tree, for a host that gives them to its user as objects.

use super::{Secret, deferred};
use crate::{Segment, Value};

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
}

/// The unresolved references in the maps and lists of `tree`.
pub fn secret_references(tree: &Value) -> Vec<WrittenReference> {
    let mut found = Vec::new();
    deferred::visit(&tree.clone().into(), &mut Vec::new(), &mut |at, _, secret| {
        if let Secret::Written(reference) = secret {
            found.push(WrittenReference {
                at: at.to_vec(),
                scheme: reference.address.scheme.to_string(),
                path: reference.address.resolver_path(),
                default: reference.default.as_ref().map(|text| text.to_string()),
            });
        }
    });
    found
}
