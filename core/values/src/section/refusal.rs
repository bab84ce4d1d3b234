//! The error type that serde sees. Unlike serde's own messages, these quote no value.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use super::Failure;
use crate::path::Segment;

#[derive(Debug)]
pub(super) struct Refusal(pub Box<Refused>);

#[derive(Debug)]
pub(super) struct Refused {
    /// Its path grows from the inside out as the error returns.
    pub failure: Failure,
    /// The message is the user's type's, and may quote a value.
    pub is_foreign: bool,
    pub is_of_key: bool,
}

impl Refusal {
    pub fn invalid(message: String) -> Refusal {
        Failure::invalid(message).into()
    }

    pub fn under(mut self, segment: Segment) -> Refusal {
        self.0.failure.path.push(segment);
        self
    }

    pub fn of_key(mut self) -> Refusal {
        self.0.is_of_key = true;
        self
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Refusal {
        Refusal(Box::new(Refused { failure, is_foreign: false, is_of_key: false }))
    }
}

impl de::Error for Refusal {
    fn custom<T: Display>(message: T) -> Refusal {
        let mut refusal = Refusal::invalid(message.to_string());
        refusal.0.is_foreign = true;
        refusal
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Refusal {
        Refusal::invalid(format!("expected {expected}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Refusal {
        Refusal::invalid(format!("expected {expected}"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Refusal {
        Refusal::invalid(format!("expected one of \"{}\"", expected.join("\", \"")))
    }

    fn unknown_field(_: &str, expected: &'static [&'static str]) -> Refusal {
        Refusal::invalid(format!("unknown field; the fields are: {}", expected.join(", ")))
    }

    fn missing_field(field: &'static str) -> Refusal {
        Refusal::invalid("the field is required".into()).under(Segment::Key(field.into()))
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.failure.message)
    }
}

impl std::error::Error for Refusal {}
