//! A Python mapping as the core's environment.

use std::cell::RefCell;
use std::collections::HashMap;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::errors::Result;

/// Runs `work` without the GIL, which is taken back once for each variable that it asks for.
pub fn with_environment<T: Send>(
    mapping: &Bound<'_, PyAny>,
    work: impl Send + FnOnce(&dyn dagstack_config::Environment) -> dagstack_config::Result<T>,
) -> Result<T> {
    let variables = mapping.as_unbound();
    mapping.py().detach(|| {
        let environment = Environment { variables, seen: RefCell::default(), failure: RefCell::default() };
        let outcome = work(&environment);
        match environment.failure.into_inner() {
            Some(failure) => Err(failure.into()),
            None => Ok(outcome?),
        }
    })
}

struct Environment<'a> {
    variables: &'a Py<PyAny>,
    seen: RefCell<HashMap<String, Option<Vec<u8>>>>,
    /// The first exception of a look-up. The core took that variable for unset.
    failure: RefCell<Option<PyErr>>,
}

impl dagstack_config::Environment for Environment<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        if let Some(value) = self.seen.borrow().get(name) {
            return value.clone();
        }
        let value = Python::attach(|py| {
            look_up(self.variables.bind(py), name).unwrap_or_else(|failure| {
                self.failure.borrow_mut().get_or_insert(failure);
                None
            })
        });
        self.seen.borrow_mut().insert(name.to_owned(), value.clone());
        value
    }
}

fn look_up(variables: &Bound<'_, PyAny>, name: &str) -> PyResult<Option<Vec<u8>>> {
    let py = variables.py();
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
