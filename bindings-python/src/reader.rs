//! The getters. `Config` inherits them, so that a read runs no Python code.

use std::convert::Infallible;
use std::sync::OnceLock;

use dagstack_config::{FromValue, List, SignedDuration, Text, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::errors::Result;
use crate::explanation::Explanation;
use crate::memo::SectionMemo;
use crate::section::SectionPlan;
use crate::to_python::{Object, ToPython};

/// Reads a configuration, or the section of one that `scope` gave.
#[pyclass(module = "dagstack.config", frozen, subclass, weakref)]
pub struct Reader {
    /// Set by `Config.__init__` rather than `__new__`, so that a subclass can choose its own tree.
    view: OnceLock<View>,
}

/// One immutable state of a configuration, with what has been worked out from it.
pub struct View {
    pub core: dagstack_config::Reader,
    pub sections: SectionMemo,
}

impl From<dagstack_config::Reader> for View {
    fn from(core: dagstack_config::Reader) -> Self {
        Self { core, sections: SectionMemo::default() }
    }
}

/// A getter's `default`, for which `None` is a value like any other.
struct Fallback<'py>(Option<Object<'py>>);

impl<'py> FromPyObject<'_, 'py> for Fallback<'py> {
    type Error = Infallible;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> std::result::Result<Self, Infallible> {
        Ok(Self(Some(object.to_owned())))
    }
}

impl From<dagstack_config::Reader> for Reader {
    fn from(core: dagstack_config::Reader) -> Self {
        Self { view: View::from(core).into() }
    }
}

impl Reader {
    fn core(&self) -> PyResult<&dagstack_config::Reader> {
        Ok(&self.view()?.core)
    }

    fn view(&self) -> PyResult<&View> {
        self.view.get().ok_or_else(|| PyTypeError::new_err("this reader has no values: use Config.load() or scope()"))
    }

    #[inline]
    fn read<'py, T: FromValue + ToPython>(
        &self,
        py: Python<'py>,
        path: &str,
        default: Fallback<'py>,
    ) -> Result<Object<'py>> {
        let core = self.core()?;
        let value = match default.0 {
            None => core.get_as::<T>(path)?,
            Some(default) => match core.get_optional::<T>(path)? {
                Some(value) => value,
                None => return Ok(default),
            },
        };
        Ok(value.to_python(py)?)
    }
}

#[pymethods]
impl Reader {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self { view: OnceLock::new() }
    }

    #[pyo3(name = "_bind")]
    fn bind(&self, reader: &Self) -> PyResult<()> {
        let bound = self.view.set(reader.core()?.clone().into());
        bound.map_err(|_| PyTypeError::new_err("this reader already has its values"))
    }

    /// Return whether anything, null included, is at `path`.
    fn has(&self, path: &Bound<'_, PyString>) -> PyResult<bool> {
        let core = self.core()?;
        Ok(path.to_str().is_ok_and(|path| core.has(path)))
    }

    /// Return the value at `path`, unconverted. A list or a map is a new copy.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<Value>(py, path, default)
    }

    /// Return the string at `path`. A number or a boolean is refused.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_string<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<Text>(py, path, default)
    }

    /// Return the integer at `path`, converting a string of digits.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_int<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<i64>(py, path, default)
    }

    /// Return the number at `path` as a float, converting a numeric string.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_number<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<f64>(py, path, default)
    }

    /// Return the boolean at `path`, converting true, false, yes, no, 1 and 0 in any case.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_bool<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<bool>(py, path, default)
    }

    /// Return the duration at `path`, written with units: `250ms`, `1h30m`.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_duration<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<SignedDuration>(py, path, default)
    }

    /// Return a copy of the list at `path`. A string is never split.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_list<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<List>(py, path, default)
    }

    /// Return the value at `path` as a new, validated instance of `schema`.
    fn get_section<'py>(&self, path: &str, schema: &Object<'py>) -> Result<Object<'py>> {
        SectionPlan::of(schema)?.get().read(schema.py(), self.view()?, path)
    }

    /// Return a reader that sees only the section at `path`. Its errors keep the full path.
    fn scope(&self, path: &str) -> Result<Self> {
        Ok(self.core()?.scope(path)?.into())
    }

    /// Return where the value at `path` came from, and what it overrode.
    fn explain(&self, path: &str) -> Result<Explanation> {
        Ok(Explanation(self.core()?.explain(path)?))
    }

    /// Return a copy of the values with secrets masked, for logs and diagnostics.
    #[pyo3(signature = (*, include_secrets = false))]
    fn snapshot<'py>(&self, py: Python<'py>, include_secrets: bool) -> Result<Object<'py>> {
        // It concerns secret references, which no loaded tree holds; masking by key stays.
        let _ = include_secrets;
        Ok(self.core()?.snapshot()?.to_python(py)?)
    }

    /// Return the ids of the sources that were loaded, lowest priority first.
    fn source_ids(&self) -> PyResult<Vec<String>> {
        Ok(self.core()?.source_ids())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Reader(path={})", PyString::new(py, self.core()?.path()).repr()?))
    }

    // A reader has nothing that could be changed, so it is its own copy.
    fn __copy__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(this: Py<Self>, _memo: &Object<'_>) -> Py<Self> {
        this
    }
}
