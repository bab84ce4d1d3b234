//! What a server gave, before it is parsed.

use std::sync::Arc;

use dagstack_values::{
    Format, List, Map, Reason, Result, Text, Value,
    layer::Origin,
    parse,
    secret::Secret,
    tree::{Entry, Node},
};

use crate::source::{Part, keys};

#[derive(Clone, PartialEq)]
pub enum Payload {
    /// Text by the key below the prefix, in the order of the keys. Null stands for bytes that are not text.
    Keys(Map),
    Document(Format, Text),
    /// It may hold secrets, so it is never cached.
    Tree(Value),
    /// The same parts in every answer, in the same order. They are never cached either.
    Parts(Arc<[Arc<Part>]>),
}

/// A payload, with the server's own revision of it.
#[derive(Clone, PartialEq)]
pub struct Served {
    pub payload: Payload,
    pub revision: Option<Text>,
}

impl Payload {
    /// A map. Keys stay flat, since where they go depends on the layers below. Parts are read one by one instead.
    pub fn parse(&self, origin: &Origin, interpolate: bool) -> Result<Node> {
        let is_plain = |(name, value): (&str, &Value)| keys::document_format(name).is_none() && *value != Value::Null;
        match self {
            Payload::Document(format, text) => {
                origin.parse(text.as_bytes(), parse::Options { format: *format, defer_tags: interpolate })
            }
            Payload::Tree(tree) => origin.accept(tree.clone()),
            Payload::Parts(_) => Ok(Value::from(Map::default()).into()),
            Payload::Keys(flat) if flat.iter().all(is_plain) => Ok(Value::from(flat.clone()).into()),
            Payload::Keys(flat) => {
                let parsed = |entry| parse_key(entry, origin, interpolate);
                let nodes = flat.entries().iter().map(parsed).collect::<Result<Vec<_>>>()?;
                Ok(Value::from(flat.with_nodes(|at, _| nodes[at].clone())).into())
            }
        }
    }

    /// What can be read of content that is refused.
    pub fn remains(&self, origin: &Origin, interpolate: bool) -> Option<Node> {
        let flat = match self {
            Payload::Keys(flat) => flat,
            Payload::Document(format, text) => return parse::salvage(text.as_bytes(), *format),
            Payload::Tree(_) | Payload::Parts(_) => return None,
        };
        let parsed = |entry: &Entry| {
            let salvaged = || parse::salvage(entry.node.value.as_str()?.as_bytes(), keys::document_format(&entry.key)?);
            Some(Entry { node: parse_key(entry, origin, interpolate).ok().or_else(salvaged)?, key: entry.key.clone() })
        };
        Some(Value::from(Map::from_distinct(flat.entries().iter().filter_map(parsed))).into())
    }

    pub fn parts(&self) -> &[Arc<Part>] {
        match self {
            Payload::Parts(parts) => parts,
            _ => &[],
        }
    }
}

fn parse_key(Entry { key, node }: &Entry, origin: &Origin, interpolate: bool) -> Result<Node> {
    match (keys::document_format(key), node.value.as_str()) {
        (_, None) => {
            Err(origin.fault(Reason::SourceUnavailable, format!("the key '{key}' or its value is not UTF-8 text")))
        }
        (Some(format), Some(text)) => {
            let origin = Origin { id: origin.id.clone(), label: format!("{} {key}", origin.label) };
            let parsed = origin.parse(text.as_bytes(), parse::Options { format, defer_tags: interpolate });
            if node.secret().is_none() {
                return parsed;
            }
            // The parser's message could quote the secret.
            let unread =
                |_| origin.fault(Reason::ParseError, "the secret is not a document of the kind that its name says");
            parsed.map(|document| all_secret(&document)).map_err(unread)
        }
        (None, _) => Ok(node.clone()),
    }
}

fn all_secret(node: &Node) -> Node {
    match &node.value {
        Value::List(list) => Value::from(List::from_nodes(list.nodes().iter().map(all_secret))).into(),
        Value::Map(map) => Value::from(map.with_nodes(|_, entry| all_secret(&entry.node))).into(),
        value => Secret::Stored.mark(node, value.clone()),
    }
}
