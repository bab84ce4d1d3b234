//! What every OpenFeature provider answers. Booleans are flags, with the targeting key as the customer id. Any other
//! type is read from the configuration by path.

use dagstack_values::{Error, FlagReader, FlagReason, Reader, Reason, Result, Text, Value, convert::mismatch};

/// The type that an SDK asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A string.
    String,
    /// An integer.
    Integer,
    /// Any number.
    Float,
    /// A map or a list.
    Object,
}

/// OpenFeature's kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    /// There is no such flag or path.
    FlagNotFound,
    /// The value is of another type.
    TypeMismatch,
    /// The path is malformed.
    ParseError,
    /// The targeting key is not a string.
    InvalidContext,
    /// Anything else.
    General,
}

impl ErrorCode {
    /// The name in the specification.
    pub fn as_str(self) -> &'static str {
        match self {
            ErrorCode::FlagNotFound => "FLAG_NOT_FOUND",
            ErrorCode::TypeMismatch => "TYPE_MISMATCH",
            ErrorCode::ParseError => "PARSE_ERROR",
            ErrorCode::InvalidContext => "INVALID_CONTEXT",
            ErrorCode::General => "GENERAL",
        }
    }
}

/// The details of one evaluation.
#[derive(Clone, Debug, Default)]
pub struct Resolution {
    /// `None` after an error, when the SDK's default stands.
    pub value: Option<Value>,
    /// OpenFeature's name for the reason.
    pub reason: &'static str,
    /// `on` or `off`, for a flag.
    pub variant: Option<&'static str>,
    /// The rule that decided a flag, which goes in the metadata as `reason`.
    pub flag_reason: Option<FlagReason>,
    /// The configuration's version, which goes in the metadata too.
    pub version: Option<u64>,
    /// The code and the message of a failure.
    pub error: Option<(ErrorCode, String)>,
}

impl Resolution {
    pub(super) fn failed(code: ErrorCode, message: String) -> Resolution {
        Resolution { reason: "ERROR", error: Some((code, message)), ..Resolution::default() }
    }
}

impl From<Error> for Resolution {
    fn from(error: Error) -> Resolution {
        let code = match error.reason() {
            Reason::Missing => ErrorCode::FlagNotFound,
            Reason::TypeMismatch => ErrorCode::TypeMismatch,
            Reason::ParseError => ErrorCode::ParseError,
            _ => ErrorCode::General,
        };
        Resolution::failed(code, error.to_string())
    }
}

/// Evaluates a flag.
pub fn resolve_flag(flags: &FlagReader, key: &str, targeting_key: &str) -> Resolution {
    flags.evaluate(key, targeting_key).map_or_else(Resolution::from, |evaluation| Resolution {
        value: Some(evaluation.value.into()),
        reason: evaluation.reason.open_feature(),
        variant: Some(if evaluation.value { "on" } else { "off" }),
        flag_reason: Some(evaluation.reason),
        version: Some(evaluation.version),
        error: None,
    })
}

/// Reads the value at `path` of one view. An error becomes a resolution too, with `into`.
pub fn resolve_setting(view: &Reader, flags: &FlagReader, kind: ValueKind, path: &str) -> Result<Resolution> {
    let type_mismatch = |details: String| Error::new(Reason::TypeMismatch, path, details);
    let value = match kind {
        ValueKind::String => view.get_as::<Text>(path).map(Value::String),
        ValueKind::Integer => view.get_int(path).map(Value::Int),
        ValueKind::Float => view.get_number(path).map(Value::Float),
        ValueKind::Object => view.get(path).and_then(|value| {
            if value.is_container() { Ok(value) } else { Err(type_mismatch(mismatch("a map or a list", &value))) }
        }),
    };
    let value = value.map_err(|error| match error.reason() {
        Reason::Missing if flags.enabled(path, "").is_ok() => type_mismatch("it is a flag, and so a boolean".into()),
        _ => error,
    })?;
    Ok(Resolution { value: Some(value), reason: "STATIC", version: Some(view.version()), ..Resolution::default() })
}
