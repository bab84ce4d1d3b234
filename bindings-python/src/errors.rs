//! The core's errors as Python exceptions.

use dagstack_config::Error;
use dagstack_config::host::{Argument, CallError, Reply};
use pyo3::exceptions::{PyBaseException, PyTypeError};
use pyo3::prelude::*;

use crate::shutdown::{self, ExitGuard};
use crate::to_python::ToPython;

pub type Result<T> = std::result::Result<T, NativeError>;

/// A failure on either side of the boundary, so that `?` serves for both.
pub enum NativeError {
    Core(Error),
    Python(PyErr),
}

impl NativeError {
    /// Makes a core error a `ValueError` as well as a `ConfigError`.
    pub fn into_value_error(self, py: Python<'_>) -> PyErr {
        let Self::Core(error) = self else { return self.into() };
        let convert = || py.import("dagstack.config.errors")?.call_method1("as_value_error", (error.to_python(py)?,));
        convert().map_or_else(|failure| failure, PyErr::from_value)
    }
}

impl From<Error> for NativeError {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

impl From<PyErr> for NativeError {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<CallError> for NativeError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Config(error) => Self::Core(error),
            CallError::Argument(message) => Self::Python(PyTypeError::new_err(message)),
            CallError::Store(error) => Self::Python(exception(&error.into())),
        }
    }
}

impl From<NativeError> for PyErr {
    fn from(failure: NativeError) -> Self {
        match failure {
            NativeError::Core(error) => exception(&(&error).into()),
            NativeError::Python(raised) => raised,
        }
    }
}

fn exception(record: &Reply) -> PyErr {
    shutdown::attach(|py| record.to_python(py).map_or_else(|failure| failure, PyErr::from_value))
}

/// A `ConfigError` as the core's error, and any other exception as its text.
pub fn to_outcome(error: &Bound<'_, PyBaseException>) -> PyResult<Argument> {
    let _guard = ExitGuard::new();
    let text = |object: &Bound<'_, PyAny>| object.str().map(|text| text.to_string_lossy().into_owned());
    if !error.is_instance(&error.py().import("dagstack.config.errors")?.getattr("ConfigError")?)? {
        let message = text(error)?;
        return Ok(Argument::Thrown(if message.is_empty() { error.get_type().name()?.to_string() } else { message }));
    }
    let field = |name| text(&error.getattr(name)?);
    let core = Error::new(field("reason")?.parse().map_err(NativeError::Core)?, field("path")?, field("details")?);
    Ok(Argument::Error(if error.getattr("source_id")?.is_none() {
        core
    } else {
        core.with_source_id(field("source_id")?)
    }))
}
