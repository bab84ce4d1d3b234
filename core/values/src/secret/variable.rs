//! The `env` scheme.

use super::{Address, Answer, Miss, SecretValue, built_in};
use crate::{Environment, Result};

pub fn read_variable(address: &Address, environment: &dyn Environment) -> Answer {
    let name = &address.path;
    built_in::check_variable(address)?;
    let bytes = environment.get(name).ok_or_else(|| Miss::Absent(format!("variable {name} is not set")))?;
    let text = String::from_utf8(bytes).map_err(|_| Miss::misused(format!("variable {name} is not valid UTF-8")))?;
    Ok(SecretValue::new(text).into())
}

/// Resolves `path` as the `env` scheme does, for a source with variables of its own.
pub fn resolve_variable(source_id: &str, path: &str, environment: &dyn Environment) -> Result<SecretValue> {
    let answer = read_variable(&Address::of_resolver_path("env", path), environment);
    answer.map(SecretValue::from).map_err(|miss| miss.into_error(source_id))
}
