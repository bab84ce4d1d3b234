//! Recognises a file that SOPS has encrypted. It is valid in its format, with ciphertext for its values.

pub use super::compose::SECOND_DOCUMENT;
use super::{Format, Options, compose, decode, json, salvage};
use crate::{List, Map, Value, tree::Node};

pub const CIPHERTEXT_START: &str = "ENC[AES256_GCM,";

pub const REFUSAL: &str = "SOPS has encrypted this document, and only a configuration's own files are decrypted; \
                           decrypt it first, as with 'sops decrypt'";

pub const NO_SECTION: &str = "this file has values that SOPS has encrypted, but not SOPS's own section, so nothing can \
                          decrypt them; it may have been cut short";

/// SOPS's own section, if the document has both that and an encrypted value.
pub fn metadata(root: &Node) -> Option<&Node> {
    root.value.as_map()?.node("sops").filter(|section| section.value.as_map().is_some() && has_ciphertext(root))
}

pub fn has_ciphertext(node: &Node) -> bool {
    match &node.value {
        Value::String(text) => text.starts_with(CIPHERTEXT_START),
        value => value.is_container() && value.children().any(has_ciphertext),
    }
}

/// Whether a `.env` file has an encrypted value.
pub fn is_dotenv(text: &str) -> bool {
    let is_encrypted = |line: &str| line.split_once('=').is_some_and(|(_, value)| value.starts_with(CIPHERTEXT_START));
    text.contains(CIPHERTEXT_START)
        && text.lines().any(|line| !line.trim_start().starts_with('#') && is_encrypted(line))
}

/// An encrypted document as SOPS reads it, to which `<<` is a key like any other. `None` for any other bytes.
/// A YAML file with several documents gives a list of them.
pub fn document(bytes: &[u8], format: Format) -> Option<Node> {
    let text = decode(bytes).ok().filter(|text| text.contains(CIPHERTEXT_START))?;
    let options = Options { format, defer_tags: false };
    let document = match format {
        Format::Yaml => compose::compose_unmerged(&text, options),
        Format::Json => compose::compose_unmerged(&json::without_comments(&text).ok()?, options),
        Format::Toml => return None,
    };
    match document.ok().filter(|documents| documents.iter().all(|root| metadata(root).is_some()))?.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => (format == Format::Yaml).then(|| Value::List(List::from_nodes(several.iter().cloned())).into()),
    }
}

/// One map for the documents of a file that is refused, which has the kills of them all.
pub fn united(documents: impl Iterator<Item = Node>) -> Node {
    documents.reduce(|first, second| salvage::united("", &first, &second)).unwrap_or_default()
}

/// Does the merges that [`document`] has left undone.
pub fn with_merges(node: &Node) -> Node {
    let merged = |map: Map| {
        let brings_maps = |at: &usize| compose::merged_values(&map.entries()[*at].node).all(|it| it.as_map().is_some());
        let at = map.index_of(compose::MERGE_KEY).filter(brings_maps);
        at.and_then(|at| compose::with_merged(map.entries().to_vec(), at).ok()).unwrap_or(map)
    };
    match &node.value {
        Value::Map(map) => node.with_value(merged(map.with_nodes(|_, entry| with_merges(&entry.node))).into()),
        Value::List(list) => node.with_value(List::from_nodes(list.nodes().iter().map(with_merges)).into()),
        _ => node.clone(),
    }
}
