//! A configuration that changes: versions, the one transaction, watching, secrets, subscriptions and flags.
//! It knows no client, only the traits in [`source`].

#![forbid(unsafe_code)]

pub mod delivery;
pub mod digest;
pub mod live;
pub mod prometheus;
pub mod source;
pub mod sync;
pub mod task;
