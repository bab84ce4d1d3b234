use std::fmt;

use dagstack_engine::source::Failure;
use serde::{Deserialize, Serialize};

/// The result of a store's call.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why a store's call failed. The names are the same in every language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum StoreErrorCode {
    /// A write to an id that has no entry.
    NotRegistered,
    /// A read of an entry, value or revision that does not exist.
    NotFound,
    /// The id is outside `[a-z0-9][a-z0-9_-]{0,63}`.
    InvalidId,
    /// The value does not fit the schema or the limits, or the schema is not one.
    SchemaInvalid,
    /// A write to an entry whose schema is not known.
    SchemaUnavailable,
    /// A template names a variable or a secret that this reader lacks or has not allowed.
    ExpandFailed,
    /// The entry is no longer at the given revision.
    Conflict,
    /// The backend failed or refused, or the store's options are wrong.
    AdapterError,
}

impl StoreErrorCode {
    /// The name in upper case, such as `NOT_FOUND`.
    pub fn as_str(self) -> &'static str {
        match self {
            StoreErrorCode::NotRegistered => "NOT_REGISTERED",
            StoreErrorCode::NotFound => "NOT_FOUND",
            StoreErrorCode::InvalidId => "INVALID_ID",
            StoreErrorCode::SchemaInvalid => "SCHEMA_INVALID",
            StoreErrorCode::SchemaUnavailable => "SCHEMA_UNAVAILABLE",
            StoreErrorCode::ExpandFailed => "EXPAND_FAILED",
            StoreErrorCode::Conflict => "CONFLICT",
            StoreErrorCode::AdapterError => "ADAPTER_ERROR",
        }
    }
}

/// A failure of a store. It quotes no value.
#[derive(Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct StoreError {
    /// The kind of failure.
    pub code: StoreErrorCode,
    /// For a person, with the fields.
    pub message: String,
    /// Each field at fault.
    #[serde(default)]
    pub fields: Vec<FieldError>,
    /// The whole store is out of reach, and not just one entry.
    #[serde(rename = "outage", default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_outage: bool,
}

/// One field at fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FieldError {
    /// From the entry's value; empty for the value itself.
    pub path: String,
    /// What is wrong with it.
    pub message: String,
}

/// How many faulty fields an error lists, which bounds its size.
const LISTED_FIELDS: usize = 100;

impl StoreError {
    /// An error with no fields.
    pub fn new(code: StoreErrorCode, message: impl Into<String>) -> Self {
        StoreError { code, message: message.into(), fields: Vec::new(), is_outage: false }
    }

    pub(super) fn adapter(message: impl fmt::Display) -> Self {
        StoreError::new(StoreErrorCode::AdapterError, message.to_string())
    }

    pub(super) fn outage(message: impl fmt::Display) -> Self {
        StoreError { is_outage: true, ..StoreError::adapter(message) }
    }

    pub(super) fn not_found(id: &str) -> Self {
        StoreError::new(StoreErrorCode::NotFound, format!("there is no entry '{id}'"))
    }

    /// An error that lists `fields` after `lead`, or `Ok` if there are none.
    pub(super) fn check_fields(
        code: StoreErrorCode,
        lead: impl fmt::Display,
        mut fields: Vec<FieldError>,
    ) -> Result<()> {
        if fields.is_empty() {
            return Ok(());
        }
        let unlisted = fields.split_off(fields.len().min(LISTED_FIELDS)).len();
        let described = fields.iter().map(|FieldError { path, message }| match path.as_str() {
            "" => message.clone(),
            path => format!("{path}: {message}"),
        });
        let described: Vec<_> = described.chain((unlisted > 0).then(|| format!("and {unlisted} more"))).collect();
        Err(StoreError { fields, ..StoreError::new(code, format!("{lead}: {}", described.join("; "))) })
    }
}

impl fmt::Display for StoreErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        StoreError::outage(failure.into_message())
    }
}

impl From<dagstack_values::Error> for StoreError {
    fn from(error: dagstack_values::Error) -> Self {
        StoreError::adapter(error.details())
    }
}

/// The error for an entry that cannot be stored. `why` goes on from its id.
pub(super) fn unfit(id: &str, why: &str) -> StoreError {
    StoreError::new(StoreErrorCode::SchemaInvalid, format!("the entry '{id}' {why}"))
}
