//! The note on a string that refers to other keys.

use std::{fmt, sync::Arc};

use super::{CoreTag, Node, Notes, Text};

/// A string in which only the references to other keys are left to replace.
#[derive(Debug, Default)]
pub struct Template {
    pub parts: Vec<Part>,
    /// Applies to the result.
    pub tag: Option<CoreTag>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// It is never scanned again, so a variable's text cannot become a reference.
    Text(String),
    Key(KeyReference),
}

/// `${ref:path}` or `${ref:path|url}`.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyReference {
    /// Well formed, and from the root.
    pub path: Text,
    pub is_percent_encoded: bool,
}

/// Ties a node to a template.
#[derive(Clone, Debug)]
pub enum Link {
    /// In a layer. The node holds the template's text.
    Written(Arc<Template>),
    /// The node holds a value that was built from a secret. A copy takes the template in its place.
    Built(Arc<Template>),
}

impl Template {
    /// The reference that is all there is to it, and whose value keeps its type.
    pub fn whole(&self) -> Option<&KeyReference> {
        match &self.parts[..] {
            [Part::Key(only)] if !only.is_percent_encoded => Some(only),
            _ => None,
        }
    }

    pub fn references(&self) -> impl Iterator<Item = &KeyReference> {
        self.parts.iter().filter_map(|part| match part {
            Part::Key(reference) => Some(reference),
            Part::Text(_) => None,
        })
    }

    /// This template as a layer holds it, at the place and with the variables of `node`.
    pub fn written_at(self: Arc<Self>, node: &Node) -> Node {
        let text = self.to_string();
        let rest = node.notes.as_deref().cloned().unwrap_or_default();
        let notes = Notes { link: Some(Link::Written(self)), secret: None, spelling: None, ..rest };
        Node::at(text.into(), node.position).noted(notes)
    }
}

/// Text that substitution reads back as the same template.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(&text.replace('$', "$$")),
            Part::Key(reference) => write!(f, "{reference}"),
        })
    }
}

impl fmt::Display for KeyReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${{ref:{}{}}}", self.path, if self.is_percent_encoded { "|url" } else { "" })
    }
}

impl Node {
    /// The template that the node holds, if its references have not been resolved.
    #[inline]
    pub fn template(&self) -> Option<&Arc<Template>> {
        match self.notes.as_ref()?.link.as_ref()? {
            Link::Written(template) => Some(template),
            Link::Built(_) => None,
        }
    }

    /// Whether it is one unresolved reference, which may turn out to be a map or a list.
    pub fn is_whole_reference(&self) -> bool {
        self.template().is_some_and(|template| template.whole().is_some())
    }

    /// How to build the node's value again, if it was built from a secret.
    pub fn recipe(&self) -> Option<&Arc<Template>> {
        match self.notes.as_ref()?.link.as_ref()? {
            Link::Built(template) => Some(template),
            Link::Written(_) => None,
        }
    }
}
