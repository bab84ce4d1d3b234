//! What a subscription hears, and what `status` returns.

use std::time::SystemTime;

use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::errors::Failure;
use crate::to_python::{Object, ToPython};

/// One leaf that a change set, altered or removed. Its printed form masks secrets.
#[pyclass(module = "dagstack.config", frozen)]
pub struct ChangeEvent(pub dagstack_config::ChangeEvent);

#[pymethods]
impl ChangeEvent {
    /// The leaf's full path. A list is one leaf.
    #[getter]
    fn path(&self) -> &str {
        &self.0.path
    }

    /// The value before the change, unmasked; `None` if the leaf is new.
    #[getter]
    fn old_value<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.old_value.as_ref().to_python(py)
    }

    /// The value after the change, unmasked; `None` if the leaf is gone.
    #[getter]
    fn new_value<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.new_value.as_ref().to_python(py)
    }

    /// Whether the leaf is new, which tells an absent `old_value` from a null one.
    #[getter]
    fn added(&self) -> bool {
        self.0.added()
    }

    /// Whether the leaf is gone, which tells an absent `new_value` from a null one.
    #[getter]
    fn removed(&self) -> bool {
        self.0.removed()
    }

    /// The source that gives the new value, or that dropped or hid the old one.
    #[getter]
    fn source_id(&self) -> &str {
        &self.0.source_id
    }

    /// The same for every event of one change: the version that it made, as text.
    #[getter]
    fn change_id(&self) -> &str {
        &self.0.change_id
    }

    /// When the change was accepted, in UTC.
    #[getter]
    fn timestamp(&self) -> SystemTime {
        self.0.timestamp
    }

    #[pyo3(name = "_scrub")]
    fn scrub(&self, message: &Bound<'_, PyString>) -> String {
        self.0.scrub(&message.to_string_lossy())
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let [old, new] = this.get().0.masked_values().map(|value| value.to_python(this.py())?.repr());
        let (path, rest) = (fields(this, &["path"])?, fields(this, &["source_id", "change_id"])?);
        Ok(format!("ChangeEvent({path}, old_value={}, new_value={}, {rest})", old?, new?))
    }
}

/// The health of one source.
#[pyclass(module = "dagstack.config", frozen)]
pub struct SourceStatus(pub dagstack_config::SourceStatus);

#[pymethods]
impl SourceStatus {
    /// The source's id.
    #[getter]
    fn source_id(&self) -> &str {
        &self.0.source_id
    }

    /// Whether its changes are being followed.
    #[getter]
    fn watched(&self) -> bool {
        self.0.watched
    }

    /// Whether its latest content is in force.
    #[getter]
    fn healthy(&self) -> bool {
        self.0.healthy
    }

    /// When its content was last accepted, in UTC.
    #[getter]
    fn accepted_at(&self) -> SystemTime {
        self.0.accepted_at
    }

    /// Why it is not healthy.
    #[getter]
    fn last_error(&self, py: Python<'_>) -> Option<Py<PyBaseException>> {
        self.0.last_error.clone().map(|error| PyErr::from(Failure::Core(error)).into_value(py))
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let fields = fields(this, &["source_id", "watched", "healthy", "accepted_at", "last_error"])?;
        Ok(format!("SourceStatus({fields})"))
    }
}

/// `name=value, ...` for a printed form.
pub fn fields(object: &Object<'_>, names: &[&str]) -> PyResult<String> {
    let fields = names.iter().map(|name| Ok(format!("{name}={}", object.getattr(*name)?.repr()?)));
    Ok(fields.collect::<PyResult<Vec<_>>>()?.join(", "))
}
