//! Layered YAML and JSON configuration. This crate holds every rule, and the Python, Node and Go
//! packages call it, so the same files give the same values and the same errors in all four.
//!
//! ```
//! use dagstack_config::{Config, MemorySource};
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
//!     .source(MemorySource::new(base).interpolate(true))
//!     .source(MemorySource::new(json!({"database": {"host": "db"}})))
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
mod canonical;
mod convert;
mod diff;
mod duration;
mod environment;
mod error;
mod explain;
mod flat_index;
mod layer;
pub mod limits;
mod live;
mod lookup;
mod loose;
mod mask;
mod merge;
mod parse;
mod patch;
mod path;
mod problem;
mod reader;
mod scope;
mod section;
mod source;
mod state;
mod substitute;
mod suggest;
mod sync;
mod tree;

pub use api::{
    AnySource, Config, ConfigBuilder, DirectorySource, EnvSource, FileSource, MemorySource, Override, Source,
    Subscription,
};
pub use canonical::canonical_json;
pub use convert::{FromValue, SafeInt};
pub use duration::SignedDuration;
pub use environment::{Environment, ProcessEnvironment};
pub use error::{Error, Reason, Result};
pub use explain::Explanation;
pub use live::{ChangeEvent, SourceStatus};
pub use lookup::navigate;
pub use mask::{MASKED, is_secret_field, mask_value};
pub use merge::deep_merge;
pub use parse::Format;
pub use path::{Segment, format_path, parse_path};
pub use problem::{Place, Problem};
pub use reader::Reader;
pub use substitute::{has_interpolation, interpolate};
pub use tree::{List, Map, Text, Value};

/// The version of the core, which every package shares.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a binding for another language needs, and a Rust program does not.
pub mod host {
    pub use crate::{
        live::{
            Batch, Edit, Engine, Event, Host, INACTIVE_REASON, Interest, Loaded, Loader, Notice, Options, Restore,
            SourceIndex, SubscriptionId,
        },
        section::{Issue, Section, Shape, Typed},
        source::{SourceSpec, default_directories},
        substitute::escape,
        tree::TreeBuilder,
    };
}
