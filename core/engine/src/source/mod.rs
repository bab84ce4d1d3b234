//! What a source or a secret source implements, and the description of one that the loader takes.

mod backend;
pub mod cache;
pub mod keys;
mod link;
mod options;
mod part;
mod payload;
mod secret_file;
mod spec;

pub use backend::{Backend, Contents, SecretBackend, Stored, VaultLayer};
pub use link::{Failure, KeyChange, Link, NewKey, Outcome, RemoteSource, Server, Session, check_times, invalid};
pub use options::{Credential, Options, ServerUrl, Tls, seconds};
pub use part::{Objection, Observer, Part, Verdict, Verdicts};
pub use payload::{Payload, Served};
pub use secret_file::FileSecretSource;
pub use spec::{SourceSpec, default_directories};
