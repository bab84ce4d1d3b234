//! A part of a source that is accepted or rejected on its own, as each entry of a store is.

use dagstack_values::{Text, tree::Node};

/// Converts the secrets in a value to the types that its schema asks for, and validates it. Secrets that are
/// still references pass.
pub(crate) type Typing = Box<dyn Fn(&Node) -> Result<Node, String> + Send + Sync>;

/// The value of one top-level key.
pub struct Part {
    pub key: Text,
    pub revision: u64,
    /// When that was made. Revisions start again in a store that is restored.
    pub made_at: Option<u64>,
    /// `None` if the part does not exist. The error says why it cannot be used.
    pub value: Result<Option<Node>, String>,
    /// What could be read of a value that cannot be used. It may hold a kill.
    pub remains: Option<Node>,
    /// Present if the value has secret references.
    pub typing: Option<Typing>,
}

impl Part {
    fn content(&self) -> Result<Option<&dagstack_values::Value>, (&String, Option<&dagstack_values::Value>)> {
        match &self.value {
            Ok(node) => Ok(node.as_ref().map(|node| &node.value)),
            Err(why) => Err((why, self.remains.as_ref().map(|node| &node.value))),
        }
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Part) -> bool {
        std::ptr::eq(self, other)
            || ((self.revision, self.made_at) == (other.revision, other.made_at) && self.content() == other.content())
    }
}
