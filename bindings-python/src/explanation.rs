//! What `explain` returns.

use pyo3::prelude::*;

use crate::to_python::{Object, ToPython};

/// Where a value came from.
#[pyclass(module = "dagstack.config", frozen, eq)]
#[derive(PartialEq)]
pub struct Explanation(pub dagstack_config::Explanation);

#[pymethods]
impl Explanation {
    /// The value, with secrets masked.
    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.value.to_python(py)
    }

    /// The source that set it.
    #[getter]
    fn source_id(&self) -> &str {
        &self.0.source_id
    }

    /// Its line, counted from 1; `None` unless the source is a file.
    #[getter]
    fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// Its column, counted from 1; `None` unless the source is a file.
    #[getter]
    fn column(&self) -> Option<u32> {
        self.0.column
    }

    /// The names of the environment variables that it used.
    #[getter]
    fn variables(&self) -> Vec<String> {
        self.0.variables.clone()
    }

    /// The same for each lower layer that set it, nearest first.
    #[getter]
    fn overridden(&self) -> Vec<Self> {
        self.0.overridden.iter().cloned().map(Self).collect()
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let fields = ["value", "source_id", "line", "column", "variables", "overridden"]
            .into_iter()
            .map(|name| Ok(format!("{name}={}", this.getattr(name)?.repr()?)))
            .collect::<PyResult<Vec<_>>>()?;
        Ok(format!("Explanation({})", fields.join(", ")))
    }
}
