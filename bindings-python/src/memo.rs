//! Sections that the core has already converted, kept so that the next call only copies them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::to_python::Object;

/// The memo starts afresh once it holds this many values.
const VALUES_KEPT: usize = 10_000;

/// Belongs to one immutable view of a configuration, and is dropped with it.
#[derive(Default)]
pub struct SectionMemo(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By path, then by the id of the schema's plan.
    templates: HashMap<Box<str>, Vec<(u64, Arc<Template>)>>,
    values: usize,
}

impl SectionMemo {
    /// A new copy of what was remembered for this path and plan.
    pub fn recall<'py>(&self, py: Python<'py>, path: &str, plan: u64) -> PyResult<Option<Object<'py>>> {
        // The lock is let go before any object is made: a collection may run code that reads a section.
        let template =
            self.entries().templates.get(path).and_then(|templates| {
                templates.iter().find(|(id, _)| *id == plan).map(|(_, template)| template.clone())
            });
        template.map(|template| template.copy(py)).transpose()
    }

    /// Takes `data`, which must be shared with nobody, and returns what the caller may use in its place.
    pub fn remember<'py>(&self, path: &str, plan: u64, data: Object<'py>) -> PyResult<Object<'py>> {
        let mut values = 1;
        let template = Template::new(&data, &mut values)?;
        if values > VALUES_KEPT {
            return Ok(data);
        }
        let copy = template.copy(data.py())?;
        let mut entries = self.entries();
        if entries.values + values > VALUES_KEPT {
            *entries = Entries::default();
        }
        entries.values += values;
        entries.templates.entry(path.into()).or_default().push((plan, Arc::new(template)));
        Ok(copy)
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An object that is never handed out, with the places in it that a shallow copy would still share.
struct Template {
    original: Py<PyAny>,
    nested: Vec<(Py<PyAny>, Template)>,
}

impl Template {
    fn new(object: &Object<'_>, values: &mut usize) -> PyResult<Self> {
        let mut nested = Vec::new();
        let mut visit = |place: Object<'_>, child: Object<'_>| -> PyResult<()> {
            *values += 1;
            if child.is_exact_instance_of::<PyDict>() || child.is_exact_instance_of::<PyList>() {
                nested.push((place.unbind(), Self::new(&child, values)?));
            }
            Ok(())
        };
        if let Ok(dict) = object.cast_exact::<PyDict>() {
            dict.iter().try_for_each(|(key, child)| visit(key, child))?;
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            for (index, child) in list.iter().enumerate() {
                visit(index.into_pyobject(object.py())?.into_any(), child)?;
            }
        }
        Ok(Self { original: object.clone().unbind(), nested })
    }

    fn copy<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let original = self.original.bind(py);
        let copy = if let Ok(dict) = original.cast_exact::<PyDict>() {
            dict.copy()?.into_any()
        } else if let Ok(list) = original.cast_exact::<PyList>() {
            list.get_slice(0, list.len()).into_any()
        } else {
            original.clone()
        };
        for (place, child) in &self.nested {
            copy.set_item(place, child.copy(py)?)?;
        }
        Ok(copy)
    }
}
