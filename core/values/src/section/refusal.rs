//! The error type that serde sees. Unlike serde's own messages, these quote no value.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use super::Mismatch;
use crate::path::Segment;

#[derive(Debug)]
pub(super) struct DeError(pub Box<DeErrorDetails>);

#[derive(Debug)]
pub(super) struct DeErrorDetails {
    /// Its path grows from the inside out as the error returns.
    pub failure: Mismatch,
    /// The message is the user's type's, and may quote a value.
    pub is_foreign: bool,
    pub is_of_key: bool,
    /// The field that two keys fill.
    pub duplicate: Option<&'static str>,
}

impl DeError {
    pub fn invalid(message: String) -> DeError {
        Mismatch::invalid(message).into()
    }

    pub fn under(mut self, segment: Segment) -> DeError {
        self.0.failure.path.push(segment);
        self
    }

    pub fn of_key(mut self) -> DeError {
        self.0.is_of_key = true;
        self
    }
}

impl From<Mismatch> for DeError {
    fn from(failure: Mismatch) -> DeError {
        DeError(Box::new(DeErrorDetails { failure, is_foreign: false, is_of_key: false, duplicate: None }))
    }
}

impl de::Error for DeError {
    fn custom<T: Display>(message: T) -> DeError {
        let mut refusal = DeError::invalid(message.to_string());
        refusal.0.is_foreign = true;
        refusal
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> DeError {
        DeError::invalid(format!("expected {expected}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> DeError {
        DeError::invalid(format!("expected {expected}"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> DeError {
        DeError::invalid(format!("expected one of \"{}\"", expected.join("\", \"")))
    }

    fn unknown_field(_: &str, expected: &'static [&'static str]) -> DeError {
        DeError::invalid(format!("unknown field; the fields are: {}", expected.join(", ")))
    }

    fn duplicate_field(field: &'static str) -> DeError {
        let mut refusal = DeError::invalid(format!("'{field}' is set under two of its names; remove one"));
        refusal.0.duplicate = Some(field);
        refusal
    }

    fn missing_field(field: &'static str) -> DeError {
        DeError::invalid(Mismatch::REQUIRED.into()).under(Segment::Key(field.into()))
    }
}

impl Display for DeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.failure.message)
    }
}

impl std::error::Error for DeError {}
