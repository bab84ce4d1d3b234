//! The helper functions that are too quick for a command, or that take Python's values in a way of their own.

use dagstack_config::host::Reply;
use dagstack_config::{Error, MASKED_PLACEHOLDER, Segment};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::environment::Environment;
use crate::errors::{NativeError, Result};
use crate::from_python::{Purpose, build, is_container};
use crate::to_python::{Object, ToPython};

/// Split `path` into keys and indices. `[*]`, the whole list, adds no step.
///
/// A malformed path raises a `ConfigError` that is also a `ValueError`.
#[pyfunction]
pub fn parse_path<'py>(py: Python<'py>, path: &str) -> PyResult<Vec<Object<'py>>> {
    let steps = dagstack_config::parse_path(path).map_err(|error| NativeError::Core(error).into_value_error(py))?;
    steps.into_iter().filter(|step| *step != Segment::All).map(|step| Reply::from(step).to_python(py)).collect()
}

/// Substitute the `${NAME}` references in `text`. `path` and `source_id` label any error.
#[pyfunction]
#[pyo3(signature = (text, env, *, path = "", source_id = None))]
pub fn interpolate(text: &str, env: Py<PyAny>, path: &str, source_id: Option<&str>) -> Result<String> {
    let variables = Environment::new(&env);
    let label = |error: Error| source_id.into_iter().fold(error.with_path(path), Error::with_source_id);
    let substituted = dagstack_config::interpolate(text, &variables).map_err(label);
    variables.into_failure().map_or_else(|| Ok(substituted?), |raised| Err(raised.into()))
}

/// Return whether `text` holds anything to substitute.
#[pyfunction]
pub fn has_interpolation(text: &str) -> bool {
    dagstack_config::has_interpolation(text)
}

/// Return whether a key's name looks like that of a secret.
#[pyfunction]
pub fn is_secret_field(name: &str) -> bool {
    dagstack_config::is_secret_field(name)
}

/// Return `value` as a snapshot would show it under the key `name`.
#[pyfunction]
pub fn mask_value<'py>(name: &str, value: Object<'py>) -> PyResult<Object<'py>> {
    let py = value.py();
    match build(&value, Purpose::Values).and_then(|tree| Ok(tree.finish()?)) {
        Ok(plain) => dagstack_config::mask_value(name, &plain).to_python(py),
        Err(NativeError::Python(raised)) => Err(raised),
        // The core cannot look inside this value, so whatever could hold a secret is hidden whole.
        Err(NativeError::Core(_)) => {
            let hide = is_secret_field(name) || is_container(&value) || value.is_instance_of::<PyString>();
            if hide { MASKED_PLACEHOLDER.into_bound_py_any(py) } else { Ok(value) }
        }
    }
}

/// Return `obj` as canonical JSON.
///
/// NaN, infinity, a key that is not a string and an object with no JSON form each raise a
/// `ConfigError` that is also a `ValueError`.
#[pyfunction]
pub fn canonical_json_dumps(obj: &Object<'_>) -> PyResult<String> {
    let write = || -> Result<String> { Ok(build(obj, Purpose::Json)?.canonical_json()?) };
    write().map_err(|failure| failure.into_value_error(obj.py()))
}
