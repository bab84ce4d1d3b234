//! Secret references and their answers. The engine decides when to ask for one.

pub mod built_in;
pub mod cloud;
pub mod deferred;
mod reference;
mod variable;

use std::{fmt, time::SystemTime};

pub use reference::is_scheme;
pub use reference::private_scheme;
pub use variable::read_variable;
pub use variable::resolve_variable;

pub use crate::tree::secret::{Address, Answer, Cell, Found, Miss, Reference, Secret};
use crate::{Error, MASKED_PLACEHOLDER, Reason, Text, mask};

/// What a secret source gives for one reference.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct SecretValue {
    /// The secret itself.
    pub value: Text,
    /// The backend's name for this version of it.
    pub version: Option<String>,
    /// When it is to be fetched again.
    pub expires_at: Option<SystemTime>,
}

impl SecretValue {
    /// A value with no version, which does not expire.
    pub fn new(value: impl Into<Text>) -> Self {
        SecretValue { value: value.into(), version: None, expires_at: None }
    }

    /// Gives it a version.
    pub fn version(self, version: impl Into<Option<String>>) -> Self {
        SecretValue { version: version.into(), ..self }
    }

    /// Makes it expire.
    pub fn expires_at(self, expires_at: impl Into<Option<SystemTime>>) -> Self {
        SecretValue { expires_at: expires_at.into(), ..self }
    }
}

impl fmt::Debug for SecretValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretValue")
            .field("value", &MASKED_PLACEHOLDER)
            .field("version", &self.version)
            .field("expires_at", &self.expires_at)
            .finish()
    }
}

impl Miss {
    /// The reference asks for something that the backend cannot give.
    pub fn misused(message: impl Into<String>) -> Miss {
        Miss::Failed(Reason::SecretUnresolved, message.into())
    }

    pub fn unavailable(message: impl Into<String>) -> Miss {
        Miss::Failed(Reason::SecretBackendUnavailable, message.into())
    }

    /// Reads the error of a user's source.
    pub fn of_error(error: &Error) -> Miss {
        let message = mask::mask_text(error.details()).into_owned();
        match error.reason() {
            Reason::SecretUnresolved | Reason::Missing => Miss::Absent(message),
            Reason::SecretPermissionDenied => Miss::Failed(Reason::SecretPermissionDenied, message),
            _ => Miss::unavailable(message),
        }
    }

    pub fn scrubbed(self, scrubber: &mask::Scrubber) -> Miss {
        match self {
            Miss::Absent(message) => Miss::Absent(scrubber.scrub(&message)),
            Miss::Failed(reason, message) => Miss::Failed(reason, scrubber.scrub(&message)),
        }
    }

    pub fn into_parts(self) -> (Reason, String) {
        match self {
            Miss::Absent(message) => (Reason::SecretUnresolved, message),
            Miss::Failed(reason, message) => (reason, message),
        }
    }

    pub fn into_error(self, source_id: &str) -> Error {
        let (reason, message) = self.into_parts();
        Error::new(reason, "", message).with_source_id(source_id)
    }
}

impl From<SecretValue> for Found {
    fn from(SecretValue { value, version, expires_at }: SecretValue) -> Found {
        Found { value: value.into(), version, expires_at }
    }
}

impl From<Found> for SecretValue {
    fn from(Found { value, version, expires_at }: Found) -> SecretValue {
        SecretValue { value: value.as_str().unwrap_or_default().into(), version, expires_at }
    }
}

/// The error for a user's secret source that failed with something other than a configuration error.
pub fn secret_source_failed(message: &str) -> Error {
    Error::new(Reason::SecretBackendUnavailable, "", format!("the secret source failed: {}", mask::mask_text(message)))
}
