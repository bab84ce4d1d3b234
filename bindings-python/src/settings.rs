//! `settings()`: the object for each version of a configuration that was loaded with a schema.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use dagstack_config::Reader;
use dagstack_config::host::{self, Issue};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::Handle;
use crate::errors::{NativeError, Result};
use crate::section::SectionPlan;
use crate::to_python::Object;

/// A change may try several versions before it accepts one.
const OBJECTS_KEPT: usize = 4;

/// Stands for one version. The core keeps this and not the object, which the collector must be able to see.
struct Version;

/// Makes a version's object once: the one that passed validation is the one that the program gets.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct SettingsMaker {
    plan: Py<SectionPlan>,
    /// What the load was given, for a copy of the configuration.
    pub schema: Py<PyAny>,
    recent: Mutex<VecDeque<(Arc<Version>, Py<PyAny>)>>,
}

#[pymethods]
impl SettingsMaker {
    #[new]
    fn new(plan: Py<SectionPlan>, schema: Py<PyAny>) -> Self {
        Self { plan, schema, recent: Mutex::default() }
    }

    /// The schema, as an item of a load.
    #[getter]
    fn shape(&self) -> Handle {
        Handle(host::Handle::Shape(self.plan.get().shape.clone()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.plan)?;
        visit.call(&self.schema)?;
        self.recent.try_lock().iter().flat_map(|recent| recent.iter()).try_for_each(|(_, made)| visit.call(made))
    }
}

impl SettingsMaker {
    pub fn object_for<'py>(&self, py: Python<'py>, view: &Reader) -> Result<Object<'py>> {
        // Making or dropping an object may run code that reads, so neither happens under the lock.
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let version = view.kept_for_version(|_| Ok(Version))?;
        if let Some((_, made)) = recent().iter().find(|(known, _)| Arc::ptr_eq(known, &version)) {
            return Ok(made.bind(py).clone());
        }
        let made = self.plan.get().build(py, &view.settings_section()?)?;
        let stale = {
            let mut recent = recent();
            recent.push_front((version, made.clone().unbind()));
            (recent.len() > OBJECTS_KEPT).then(|| recent.pop_back())
        };
        drop(stale);
        Ok(made)
    }

    /// Judges a version that is not in force yet. A validator that crashes on it has refused it.
    pub fn check(&self, py: Python<'_>, candidate: &Reader) -> Result<()> {
        match self.object_for(py, candidate) {
            Err(NativeError::Python(raised)) if raised.is_instance_of::<PyException>(py) => {
                let issue = Issue { path: Vec::new(), message: format!("a validator raised {raised}") };
                Err(candidate.settings_section()?.error(vec![issue]).into())
            }
            outcome => outcome.map(drop),
        }
    }
}
