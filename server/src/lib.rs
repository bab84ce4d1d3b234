//! The store's HTTP server with its console, and the tokens that it accepts. `dagstack-config serve` runs it.
//!
//! The command line shows flags and edits parts of a value as the console does, so it uses [`flags`] and [`paths`] too.

#![forbid(unsafe_code)]

pub mod flags;
mod http;
pub mod paths;
pub mod stored_flags;
pub mod tokens;

pub use http::{Certificate, Origin, Server};
