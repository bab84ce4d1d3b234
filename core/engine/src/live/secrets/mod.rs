//! Secrets in a live configuration. No transaction waits for a backend: one that lacks an answer says what it
//! wants, and is tried again when that has been fetched.

mod calls;
mod files;
mod on_read;
mod providers;
mod records;
mod refresher;
mod stage;
mod wanted;

pub(super) use on_read::Flights;
pub(super) use providers::{Provider, Providers};
pub(super) use records::{Records, Rotation};
pub(super) use refresher::SecretThreads;
pub(super) use stage::{Bindings, Mode, Resolution, Site, all_sites_in, sites_in};
pub use wanted::{NoOwnSecrets, SecretHost, SecretRequest, Wanted};
