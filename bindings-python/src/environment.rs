//! A Python mapping as the core's environment.

use std::cell::RefCell;
use std::collections::HashMap;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use crate::once::{Once, intern};
use crate::shutdown;

/// Stands for a variable whose look-up raised, so that the core refuses it and takes no default instead.
const NOT_UTF8: [u8; 1] = [0xFF];

/// Serves one call of the core.
pub struct Environment<'a> {
    variables: &'a Py<PyAny>,
    seen: RefCell<HashMap<String, Option<Vec<u8>>>>,
    failure: RefCell<Option<PyErr>>,
}

impl<'a> Environment<'a> {
    pub fn new(variables: &'a Py<PyAny>) -> Self {
        Self { variables, seen: RefCell::default(), failure: RefCell::default() }
    }

    /// The first exception of a look-up.
    pub fn into_failure(self) -> Option<PyErr> {
        self.failure.into_inner()
    }

    fn ask<T>(&self, question: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Option<T> {
        shutdown::attach(|py| {
            let keep = |failure| _ = self.failure.borrow_mut().get_or_insert(failure);
            question(self.variables.bind(py)).map_err(keep).ok()
        })
    }
}

impl dagstack_config::Environment for Environment<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        if let Some(value) = self.seen.borrow().get(name) {
            return value.clone();
        }
        let value = self.ask(|variables| look_up(variables, name)).unwrap_or_else(|| Some(NOT_UTF8.into()));
        self.seen.borrow_mut().insert(name.to_owned(), value.clone());
        value
    }

    fn names(&self) -> Option<Vec<String>> {
        // A name that is not text matches no key.
        self.ask(|variables| {
            if let Some(names) = encoded(variables).and_then(|all| all.iter().map(|(name, _)| ascii(&name)).collect()) {
                return Ok(names);
            }
            variables.try_iter()?.filter_map(|name| name.map(|name| name.extract().ok()).transpose()).collect()
        })
    }

    /// Takes the GIL once for all of them.
    fn get_each(&self, names: &[String]) -> Vec<Option<Vec<u8>>> {
        shutdown::attach(|_| names.iter().map(|name| self.get(name)).collect())
    }
}

/// The dictionary of bytes behind `os.environ` on Unix. Its own methods are Python code, which would take a third of a load.
fn encoded<'py>(variables: &Bound<'py, PyAny>) -> Option<Bound<'py, PyDict>> {
    static ENVIRON: Once<Py<PyAny>> = Once::new();
    let py = variables.py();
    let class = ENVIRON.import(py, "os", "_Environ").ok()?;
    (cfg!(unix) && variables.get_type().is(class))
        .then(|| variables.getattr(intern!(py, "_data")).ok()?.cast_into().ok())?
}

/// Any other bytes mean what the locale says, which `os.environ` knows.
fn ascii(bytes: &Bound<'_, PyAny>) -> Option<String> {
    let bytes = bytes.cast::<PyBytes>().ok()?.as_bytes();
    str::from_utf8(bytes).ok().filter(|text| text.is_ascii()).map(String::from)
}

fn look_up(variables: &Bound<'_, PyAny>, name: &str) -> PyResult<Option<Vec<u8>>> {
    let py = variables.py();
    if let Some(all) = encoded(variables).filter(|_| name.is_ascii()) {
        let Some(value) = all.get_item(PyBytes::new(py, name.as_bytes()))? else { return Ok(None) };
        if let Some(text) = ascii(&value) {
            return Ok(Some(text.into_bytes()));
        }
    }
    let value = variables.call_method1(intern!(py, "get"), (name,))?;
    if value.is_none() {
        return Ok(None);
    }
    if !value.is_instance_of::<PyString>() {
        let found = value.get_type().name()?;
        return Err(PyTypeError::new_err(format!("env['{name}'] must be a str, not {found}")));
    }
    // A lone surrogate becomes invalid UTF-8, which the core reports with the variable's place.
    let bytes = value.call_method1(intern!(py, "encode"), ("utf-8", "surrogatepass"))?;
    bytes.extract().map(Some)
}
