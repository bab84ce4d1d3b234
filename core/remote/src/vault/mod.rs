//! Vault: the `vault` scheme, and a secret as a layer.

mod kv;
mod layer;
mod lease;
mod login;
mod mount;
mod options;
mod url;

use login::Vault;
pub use options::{VaultAuth, VaultSource};
