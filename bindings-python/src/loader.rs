//! A load in progress. Files are read, parsed and merged with the GIL released.

use std::path::PathBuf;

use dagstack_config::Format;
use dagstack_config::host::{self, SourceSpec};
use pyo3::exceptions::{PyBaseException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::environment::with_environment;
use crate::errors::{Failure, Result};
use crate::from_python::{Purpose, to_value};
use crate::reader::Reader;
use crate::to_python::Object;

/// One load in progress. Layers are added lowest priority first.
#[pyclass(module = "dagstack.config._native")]
pub struct Loader {
    core: host::Loader,
    env: Py<PyAny>,
}

#[pymethods]
impl Loader {
    #[new]
    fn new(env: Object<'_>) -> PyResult<Self> {
        if !env.hasattr("get")? {
            return Err(PyTypeError::new_err("env must be a mapping of names to strings"));
        }
        Ok(Self { core: host::Loader::new(), env: env.unbind() })
    }

    fn add_layers(&mut self, py: Python<'_>, path: PathBuf, dagstack_env: Option<String>) -> Result<()> {
        let spec = SourceSpec::Layered { path, dagstack_env, interpolate: true };
        with_environment(self.env.bind(py), |env| self.core.add(&spec, env))
    }

    #[pyo3(signature = (path, format = None, interpolate = true, env = None))]
    fn add_file<'py>(
        &mut self,
        py: Python<'py>,
        path: PathBuf,
        format: Option<&str>,
        interpolate: bool,
        env: Option<&Object<'py>>,
    ) -> Result<()> {
        let format = format.map(parse_format).transpose()?;
        let spec = SourceSpec::File { path, format, interpolate };
        with_environment(env.unwrap_or(self.env.bind(py)), |env| self.core.add(&spec, env))
    }

    fn add_tree(&mut self, id: &str, tree: &Object<'_>, interpolate: bool) -> Result<()> {
        let purpose = if interpolate { Purpose::Substitution } else { Purpose::Values };
        let value = to_value(tree, purpose).map_err(|failure| match failure {
            Failure::Core(error) => Failure::Core(error.with_source_id(id)),
            raised => raised,
        })?;
        let env = self.env.bind(tree.py());
        with_environment(env, |env| self.core.add_tree(id, value, interpolate, env))
    }

    fn finish(&mut self, py: Python<'_>) -> Result<(Reader, Vec<String>)> {
        let core = std::mem::take(&mut self.core);
        let loaded = py.detach(|| core.finish())?;
        Ok((loaded.reader.into(), loaded.warnings))
    }
}

#[pyfunction]
pub fn file_source_id(path: PathBuf, format: &str) -> PyResult<String> {
    Ok(SourceSpec::File { path, format: Some(parse_format(format)?), interpolate: true }.id())
}

#[pyfunction]
pub fn source_failed(id: &str, message: &Bound<'_, PyString>) -> Py<PyBaseException> {
    let error = host::Loader::source_failed(id, &message.to_string_lossy());
    PyErr::from(Failure::Core(error)).into_value(message.py())
}

fn parse_format(name: &str) -> PyResult<Format> {
    match name {
        "yaml" => Ok(Format::Yaml),
        "json" => Ok(Format::Json),
        _ => Err(PyValueError::new_err(format!("unknown file format '{name}'"))),
    }
}
