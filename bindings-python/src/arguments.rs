//! Python objects as the arguments of commands and the outcomes of tasks.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use dagstack_config::host::{self, Argument};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;

use crate::errors::{self, NativeError};
use crate::flags::{FlagSnapshot, Flags};
use crate::from_python::{Purpose, build};
use crate::reader::Reader;
use crate::to_python::Object;

/// An object of the core's, which Python only holds and passes back.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct Handle(pub host::Handle);

#[pymethods]
impl Handle {
    /// Hold a copy of some variables, which the core can read on its own threads.
    #[staticmethod]
    fn of_variables(variables: HashMap<OsString, OsString>) -> Self {
        Self(host::Handle::Variables(Arc::new(Variables(variables))))
    }

    /// Block until this idle job has something to do.
    fn wait(&self, py: Python<'_>) {
        if let host::Handle::Job(job) = &self.0 {
            py.detach(|| job.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(host::Job::wait));
        }
    }
}

struct Variables(HashMap<OsString, OsString>);

impl dagstack_config::Environment for Variables {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.0.get(OsStr::new(name)).map(|value| value.as_encoded_bytes().into())
    }
}

/// A file's name as an argument. It need not be UTF-8.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct FileName(PathBuf);

#[pymethods]
impl FileName {
    #[new]
    fn new(path: PathBuf) -> Self {
        Self(path)
    }
}

pub fn to_argument(object: &Object<'_>) -> PyResult<Argument> {
    if let Ok(handle) = object.cast_exact::<Handle>() {
        Ok(handle.get().0.clone().into())
    } else if let Ok(name) = object.cast_exact::<FileName>() {
        Ok(Argument::Path(name.get().0.clone()))
    } else if let Ok(flags) = object.cast_exact::<Flags>() {
        Ok(host::Handle::Flags(flags.get().core.clone()).into())
    } else if let Ok(snapshot) = object.cast_exact::<FlagSnapshot>() {
        Ok(host::Handle::FlagSnapshot(snapshot.get().core.clone()).into())
    } else if let Ok(reader) = object.cast::<Reader>() {
        Ok(host::Handle::Reader(reader.get().core()?.clone()).into())
    } else {
        match build(object, Purpose::Values) {
            Ok(tree) => Ok(Argument::built(Ok(tree))),
            Err(NativeError::Core(error)) => Ok(Argument::Error(error)),
            Err(NativeError::Python(raised)) => Err(raised),
        }
    }
}

/// A task returns the exception with which a user's code failed.
pub fn to_outcome(object: &Object<'_>) -> PyResult<Argument> {
    object.cast::<PyBaseException>().map_or_else(|_| to_argument(object), errors::to_outcome)
}
