//! Layered YAML, JSON and TOML configuration. This crate holds every rule, and the Python, Node and Go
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
#[cfg(fuzzing)]
pub mod fuzzing;

#[cfg(feature = "openfeature")]
pub use api::DagstackProvider;
pub use api::{
    AnySource, Config, ConfigBuilder, DirectorySource, EnvSource, Flags, InMemorySource, JsonFileSource, Override,
    Source, Subscription, TomlFileSource, YamlFileSource,
};
pub use dagstack_engine::{
    live::{ChangeEvent, SourceStatus},
    source::{SecretBackend, Tls, VaultLayer},
};
/// What a binding for another language needs, and a Rust program does not.
#[doc(hidden)]
pub use dagstack_host as host;
#[cfg(feature = "_remote")]
pub use dagstack_host::kinds::source_from_url;
pub use dagstack_host::kinds::{AnySecretSource, SecretSource, SecretSpec, types::*};
pub use dagstack_remote::Remote;
#[cfg(feature = "vault")]
pub use dagstack_remote::vault::VaultAuth;
pub use dagstack_values::flags::{FlagAnswer, FlagExplanation};
pub use dagstack_values::{
    ByteSize, Environment, Error, Evaluation, Explanation, FlagDefinition, FlagReader, FlagReason, FlagSnapshot,
    Format, FromValue, List, MASKED_PLACEHOLDER, Map, Place, Problem, ProcessEnvironment, Reader, Reason, Result,
    SecretValue, Segment, SignedDuration, Text, Value, Violation, canonical_json, check_rollback, deep_merge,
    flag_bucket, format_path, has_interpolation, interpolate, is_secret_field, mask_value, navigate, parse_path,
};

/// The version of the core, which every package shares.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Every problem of a configuration in one run, and the variables that it uses.
///
/// ```
/// use dagstack_config::{Config, InMemorySource, audit::{Code, Lint}};
/// use serde_json::json;
///
/// let audit = Config::builder()
///     .source(InMemorySource::new(json!({"pool_size": 20})))
///     .source(InMemorySource::new(json!({"pool_sise": 50})))
///     .audit();
///
/// assert_eq!(audit.findings()[0].code, Code::Warning(Lint::MisspeltKey));
/// ```
pub mod audit {
    pub use dagstack_audit::{Audit, Code, Finding, Lint, Use, Variable, VariableKind, environments};
}

/// Values together with their origins, for showing to a person: one value's history, a tree as YAML, a diff.
///
/// ```
/// use dagstack_config::{Config, InMemorySource, inspect::Secrets};
/// use serde_json::json;
///
/// let load = |tree| Config::builder().source(InMemorySource::new(tree)).load();
/// let old = load(json!({"port": 80, "password": "a"}))?.inspect(Secrets::Masked);
/// let new = load(json!({"port": 80, "password": "b"}))?.inspect(Secrets::Masked);
///
/// assert_eq!(old.diff(&new)?[0].path, "password");
/// assert_eq!(new.yaml("")?, "password: \"[MASKED]\"\nport: 80\n");
/// # Ok::<(), dagstack_config::Error>(())
/// ```
pub mod inspect {
    pub use dagstack_values::inspect::{Difference, Inspector, Secrets, Setting, is_unprintable, to_inline, to_yaml};
}

/// Validation against a JSON Schema, after converting strings as a section would. It needs the feature `schema`.
///
/// ```
/// use dagstack_config::{Value, schema::Schema};
/// use serde_json::json;
///
/// let schema = Schema::new(json!({"properties": {"port": {"type": "integer", "maximum": 65535}}}))?;
///
/// assert_eq!(schema.validate(&json!({"port": "5432"}).into())?, Value::from(json!({"port": 5432})));
/// assert_eq!(schema.validate(&json!({"port": "70000"}).into()).unwrap_err().path(), "port");
/// # Ok::<(), dagstack_config::Error>(())
/// ```
#[cfg(feature = "schema")]
pub mod schema {
    #[doc(hidden)]
    pub use dagstack_values::schema::Setting;
    pub use dagstack_values::schema::{Change, Effect, Schema, export_schema};
}

/// A registry of named entries that operators change at run time. It needs the feature `store`.
///
/// ```
/// use dagstack_config::{Config, store::{Registration, Store}};
/// use serde_json::json;
///
/// let directory = tempfile::tempdir()?;
/// let store = Store::open(directory.path().to_string_lossy())?;
/// let schema = json!({"type": "object", "properties": {"port": {"type": "integer"}}});
/// store.register("http", Registration::new(schema, "HTTP", "The public port").seed(json!({"port": "${HTTP_PORT:3111}"})))?;
///
/// let config = Config::builder().source(store.source(["http"])).load()?;
/// assert_eq!(config.get_int("http.port")?, 3111);
/// assert_eq!(store.set("http", json!({"port": "eighty"})).unwrap_err().fields[0].path, "port");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "store")]
pub mod store {
    pub use dagstack_store::{
        EntrySchema, FieldError, InstanceState, Registration, Result, Rollout, RolloutPlan, RolloutStage, RolloutState,
        RolloutStep, Store, StoreAction, StoreEntry, StoreError, StoreErrorCode, StoreEvent, StoreEventKind,
        StoreInstance, StoreOptions, StoreRevision, StoreSource, StoreSubscription, StoreSummary,
    };
    #[doc(hidden)]
    pub use dagstack_store::{Listening, Queue, RawEvent, check_id, scrub};
}

/// The bounds on what one source may hold. Input past one of them is a `parse_error`.
pub mod limits {
    pub use dagstack_values::limits::{ADDED_BYTES, ADDED_NODES, DEPTH, HOST_NODES, SECRET_BYTES, SOURCE_BYTES};
}
