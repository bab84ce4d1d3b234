//! Feature flags. `enabled` is on the request path: it borrows both strings, and makes no object.

use dagstack_config::host::Handle;
use dagstack_config::{FlagReader, FlagReason, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyList, PySet, PyString};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use crate::errors::Result;
use crate::once::Once;
use crate::records::printed;
use crate::runner::Runner;
use crate::to_python::{Object, ToPython};

/// The feature flags of one section, as they are at each call. It keeps its configuration open.
#[pyclass(module = "dagstack.config", frozen, weakref)]
pub struct Flags {
    pub core: FlagReader,
    pub host: Py<Runner>,
}

#[pymethods]
impl Flags {
    /// Return whether the flag is on for this customer. An unknown flag is a `ConfigError`, `missing`.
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
        self.edit("set_flag", key, fields.into_any())
    }

    /// Kill a flag in this process, or withdraw that kill. That is `reload_rejected` while a source kills it.
    #[pyo3(signature = (key, killed = true))]
    fn kill(&self, py: Python<'_>, key: &str, killed: bool) -> Result<()> {
        self.edit("kill_flag", key, killed.into_bound_py_any(py)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Flags(path={}, version={})", PyString::new(py, self.core.path()).repr()?, self.version()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.host)
    }
}

impl Flags {
    fn edit(&self, command: &str, key: &str, change: Object<'_>) -> Result<()> {
        let (config, flags) = (Handle::Hosted(self.host.get().config()?), Handle::Flags(self.core.clone()));
        let first = vec![config.into(), flags.into(), Value::from(key).into()];
        Runner::send(self.host.bind(change.py()), command, first, [change]).map(drop)
    }
}

/// The flags at one version of the configuration.
#[pyclass(module = "dagstack.config", frozen)]
pub struct FlagSnapshot(dagstack_config::FlagSnapshot);

#[pymethods]
impl FlagSnapshot {
    /// Return whether the flag is on for this customer. An unknown flag is a `ConfigError`, `missing`.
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
            let class = py.import("dagstack.config._reasons")?.getattr("FlagReason")?;
            FlagReason::ALL
                .iter()
                .map(|reason| class.call1((reason.as_str(),)).map(Bound::unbind))
                .collect::<PyResult<_>>()
        })?;
        Ok(&members[self.reason as usize])
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let (given, Self { reason, version, .. }) = (printed(this, &["key", "customer_id", "value"])?, this.get());
        Ok(format!("Evaluation({given}, reason='{reason}', version={version})"))
    }
}
