//! Recognises a document that SOPS has encrypted. It is valid YAML or JSON, with ciphertext for its values.

use crate::tree::Node;

pub const REFUSAL: &str =
    "SOPS has encrypted this document, and its values are ciphertext; decrypt it first, as with 'sops decrypt'";

/// SOPS's own section, if the document has both that and an encrypted value.
pub fn metadata(root: &Node) -> Option<&Node> {
    root.value.as_map()?.node("sops").filter(|section| section.value.as_map().is_some() && has_ciphertext(root))
}

fn has_ciphertext(node: &Node) -> bool {
    node.value.as_str().is_some_and(|text| text.starts_with("ENC[AES256_GCM,"))
        || node.value.children().any(has_ciphertext)
}
