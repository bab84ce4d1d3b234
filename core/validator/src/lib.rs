//! `jsonschema`'s compiler is generic, so each crate that calls it gets a megabyte of code, at that crate's level of
//! optimisation. This crate holds the one copy, and the packages optimise it for size.

#![forbid(unsafe_code)]

use jsonschema::{ValidationError, ValidationOptions, Validator};
use serde_json::Value as Json;

/// Use this in place of [`ValidationOptions::build`].
#[inline(never)]
pub fn build(options: &ValidationOptions<'_>, schema: &Json) -> Result<Validator, ValidationError<'static>> {
    options.build(schema)
}
