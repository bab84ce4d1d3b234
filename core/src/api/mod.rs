//! The API for Rust programs. It is a host of the engine, as each binding is.

mod builder;
mod config;
mod flags;
mod host;
#[cfg(feature = "openfeature")]
mod open_feature;
mod sources;
mod subscription;

pub use builder::ConfigBuilder;
pub use config::{Config, Override};
pub use flags::Flags;
#[cfg(feature = "openfeature")]
pub use open_feature::DagstackProvider;
pub use sources::{
    AnySource, DirectorySource, EnvSource, InMemorySource, JsonFileSource, Source, TomlFileSource, YamlFileSource,
};
pub use subscription::Subscription;
