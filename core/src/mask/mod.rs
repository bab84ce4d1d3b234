//! What snapshots, explanations, errors and printed forms must not show.
//!
//! The rule runs only when something is to be shown, so a load and a read pay nothing for it.

mod copy;
mod cover;
mod harmless;
mod key;
mod named;
mod scrub;
mod text;
mod token;
mod url;

pub(crate) use cover::Cover;
pub(crate) use harmless::is_file_path;
pub use key::is_secret_field;
pub(crate) use named::Masking;
pub(crate) use scrub::Scrubber;
pub(crate) use text::{holds_secret, mask_text};

use crate::{
    List, Text, Value,
    layer::Layer,
    numeral,
    path::Segment,
    state::State,
    tree::{Node, Notes},
};

/// What stands in place of a secret.
pub const MASKED_PLACEHOLDER: &str = "[MASKED]";

/// What a schema says about a scalar, which counts for more than its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "store"), allow(dead_code))]
pub(crate) enum Secrecy {
    /// It is `writeOnly`, or has the format `password`.
    Secret,
    /// It is one of the values that the schema lists.
    Public,
}

impl Secrecy {
    #[cfg_attr(not(feature = "store"), allow(dead_code))]
    pub fn mark(self, node: &Node) -> Node {
        node.clone().noted(Notes { secrecy: Some(self), ..node.notes.as_deref().cloned().unwrap_or_default() })
    }
}

/// `value` as a snapshot would show it under the key `name`.
pub fn mask_value(name: &str, value: &Value) -> Value {
    Masking::BUILT_IN.root().named(name).masked(&value.clone().into())
}

/// Whether a value at this path might be a secret, for a message about a tree that is not whole yet.
pub(crate) fn is_secret_path(path: &[Segment]) -> bool {
    Masking::BUILT_IN.at(&Node::default(), path).may_hide()
        || path.last().and_then(Segment::as_key).is_some_and(cover::is_value_field)
}

impl State {
    /// The cover of `path` in the merged tree.
    pub(crate) fn cover<'a>(&'a self, path: &'a [Segment]) -> Cover<'a> {
        self.masking.at(&self.root, path)
    }

    /// As [`numeral::with_advice`], which here sees only the masked value and so cannot quote a named key's digits.
    pub(crate) fn with_advice(&self, message: String, path: &[Segment]) -> String {
        match self.node(path).filter(|_| message == numeral::TWO_READINGS) {
            Some(node) => numeral::with_advice(message, &self.cover(path).masked(node).into(), &[]),
            None => message,
        }
    }

    /// The cover of what one layer has at `path`. Its list there may differ from the one in force.
    pub(crate) fn cover_in<'a>(&'a self, layer: &'a Layer, path: &'a [Segment]) -> Cover<'a> {
        self.cover(path).or(self.masking.at(&layer.root, path))
    }
}

impl<'a> Cover<'a> {
    /// The value of `node`, which is at this place, as it may be shown.
    pub fn masked(&self, node: &'a Node) -> Value {
        self.mask(node, true)
    }

    /// The same, but what a secret source gave shows under an ordinary key.
    pub fn masked_by_key(&self, node: &'a Node) -> Value {
        self.mask(node, false)
    }

    fn mask(&self, node: &'a Node, by_origin: bool) -> Value {
        let mut children =
            self.children(&node.value).map(|(cover, child)| Node::from(cover.mask(child, by_origin)).spelt_like(child));
        match &node.value {
            Value::List(_) => Value::List(List::from_nodes(children)),
            Value::Map(map) => Value::Map(map.with_nodes(|_, _| children.next().expect("each key has a child"))),
            _ if by_origin && node.secret().is_some() || self.hides_whole(node) => MASKED_PLACEHOLDER.into(),
            Value::String(text) => self.masking.mask_text(text).as_ref().into(),
            value => value.clone(),
        }
    }

    /// Whether a scalar is a secret by its place, its schema or the variables that it was made from.
    fn hides_whole(&self, node: &Node) -> bool {
        match node.notes.as_ref().and_then(|notes| notes.secrecy) {
            Some(Secrecy::Secret) => node.value != Value::Null && node.value.as_str() != Some(""),
            Some(Secrecy::Public) if !self.is_declared() => false,
            _ => self.hides(&node.value) || self.masking.hides_for_variables(node.variables(), &node.value),
        }
    }
}

impl Masking {
    /// Whether a scalar that was made from these variables is hidden whole.
    fn hides_for_variables(&self, variables: &[Text], value: &Value) -> bool {
        let secrets: Vec<&Text> = variables.iter().filter(|name| self.variable_hides(name, value)).collect();
        // In `postgres://app:${DB_PASSWORD}@db` the password's place is known, and the rest is worth seeing.
        let is_hidden_in_place = || {
            matches!(secrets[..], [only] if only.to_ascii_lowercase().contains("pass"))
                && value.as_str().is_some_and(|text| text::has_one_password(text, self))
        };
        !secrets.is_empty() && !is_hidden_in_place()
    }

    pub(crate) fn variable_hides(&self, name: &str, value: &Value) -> bool {
        // The shell keeps the working directory in these.
        !matches!(name, "PWD" | "OLDPWD") && self.root().named(name).hides(value)
    }
}
