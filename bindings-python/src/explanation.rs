//! What `explain` returns.

use pyo3::prelude::*;

use crate::records::fields;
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

    /// Whether there is no value: `unset` hides the key, or it is frozen and was absent at the start.
    #[getter]
    fn absent(&self) -> bool {
        self.0.absent
    }

    /// For a frozen key whose sources have changed, what a restart would load.
    #[getter]
    fn pending(&self) -> Option<Self> {
        self.0.pending.as_deref().cloned().map(Self)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let mut names = vec!["value", "source_id", "line", "column", "variables", "overridden"];
        names.extend(this.get().0.absent.then_some("absent"));
        names.extend(this.get().0.pending.as_ref().map(|_| "pending"));
        Ok(format!("Explanation({})", fields(this, &names)?))
    }
}
