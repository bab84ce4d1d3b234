//! The API for Rust programs. It is a host of the engine, as each binding is.

mod builder;
mod config;
mod host;
mod sources;
mod subscription;

pub use builder::ConfigBuilder;
pub use config::{Config, Override};
pub use sources::{AnySource, DirectorySource, EnvSource, FileSource, MemorySource, Source};
pub use subscription::Subscription;
