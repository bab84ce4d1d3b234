//! What a server gave, before it is parsed.

use super::keys;
use crate::{
    Format, Map, Result, Text, Value,
    layer::Origin,
    parse,
    tree::{Entry, Node},
};

#[derive(Clone, PartialEq)]
pub(crate) enum Payload {
    /// Text by the key below the prefix, in the order of the keys.
    Keys(Map),
    Document(Format, Text),
    /// It may hold secrets, so it is never cached.
    Tree(Value),
}

impl Payload {
    /// A map. Keys stay flat, since where they go depends on the layers below.
    pub fn parse(&self, origin: &Origin, interpolate: bool) -> Result<Node> {
        match self {
            Payload::Document(format, text) => {
                origin.parse(text.as_bytes(), parse::Options { format: *format, defer_tags: interpolate })
            }
            Payload::Tree(tree) => origin.accept(tree.clone()),
            Payload::Keys(flat) if flat.iter().all(|(name, _)| keys::document_format(name).is_none()) => {
                Ok(Value::from(flat.clone()).into())
            }
            Payload::Keys(flat) => {
                let parsed = |Entry { key, node }: &Entry| match (keys::document_format(key), node.value.as_str()) {
                    (Some(format), Some(text)) => {
                        let origin = Origin { id: origin.id.clone(), label: format!("{} {key}", origin.label) };
                        origin.parse(text.as_bytes(), parse::Options { format, defer_tags: interpolate })
                    }
                    _ => Ok(node.clone()),
                };
                let nodes = flat.entries().iter().map(parsed).collect::<Result<Vec<_>>>()?;
                Ok(Value::from(flat.with_nodes(|at, _| nodes[at].clone())).into())
            }
        }
    }
}
