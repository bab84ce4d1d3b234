//! What is left of an encrypted file that cannot be used.

use dagstack_values::{Error, tree::Node};

/// Why an encrypted file is refused.
pub struct Refusal {
    pub error: Error,
    /// Its other values, if the file is authentic and only a value is at fault. One of them may kill a flag.
    pub salvaged: Option<Node>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal { error, salvaged: None }
    }
}
