//! What every OpenFeature provider answers. The targeting key is the customer id. A key that names no flag of the type
//! asked for is read from the configuration as a path, unless the type is boolean.

use dagstack_values::{
    Error, FlagReason, FlagSnapshot, FromValue, Map, Reader, Reason, Result, Text, Value, convert::mismatch,
};

/// The type that an SDK asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A boolean.
    Boolean,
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
    /// `None` when the SDK's default stands.
    pub value: Option<Value>,
    /// OpenFeature's name for the reason.
    pub reason: &'static str,
    /// The name of a flag's variant.
    pub variant: Option<Text>,
    /// The configuration's `version`. A flag adds its own `reason`, the `rule` that matched, and flagd's metadata.
    pub metadata: Map,
    /// The code and the message of a failure.
    pub error: Option<(ErrorCode, String)>,
}

impl Resolution {
    fn failed(code: ErrorCode, message: String) -> Resolution {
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

impl ValueKind {
    fn includes(self, value: &Value) -> bool {
        matches!(
            (self, value),
            (ValueKind::Boolean, Value::Bool(_))
                | (ValueKind::String, Value::String(_))
                | (ValueKind::Integer | ValueKind::Float, Value::Int(_) | Value::Float(_))
                | (ValueKind::Object, Value::List(_) | Value::Map(_))
        )
    }
}

/// Evaluates the flag `key`, or reads that path of `view`. The targeting key is `None` if it is not a string. An error
/// becomes a resolution too, with `into`.
pub fn resolve(
    view: &Reader,
    flags: &FlagSnapshot,
    kind: ValueKind,
    key: &str,
    targeting_key: Option<&str>,
    attributes: &Map,
) -> Result<Resolution> {
    let set = &flags.compiled().set;
    let found = set.find(key).map(|flag| &flag.variants()[0].value);
    if found.is_some_and(|value| kind.includes(value)) || (kind == ValueKind::Boolean && found.is_none()) {
        let invalid = || Resolution::failed(ErrorCode::InvalidContext, "the targeting key must be a string".into());
        return targeting_key.map_or_else(|| Ok(invalid()), |id| resolve_flag(flags, kind, key, id, attributes));
    }
    match (resolve_setting(view, kind, key), found) {
        (Err(error), Some(value)) if kind == ValueKind::Boolean || error.reason() == Reason::Missing => {
            Err(set.error(Reason::TypeMismatch, key, format!("it is a flag whose value is {}", value.kind())))
        }
        (resolved, _) => resolved,
    }
}

fn resolve_flag(flags: &FlagSnapshot, kind: ValueKind, key: &str, id: &str, attributes: &Map) -> Result<Resolution> {
    let answer = flags.evaluate_with(key, id, attributes)?;
    if answer.reason == FlagReason::TargetingError {
        return Ok(Resolution::failed(ErrorCode::General, "the flag's targeting failed or named no variant".into()));
    }
    let type_mismatch = |details| flags.compiled().set.error(Reason::TypeMismatch, key, details);
    let value = match (kind, answer.value) {
        (ValueKind::Integer, Some(value @ Value::Float(_))) => return Err(type_mismatch(i64::refusal(&value))),
        (ValueKind::Float, Some(Value::Int(number))) => Some(Value::Float(number as f64)),
        (_, value) => value,
    };
    let own = [("reason", answer.reason.as_str().into()), ("version", Value::Int(answer.version.cast_signed()))];
    let rule = answer.rule.map(|rule| ("rule", Value::Int(rule as i64)));
    let written = flags.metadata(key)?;
    let metadata =
        own.into_iter().chain(rule).chain(written.iter().map(|(name, value)| (name, value.clone()))).collect();
    Ok(Resolution { value, reason: answer.reason.open_feature(), variant: answer.variant, metadata, error: None })
}

fn resolve_setting(view: &Reader, kind: ValueKind, path: &str) -> Result<Resolution> {
    let type_mismatch = |details: String| Error::new(Reason::TypeMismatch, path, details);
    let value = match kind {
        ValueKind::Boolean => Err(type_mismatch("a boolean is always a flag".into())),
        ValueKind::String => view.get_as::<Text>(path).map(Value::String),
        ValueKind::Integer => view.get_int(path).map(Value::Int),
        ValueKind::Float => view.get_number(path).map(Value::Float),
        ValueKind::Object => view.get(path).and_then(|value| {
            if value.is_container() { Ok(value) } else { Err(type_mismatch(mismatch("a map or a list", &value))) }
        }),
    }?;
    let metadata = Map::from_iter([("version", view.version().cast_signed())]);
    Ok(Resolution { value: Some(value), reason: "STATIC", metadata, ..Resolution::default() })
}
