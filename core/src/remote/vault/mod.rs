//! Vault's KV engine: the `vault` scheme, and a secret as a layer.

mod kv;
mod layer;
mod login;
mod mount;
mod options;

pub use layer::VaultLayer;
pub(crate) use login::Vault;
pub use options::{VaultAuth, VaultSource};
