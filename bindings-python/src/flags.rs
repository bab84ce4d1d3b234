//! Feature flags. `enabled` is on the request path: it borrows both strings, and makes no object.

use dagstack_config::host::{ALL_ATTRIBUTES, Flag, Handle};
use dagstack_config::{FlagReader, Map, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyList, PySet, PyString};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use crate::attributes::Attributes;
use crate::errors::Result;
use crate::evaluation::{Evaluation, Question};
use crate::reader::Fallback;
use crate::runner::Runner;
use crate::to_python::{Object, ToPython};

/// The feature flags of one section, as they are at each call. It keeps its configuration open.
#[pyclass(module = "dagstack.config", frozen, weakref)]
pub struct Flags {
    pub core: FlagReader,
    pub host: Py<Runner>,
    pub hooks: Vec<Py<PyAny>>,
}

#[pymethods]
impl Flags {
    /// Return whether the flag is on for this customer. Without `default`, an unknown flag is `missing`.
    #[pyo3(signature = (key, customer_id = None, attributes = None, default = None))]
    fn enabled(
        &self,
        py: Python<'_>,
        key: &str,
        customer_id: Option<&str>,
        attributes: Option<Attributes<'_>>,
        default: Option<bool>,
    ) -> Result<bool> {
        Question { py, hooks: &self.hooks, key, customer_id, attributes }.enabled(&self.core.current.load(), default)
    }

    /// Return the flag's value for this customer. Without `default`, an unknown flag is `missing`.
    #[pyo3(signature = (key, customer_id = None, attributes = None, default = Fallback(None)))]
    fn value<'py>(
        &self,
        py: Python<'py>,
        key: &str,
        customer_id: Option<&str>,
        attributes: Option<Attributes<'py>>,
        default: Fallback<'py>,
    ) -> Result<Object<'py>> {
        Question { py, hooks: &self.hooks, key, customer_id, attributes }.value(&self.core.current.load(), default.0)
    }

    /// Return the flag's value with its variant, the reason, the rule that matched and the version.
    #[pyo3(signature = (key, customer_id = None, attributes = None, default = Fallback(None)))]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        key: &str,
        customer_id: Option<&str>,
        attributes: Option<Attributes<'py>>,
        default: Fallback<'py>,
    ) -> Result<Bound<'py, Evaluation>> {
        Question { py, hooks: &self.hooks, key, customer_id, attributes }.evaluate(&self.core.current.load(), default.0)
    }

    /// Return the flags as they are now, in constant time. Take one for each request.
    fn snapshot(&self, py: Python<'_>) -> FlagSnapshot {
        FlagSnapshot { core: self.core.snapshot(), hooks: self.hooks.iter().map(|hook| hook.clone_ref(py)).collect() }
    }

    /// Return the same flags, with a hook that is given each evaluation through them or their snapshots.
    fn with_hook(&self, hook: Object<'_>) -> PyResult<Flags> {
        let py = hook.py();
        if !hook.is_callable() || py.import("inspect")?.call_method1("iscoroutinefunction", (&hook,))?.is_truthy()? {
            return Err(PyTypeError::new_err("a hook must be a plain function, since nothing awaits it"));
        }
        let hooks = self.snapshot(py).hooks.into_iter().chain([hook.unbind()]).collect();
        Ok(Flags { core: self.core.clone(), host: self.host.clone_ref(py), hooks })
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
        self.snapshot(py).list(py)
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
        self.hooks.iter().try_for_each(|hook| visit.call(hook))?;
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
pub struct FlagSnapshot {
    pub core: dagstack_config::FlagSnapshot,
    hooks: Vec<Py<PyAny>>,
}

#[pymethods]
impl FlagSnapshot {
    /// Return whether the flag is on for this customer. Without `default`, an unknown flag is `missing`.
    #[pyo3(signature = (key, customer_id = None, attributes = None, default = None))]
    fn enabled(
        &self,
        py: Python<'_>,
        key: &str,
        customer_id: Option<&str>,
        attributes: Option<Attributes<'_>>,
        default: Option<bool>,
    ) -> Result<bool> {
        Question { py, hooks: &self.hooks, key, customer_id, attributes }.enabled(self.core.compiled(), default)
    }

    /// Return the flag's value for this customer. Without `default`, an unknown flag is `missing`.
    #[pyo3(signature = (key, customer_id = None, attributes = None, default = Fallback(None)))]
    fn value<'py>(
        &self,
        py: Python<'py>,
        key: &str,
        customer_id: Option<&str>,
        attributes: Option<Attributes<'py>>,
        default: Fallback<'py>,
    ) -> Result<Object<'py>> {
        Question { py, hooks: &self.hooks, key, customer_id, attributes }.value(self.core.compiled(), default.0)
    }

    /// Return the flag's value with its variant, the reason, the rule that matched and the version.
    #[pyo3(signature = (key, customer_id = None, attributes = None, default = Fallback(None)))]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        key: &str,
        customer_id: Option<&str>,
        attributes: Option<Attributes<'py>>,
        default: Fallback<'py>,
    ) -> Result<Bound<'py, Evaluation>> {
        Question { py, hooks: &self.hooks, key, customer_id, attributes }.evaluate(self.core.compiled(), default.0)
    }

    /// The configuration's version.
    #[getter]
    fn version(&self) -> u64 {
        self.core.version()
    }

    /// Return each flag's definition, by key.
    fn list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let flags = PyDict::new(py);
        for (key, definition) in self.core.list() {
            flags.set_item(key, Value::from(definition).to_python(py)?)?;
        }
        Ok(flags)
    }

    /// Return the attributes that the flag reads, as plain data.
    fn _attributes_of<'py>(&self, py: Python<'py>, key: &str, attributes: Attributes<'py>) -> PyResult<Object<'py>> {
        let names = self.core.compiled().set.find(key).map_or(&[][..], Flag::attributes);
        let read = names.iter().map(|name| Ok((name.clone(), attributes.read(name)?))).collect::<PyResult<Map>>()?;
        read.get(ALL_ATTRIBUTES).cloned().unwrap_or(Value::Map(read)).to_python(py)
    }

    fn __repr__(&self) -> String {
        format!("FlagSnapshot(version={})", self.version())
    }
}
