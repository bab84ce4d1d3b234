//! The checks of a schema that has no library in the host to make them.

use std::fmt::Debug;

use crate::{Reason, path::Segment, tree::Node};

/// A shape knows a validator only through this trait, so that a program without one links none.
pub(crate) trait Constraints: Debug + Send + Sync {
    /// `node` with its defaults and with its strings converted, and each way in which it breaks the schema.
    fn apply(&self, node: &Node) -> (Node, Vec<Breach>);
}

/// Its message quotes no value.
pub(crate) struct Breach {
    pub path: Vec<Segment>,
    pub reason: Reason,
    pub message: String,
}
