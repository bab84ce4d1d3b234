//! How errors reach JavaScript.

use dagstack_config::{Error, Reason};
use napi::bindgen_prelude::{Object, ToNapiValue, TypeName};
use napi::{Env, Status, ValueType, sys};
use napi_derive::napi;

use crate::to_js::or_undefined;

pub enum Failure {
    Config(Error),
    /// Node's own error, or one that a callback threw.
    Host(napi::Error),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Config(error)
    }
}

impl From<napi::Error> for Failure {
    fn from(error: napi::Error) -> Self {
        Self::Host(error)
    }
}

impl Failure {
    pub fn map_config(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Config(error) => Self::Config(change(error)),
            host => host,
        }
    }

    /// Moves an error whose path is relative to `parent`.
    pub fn under(self, parent: &str) -> Self {
        self.map_config(|error| {
            let parse = dagstack_config::parse_path;
            let path = match (parse(parent), parse(error.path())) {
                (Ok(parent), Ok(child)) => dagstack_config::format_path(&[parent, child].concat()),
                _ => parent.to_owned(),
            };
            error.with_path(path)
        })
    }
}

/// Runs `work`, throwing a core error as `{ configError: fields }` for JavaScript to make a
/// `ConfigError` of.
pub fn throwing<T>(env: &Env, work: impl FnOnce() -> Outcome<T>) -> napi::Result<T> {
    let error = match work() {
        Ok(value) => return Ok(value),
        Err(Failure::Host(error)) => return Err(error),
        Err(Failure::Config(error)) => error,
    };
    let mut thrown = Object::new(env)?;
    thrown.set("configError", ErrorFields(error))?;
    env.throw(thrown)?;
    Err(napi::Error::from_status(Status::PendingException))
}

/// A core error on its way to JavaScript.
pub struct ErrorFields(pub Error);

impl TypeName for ErrorFields {
    fn type_name() -> &'static str {
        "ErrorFields"
    }

    fn value_type() -> ValueType {
        ValueType::Object
    }
}

impl ToNapiValue for ErrorFields {
    unsafe fn to_napi_value(env: sys::napi_env, Self(error): Self) -> napi::Result<sys::napi_value> {
        let mut fields = Object::new(&Env::from_raw(env))?;
        fields.set("reason", error.reason().as_str())?;
        fields.set("path", error.path())?;
        fields.set("details", error.details())?;
        fields.set("sourceId", or_undefined(error.source_id()))?;
        fields.set("line", or_undefined(error.line()))?;
        fields.set("column", or_undefined(error.column()))?;
        fields.set("cause", or_undefined(error.cause().cloned().map(Self)))?;
        // SAFETY: the caller vouches for `env`, which `fields` belongs to.
        unsafe { Object::to_napi_value(env, fields) }
    }
}

/// A `ConfigError` on its way to the core. A user's code may have left any field out.
#[napi(object, object_to_js = false)]
pub struct OwnError {
    pub reason: Option<String>,
    pub path: Option<String>,
    pub details: Option<String>,
    pub source_id: Option<String>,
}

impl From<OwnError> for Error {
    fn from(own: OwnError) -> Self {
        let reason = own.reason.and_then(|reason| reason.parse().ok()).unwrap_or(Reason::SourceUnavailable);
        let error = Error::new(reason, own.path.unwrap_or_default(), own.details.unwrap_or_default());
        match own.source_id {
            Some(id) => error.with_source_id(id),
            None => error,
        }
    }
}
