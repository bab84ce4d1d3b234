//! Feature flags. `enabled` is on the request path: it borrows both strings, and makes no object.

use dagstack_config::{FlagReader, FlagReason, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyList, PySet, PyString};
use pyo3::{PyTraverseError, PyVisit};

use crate::engine::Engine;
use crate::errors::Result;
use crate::from_python::{Purpose, to_value};
use crate::once::Once;
use crate::records::fields;
use crate::to_python::ToPython;

/// The feature flags of one section, as they are at each call. It keeps its configuration open.
#[pyclass(module = "dagstack.config", frozen, weakref)]
pub struct Flags {
    pub core: FlagReader,
    pub host: Py<PyAny>,
}

#[pymethods]
impl Flags {
    /// Return whether the flag is on for this customer.
    #[pyo3(signature = (key, customer_id = None))]
    fn enabled(&self, key: &str, customer_id: Option<&str>) -> Result<bool> {
        Ok(self.core.enabled(key, customer_id.unwrap_or_default())?)
    }

    /// Return the flag's value for this customer, with the reason and the version.
    #[pyo3(signature = (key, customer_id = None))]
    fn evaluate(&self, key: &str, customer_id: Option<&str>) -> Result<Evaluation> {
        Ok(self.core.evaluate(key, customer_id.unwrap_or_default())?.into())
    }

    /// Return the flags as they are now, in constant time. Take one for each request.
    fn snapshot(&self) -> FlagSnapshot {
        FlagSnapshot(self.core.snapshot())
    }

    /// The section's path.
    #[getter]
    fn path(&self) -> &str {
        self.core.path()
    }

    /// The configuration's version.
    #[getter]
    fn version(&self) -> u64 {
        self.core.version()
    }

    /// Return each flag's definition, by key.
    fn list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.snapshot().list(py)
    }

    /// Replace a flag's whole definition, in this process. It cannot hide a source's kill.
    #[pyo3(signature = (key, **definition))]
    fn set(&self, py: Python<'_>, key: &str, definition: Option<&Bound<'_, PyDict>>) -> Result<()> {
        let fields = PyDict::new(py);
        for (name, value) in definition.into_iter().flatten() {
            let is_set = value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>();
            fields.set_item(name, if is_set { py.get_type::<PyList>().call1((value,))? } else { value })?;
        }
        let definition = to_value(&fields, Purpose::Values)?;
        let engine = Engine::of(py, &self.host)?;
        engine.get().with_host(&self.host, |core, host| core.set_flag(&self.core, key, definition, host))
    }

    /// Kill a flag in this process, or withdraw that kill.
    #[pyo3(signature = (key, killed = true))]
    fn kill(&self, py: Python<'_>, key: &str, killed: bool) -> Result<()> {
        let engine = Engine::of(py, &self.host)?;
        engine.get().with_host(&self.host, |core, host| core.kill_flag(&self.core, key, killed, host))
    }

    #[pyo3(name = "_changed_key")]
    fn changed_key(&self, path: &str) -> String {
        dagstack_config::host::changed_key(self.core.path(), path)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Flags(path={}, version={})", PyString::new(py, self.core.path()).repr()?, self.version()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.host)
    }
}

/// The flags at one version of the configuration.
#[pyclass(module = "dagstack.config", frozen)]
pub struct FlagSnapshot(dagstack_config::FlagSnapshot);

#[pymethods]
impl FlagSnapshot {
    /// Return whether the flag is on for this customer.
    #[pyo3(signature = (key, customer_id = None))]
    fn enabled(&self, key: &str, customer_id: Option<&str>) -> Result<bool> {
        Ok(self.0.enabled(key, customer_id.unwrap_or_default())?)
    }

    /// Return the flag's value for this customer, with the reason and the version.
    #[pyo3(signature = (key, customer_id = None))]
    fn evaluate(&self, key: &str, customer_id: Option<&str>) -> Result<Evaluation> {
        Ok(self.0.evaluate(key, customer_id.unwrap_or_default())?.into())
    }

    /// The configuration's version.
    #[getter]
    fn version(&self) -> u64 {
        self.0.version()
    }

    /// Return each flag's definition, by key.
    fn list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let flags = PyDict::new(py);
        for (key, definition) in self.0.list() {
            flags.set_item(key, Value::from(definition).to_python(py)?)?;
        }
        Ok(flags)
    }

    fn __repr__(&self) -> String {
        format!("FlagSnapshot(version={})", self.version())
    }
}

/// The answer for one flag and one customer.
#[pyclass(module = "dagstack.config", frozen, eq, hash)]
#[derive(PartialEq, Eq, Hash)]
pub struct Evaluation {
    /// The flag's key.
    #[pyo3(get)]
    key: String,
    /// Empty if there was none.
    #[pyo3(get)]
    customer_id: String,
    /// Whether the flag is on.
    #[pyo3(get)]
    value: bool,
    reason: FlagReason,
    /// The version of the configuration that answered.
    #[pyo3(get)]
    version: u64,
}

impl From<dagstack_config::Evaluation<'_>> for Evaluation {
    fn from(evaluation: dagstack_config::Evaluation<'_>) -> Self {
        let dagstack_config::Evaluation { key, customer_id, value, reason, version, .. } = evaluation;
        Self { key: key.into(), customer_id: customer_id.into(), value, reason, version }
    }
}

#[pymethods]
impl Evaluation {
    /// The rule that decided.
    #[getter]
    fn reason(&self, py: Python<'_>) -> PyResult<&'static Py<PyAny>> {
        static MEMBERS: Once<Vec<Py<PyAny>>> = Once::new();
        let members = MEMBERS.get_or_make(py, || {
            let class = py.import("dagstack.config.flags")?.getattr("FlagReason")?;
            FlagReason::ALL
                .iter()
                .map(|reason| class.call1((reason.as_str(),)).map(Bound::unbind))
                .collect::<PyResult<_>>()
        })?;
        Ok(&members[self.reason as usize])
    }

    #[getter(_open_feature_reason)]
    fn open_feature_reason(&self) -> &'static str {
        self.reason.open_feature()
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let (given, Self { reason, version, .. }) = (fields(this, &["key", "customer_id", "value"])?, this.get());
        Ok(format!("Evaluation({given}, reason='{reason}', version={version})"))
    }
}
