//! The core's errors as Python exceptions.

use dagstack_config::Error;
use pyo3::exceptions::{PyBaseException, PyOSError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::shutdown::{self, ExitGuard};

pub type Result<T> = std::result::Result<T, Failure>;

/// A failure on either side of the boundary, so that `?` serves for both.
pub enum Failure {
    Core(Error),
    Python(PyErr),
}

impl Failure {
    /// Makes a core error a `ValueError` as well as a `ConfigError`.
    pub fn into_value_error(self, py: Python<'_>) -> PyErr {
        self.raise_as(py, "ConfigValueError")
    }

    fn raise_as(self, py: Python<'_>, class: &str) -> PyErr {
        match self {
            Self::Core(error) => exception(py, class, &error).unwrap_or_else(|failure| failure),
            Self::Python(error) => error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        shutdown::attach(|py| failure.raise_as(py, "ConfigError"))
    }
}

/// A `ConfigError` as the core's error.
pub fn to_core(error: &Bound<'_, PyBaseException>) -> Result<Error> {
    let text = |name| -> PyResult<String> { Ok(error.getattr(name)?.str()?.to_string_lossy().into_owned()) };
    let core = Error::new(text("reason")?.parse()?, text("path")?, text("details")?);
    Ok(if error.getattr("source_id")?.is_none() { core } else { core.with_source_id(text("source_id")?) })
}

fn exception(py: Python<'_>, class: &str, error: &Error) -> PyResult<PyErr> {
    let _guard = ExitGuard::new();
    let fields = PyDict::new(py);
    fields.set_item("path", error.path())?;
    fields.set_item("reason", error.reason().as_str())?;
    fields.set_item("details", error.details())?;
    fields.set_item("source_id", error.source_id())?;
    fields.set_item("line", error.line())?;
    fields.set_item("column", error.column())?;
    let class = py.import("dagstack.config.errors")?.getattr(class)?;
    let exception = PyErr::from_value(class.call((), Some(&fields))?);
    if let Some(cause) = error.cause() {
        exception.set_cause(py, Some(Failure::Core(cause.clone()).into()));
    } else if let Some(code) = error.os_error() {
        let message = py.import("os")?.call_method1("strerror", (code,))?;
        exception.set_cause(py, Some(PyOSError::new_err((code, message.unbind()))));
    }
    Ok(exception)
}
