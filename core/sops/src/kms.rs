//! The way to AWS KMS. The client is given at run time, so that a program that does not use AWS need not hold it.

use std::collections::BTreeMap;

use dagstack_values::{Environment, secret::Miss};
use once_cell::race::OnceBox;

/// A file's data key, as one KMS key has encrypted it.
pub struct Request {
    pub arn: String,
    pub role: Option<String>,
    pub profile: Option<String>,
    pub context: BTreeMap<String, String>,
    pub ciphertext: Vec<u8>,
}

pub type Client = fn(Request, &dyn Environment) -> Result<Vec<u8>, Miss>;

/// It takes no lock, so a forked child cannot inherit one.
pub(crate) static CLIENT: OnceBox<Client> = OnceBox::new();

pub fn link(client: Client) {
    CLIENT.get_or_init(|| Box::new(client));
}
