//! The core's rules as functions of plain Python values.

use dagstack_config::{MASKED_PLACEHOLDER, Segment};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::environment::with_environment;
use crate::errors::{Failure, Result};
use crate::from_python::{Purpose, canonical_json, is_container, to_value};
use crate::to_python::{Object, ToPython, layer};

/// Merge `trees`, lowest priority first.
#[pyfunction]
pub fn deep_merge_all<'py>(py: Python<'py>, trees: Vec<Object<'py>>) -> Result<Object<'py>> {
    let mut merged = to_value(&PyDict::new(py), Purpose::Values)?;
    for tree in trees {
        merged = dagstack_config::deep_merge(&merged, &to_value(&tree, Purpose::Layer)?);
    }
    Ok(layer(py, &merged)?)
}

/// Return a copy of the value at `path` in `tree`.
#[pyfunction]
pub fn navigate<'py>(tree: &Object<'py>, path: &str) -> Result<Object<'py>> {
    let found = dagstack_config::navigate(&to_value(tree, Purpose::Layer)?, path)?;
    Ok(layer(tree.py(), &found)?)
}

/// Split `path` into keys and indices. `[*]`, the whole list, adds no step.
#[pyfunction]
pub fn parse_path<'py>(py: Python<'py>, path: &str) -> PyResult<Vec<Object<'py>>> {
    dagstack_config::parse_path(path)
        .map_err(|error| Failure::Core(error).into_value_error(py))?
        .into_iter()
        .filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.to_python(py)),
            Segment::Index(index) => Some(index.into_bound_py_any(py)),
            Segment::All => None,
        })
        .collect()
}

/// Substitute the `${NAME}` references in `text`. `path` and `source_id` label any error.
#[pyfunction]
#[pyo3(signature = (text, env, *, path = "", source_id = None))]
pub fn interpolate(text: &str, env: &Object<'_>, path: &str, source_id: Option<&str>) -> Result<String> {
    with_environment(env, |env| {
        dagstack_config::interpolate(text, env).map_err(|error| match source_id {
            Some(id) => error.with_path(path).with_source_id(id),
            None => error.with_path(path),
        })
    })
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
    match to_value(&value, Purpose::Values) {
        Ok(plain) => dagstack_config::mask_value(name, &plain).to_python(py),
        Err(Failure::Python(raised)) => Err(raised),
        // The core cannot look inside this value, so whatever could hold a secret is hidden whole.
        Err(Failure::Core(_)) => {
            let hide = is_secret_field(name) || is_container(&value) || value.is_instance_of::<PyString>();
            if hide { MASKED_PLACEHOLDER.into_bound_py_any(py) } else { Ok(value) }
        }
    }
}

/// Return `obj` as canonical JSON.
#[pyfunction]
pub fn canonical_json_dumps(obj: &Object<'_>) -> PyResult<String> {
    canonical_json(obj).map_err(|failure| failure.into_value_error(obj.py()))
}
