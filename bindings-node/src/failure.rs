//! How errors reach JavaScript.

use napi::bindgen_prelude::Object;
use napi::{Env, Status};

use crate::to_js::or_undefined;

pub enum Failure {
    Config(dagstack_config::Error),
    /// Node's own error, or one that a callback threw.
    Host(napi::Error),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<dagstack_config::Error> for Failure {
    fn from(error: dagstack_config::Error) -> Self {
        Self::Config(error)
    }
}

impl From<napi::Error> for Failure {
    fn from(error: napi::Error) -> Self {
        Self::Host(error)
    }
}

impl Failure {
    pub fn map_config(self, change: impl FnOnce(dagstack_config::Error) -> dagstack_config::Error) -> Self {
        match self {
            Self::Config(error) => Self::Config(change(error)),
            host => host,
        }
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
    let mut fields = Object::new(env)?;
    fields.set("reason", error.reason().as_str())?;
    fields.set("path", error.path())?;
    fields.set("details", error.details())?;
    fields.set("sourceId", or_undefined(error.source_id()))?;
    fields.set("line", or_undefined(error.line()))?;
    fields.set("column", or_undefined(error.column()))?;
    let mut thrown = Object::new(env)?;
    thrown.set("configError", fields)?;
    env.throw(thrown)?;
    Err(napi::Error::from_status(Status::PendingException))
}
