//! Trees that a host hands to its user, who may give them back as a source's content.

use std::vec;

use crate::Reply;
use dagstack_values::{
    Value,
    flags::with_ids_as_text,
    secret::Secret,
    tree::Node,
    unresolved::{Unresolved, WrittenReference},
};

impl Reply {
    /// A tree with a `SecretRef` record for each reference. `is_substituted` marks each string that has a dollar sign.
    pub(super) fn unresolved(Unresolved { tree, references }: Unresolved, is_substituted: bool) -> Reply {
        Marker { references: references.into_iter(), is_substituted }.mark_all(&tree.into())
    }

    /// A tree with the marks that the host gave it.
    pub(super) fn marked(root: &Node) -> Reply {
        Marker { references: Vec::new().into_iter(), is_substituted: false }.mark_all(root)
    }
}

struct Marker {
    /// In the order of the tree. They know their sources, which a node does not.
    references: vec::IntoIter<WrittenReference>,
    is_substituted: bool,
}

impl Marker {
    fn mark_all(&mut self, root: &Node) -> Reply {
        let as_text = with_ids_as_text(&root.value);
        self.mark(root, as_text.as_ref().unwrap_or(&root.value))
    }

    /// `as_text` is the same value, with text in the place of each customer id that must keep its spelling.
    fn mark(&mut self, node: &Node, as_text: &Value) -> Reply {
        if let Some(Secret::Written(reference)) = node.secret() {
            let anonymous = || WrittenReference::new(reference, Vec::new(), String::new());
            return self.references.next().unwrap_or_else(anonymous).into();
        }
        let is_literal = self.is_substituted || node.notes.as_ref().is_some_and(|notes| notes.literal);
        match (&node.value, as_text) {
            // Its text is escaped, so a source that is substituted gets the same references from it.
            _ if node.template().is_some() => node.value.clone().into(),
            (Value::String(text), _) if is_literal && text.contains('$') => Reply::Literal(text.clone()),
            (Value::Int(_) | Value::Float(_), Value::String(text)) => Reply::Spelt(node.value.clone(), text.clone()),
            (Value::List(list), Value::List(texts)) => {
                let items: Vec<_> =
                    list.nodes().iter().zip(texts.iter()).map(|(item, text)| self.mark(item, text)).collect();
                if items.iter().all(is_plain) { node.value.clone().into() } else { Reply::List(items) }
            }
            (Value::Map(map), Value::Map(texts)) => {
                let pairs = map.entries().iter().zip(texts.iter());
                let entries: Vec<_> =
                    pairs.map(|(entry, (_, text))| (entry.key.clone(), self.mark(&entry.node, text))).collect();
                if entries.iter().all(|(_, item)| is_plain(item)) {
                    node.value.clone().into()
                } else {
                    Reply::Map(entries)
                }
            }
            _ => node.value.clone().into(),
        }
    }
}

fn is_plain(reply: &Reply) -> bool {
    matches!(reply, Reply::Value(_))
}
