//! Layered YAML and JSON configuration. This crate holds every rule, and the Python, Node and Go
//! packages call it, so the same files give the same values and the same errors in all four.
//!
//! ```
//! use dagstack_config::{Config, InMemorySource};
//! use serde_json::json;
//!
//! #[derive(serde::Deserialize)]
//! struct Database {
//!     host: String,
//!     port: u16,
//! }
//!
//! let base = json!({"database": {"host": "localhost", "port": "${DB_PORT:-5432}"}});
//! let config = Config::builder()
//!     .source(InMemorySource::new(base).interpolate(true))
//!     .source(InMemorySource::new(json!({"database": {"host": "db"}})))
//!     .env([("DB_PORT", "6432")])
//!     .load()?;
//!
//! let database: Database = config.get_section("database")?;
//! assert_eq!((database.host.as_str(), database.port), ("db", 6432));
//! # Ok::<(), dagstack_config::Error>(())
//! ```
//!
//! Most programs start with [`Config::load`].

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
pub mod audit;
mod canonical;
mod convert;
mod delivery;
mod diff;
mod duration;
mod environment;
mod error;
mod exact_json;
mod explain;
mod flags;
mod flat_index;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod host;
pub mod inspect;
mod kinds;
mod layer;
pub mod limits;
mod live;
mod lookup;
mod loose;
mod mask;
mod merge;
mod numeral;
mod parse;
mod patch;
mod path;
mod problem;
mod reader;
mod remote;
#[cfg(feature = "schema")]
pub mod schema;
mod scope;
mod secret;
mod section;
mod source;
mod state;
#[cfg(feature = "store")]
pub mod store;
mod substitute;
mod suggest;
mod sync;
mod task;
mod tree;

#[cfg(feature = "openfeature")]
pub use api::DagstackProvider;
pub use api::{
    AnySource, Config, ConfigBuilder, DirectorySource, EnvSource, Flags, InMemorySource, JsonFileSource, Override,
    Source, Subscription, YamlFileSource,
};
pub use canonical::canonical_json;
pub use convert::FromValue;
pub use duration::SignedDuration;
pub use environment::{Environment, ProcessEnvironment};
pub use error::{Error, Reason, Result};
pub use explain::Explanation;
pub use flags::{
    Evaluation, FlagDefinition, FlagReader, FlagReason, FlagSnapshot, Violation, check_rollback, flag_bucket,
};
#[cfg(feature = "_remote")]
pub use kinds::source_from_url;
pub use kinds::{AnySecretSource, SecretSource, SecretSpec, types::*};
pub use live::{ChangeEvent, SourceStatus};
pub use lookup::navigate;
pub use mask::{MASKED_PLACEHOLDER, is_secret_field, mask_value};
pub use merge::deep_merge;
pub use parse::Format;
pub use path::{Segment, format_path, parse_path};
pub use problem::{Place, Problem};
pub use reader::Reader;
#[cfg(feature = "vault")]
pub use remote::vault::VaultAuth;
pub use remote::{Remote, Tls};
pub use secret::{SecretBackend, SecretValue, VaultLayer};
pub use substitute::{has_interpolation, interpolate};
pub use tree::{List, Map, Text, Value};

/// The version of the core, which every package shares.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
