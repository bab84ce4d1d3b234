//! A part of a source that is accepted or rejected on its own, as each entry of a store is.

use std::sync::Arc;

use dagstack_values::{Error, Text, mask::Scrubber, tree::Node};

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

/// What a configuration has made of one part.
pub struct Verdict {
    pub in_force: Arc<Part>,
    /// A newer one that is not in force.
    pub held: Option<Arc<Part>>,
    /// Why that was rejected. `None` while it only waits for a secret.
    pub error: Option<Error>,
}

/// A view of the verdicts on one source's parts.
pub trait Verdicts: Send + Sync {
    /// As they are at this moment, in the order of the parts.
    fn now(&self) -> Vec<Verdict>;

    /// Hides the configuration's secrets.
    fn scrubber(&self) -> Scrubber;
}

/// What the program could not do with parts that were already in force.
pub struct Objection<'a> {
    /// They may be of any source.
    pub parts: Vec<Arc<Part>>,
    /// Why a section is invalid. `None` if a callback has failed.
    pub error: Option<&'a Error>,
}

/// Is called after each transaction and with each objection, and dropped when the configuration closes. It must not
/// block.
pub type Observer = Box<dyn Fn(Option<&Objection<'_>>) + Send>;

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
