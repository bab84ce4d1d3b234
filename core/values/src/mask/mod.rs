//! What snapshots, explanations, errors and printed forms must not show.
//!
//! The rule runs only when something is to be shown, so a load and a read pay nothing for it.

mod advice;
mod command;
mod copies;
mod cover;
mod harmless;
mod key;
mod leads;
mod named;
mod scrub;
mod text;
mod token;
mod url;

pub(crate) use advice::with_advice;
pub use copies::Copies;
pub use cover::Cover;
pub use harmless::is_file_path;
pub use key::is_secret_field;
pub(crate) use leads::{Leads, Searched, replaced_references};
pub use named::Masking;
pub(crate) use named::ROOT;
pub use scrub::Scrubber;
pub use text::{holds_secret, mask_text};

use std::ops::Range;

use crate::{
    List, Text, Value,
    path::Segment,
    tree::{Node, Secrecy},
};

/// What stands in place of a secret.
pub const MASKED_PLACEHOLDER: &str = "[MASKED]";

/// `value` as a snapshot would show it under the key `name`.
pub fn mask_value(name: &str, value: &Value) -> Value {
    Masking::BUILT_IN.root().named(name).masked(&value.clone().into())
}

/// Whether a value at this path might be a secret, for a message about a tree that is not whole yet.
pub(crate) fn is_secret_path(path: &[Segment]) -> bool {
    Masking::BUILT_IN.at(&Node::default(), path).may_hide()
        || path.last().and_then(Segment::as_key).is_some_and(cover::is_value_field)
}

/// Whether a value beside the one at `path` may make it a secret, as `name` does for `value`.
pub(crate) fn depends_on_neighbours(path: &[Segment]) -> bool {
    path.iter().any(|step| step.as_key().is_none_or(cover::is_value_field))
}

/// Whether the variable `name` put a password at `filled`, in an address whose own password is somewhere else.
pub(crate) fn is_stray_password(name: &str, text: &str, filled: Range<usize>) -> bool {
    let masking = Masking::BUILT_IN;
    let is_inside = |secret: &Range<usize>| secret.start <= filled.start && filled.end <= secret.end;
    // A variable that holds the whole address has the password inside it.
    !filled.is_empty()
        && filled.len() < text.len()
        && masking.variable_hides(name, &text.into())
        && text::has_one_password(text, masking)
        && !text::secret_ranges(text, masking).iter().any(is_inside)
}

/// Whether `text`, which was made from these variables and their values, must be hidden whole. It is for text that
/// goes on without the names of its variables.
pub(crate) fn needs_hiding(text: &str, variables: &[(Text, String)]) -> bool {
    let (masking, value) = (Masking::BUILT_IN, Value::from(text));
    let names: Vec<Text> = variables.iter().map(|(name, _)| name.clone()).collect();
    let shows = |(name, part): &(Text, String)| {
        masking.variable_hides(name, &value) && !part.is_empty() && mask_text(text).contains(part)
    };
    masking.hides_for_variables(&names, &value) || variables.iter().any(shows)
}

/// Whether splitting `text` at its commas would cut a secret into parts that no longer look like one.
pub(crate) fn has_comma_in_secret(text: &str) -> bool {
    text.contains(',') && text::secret_ranges(text, Masking::BUILT_IN).into_iter().any(|at| text[at].contains(','))
}

pub(crate) fn mentions_password(variable: &str) -> bool {
    variable.as_bytes().windows(4).any(|part| part.eq_ignore_ascii_case(b"pass"))
}

impl<'a> Cover<'a> {
    /// The value of `node`, which is at this place, as it may be shown.
    pub fn masked(&self, node: &'a Node) -> Value {
        self.mask(node, true)
    }

    /// The same, but what a secret source gave shows under an ordinary key.
    pub(crate) fn masked_by_key(&self, node: &'a Node) -> Value {
        self.mask(node, false)
    }

    /// `node`, with a note on each scalar under a named key, which keeps it masked where those keys are not known.
    pub fn marked(&self, node: &'a Node) -> Node {
        if !self.masking.names_keys() {
            return node.clone();
        }
        let mut children = self.children(&node.value).map(|(cover, child)| cover.marked(child));
        match &node.value {
            Value::List(_) => node.with_value(List::from_nodes(children).into()),
            Value::Map(map) => {
                node.with_value(map.with_nodes(|_, _| children.next().expect("each key has a child")).into())
            }
            _ if self.is_declared() => Secrecy::Secret.mark(node),
            _ => node.clone(),
        }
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
    pub fn hides_whole(&self, node: &Node) -> bool {
        match node.notes.as_ref().and_then(|notes| notes.secrecy) {
            Some(Secrecy::Secret) => node.value != Value::Null && node.value.as_str() != Some(""),
            _ if self.copies.is_some_and(|copies| copies.has(node)) => true,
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
            matches!(secrets[..], [only] if mentions_password(only))
                && value.as_str().is_some_and(|text| text::has_one_password(text, self))
        };
        !secrets.is_empty() && !is_hidden_in_place()
    }

    pub fn variable_hides(&self, name: &str, value: &Value) -> bool {
        // The shell keeps the working directory in these.
        !matches!(name, "PWD" | "OLDPWD") && self.root().named(name).hides(value)
    }
}
