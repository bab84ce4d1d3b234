//! Objects that are made at their first use. PyO3's own cells give up the GIL while they are being filled, so a child
//! that is forked just then waits for ever for a thread that it does not have.

use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use pyo3::PyTypeInfo;
use pyo3::prelude::*;
use pyo3::types::{PyDate, PyMapping, PyTime};

/// Threads that race each make the value, and one of them keeps it.
pub struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get_or_make<E>(&self, _attached: Python<'_>, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.0.get() {
            return Ok(value);
        }
        let value = make()?;
        Ok(self.0.get_or_init(|| value))
    }
}

impl Once<Py<PyAny>> {
    pub fn import<'py>(&self, py: Python<'py>, module: &str, name: &str) -> PyResult<&Bound<'py, PyAny>> {
        Ok(self.get_or_make(py, || py.import(module)?.getattr(name).map(Bound::unbind))?.bind(py))
    }
}

macro_rules! intern {
    ($py:expr, $text:literal) => {{
        static TEXT: $crate::once::Once<pyo3::Py<pyo3::types::PyString>> = $crate::once::Once::new();
        let make = || Ok::<_, std::convert::Infallible>(pyo3::types::PyString::intern($py, $text).unbind());
        let Ok(text) = TEXT.get_or_make($py, make);
        text.bind($py)
    }};
}
pub(crate) use intern;

/// Fills the cells that PyO3 has for the conversions in use, or waits for the threads that are filling them.
#[pyfunction]
pub fn prepare_for_fork(py: Python<'_>) -> PyResult<()> {
    PyMapping::type_object(py).name()?;
    PyDate::type_object(py);
    PyTime::type_object(py);
    Duration::ZERO.into_pyobject(py)?;
    UNIX_EPOCH.into_pyobject(py)?;
    Ok(())
}
