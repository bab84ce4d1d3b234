//! A flag's attributes. An object that no rule could test counts as missing, and never raises.

use dagstack_config::Value;
use dagstack_config::host::{ALL_ATTRIBUTES, ATTRIBUTE_DEPTH, ATTRIBUTE_NODES};
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDate, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PyMapping, PySet, PyString, PyTuple};

use crate::once::Once;
use crate::shutdown::ExitGuard;
use crate::to_python::Object;

/// A mapping from names to values.
pub struct Attributes<'py>(Object<'py>);

impl<'py> FromPyObject<'_, 'py> for Attributes<'py> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_exact_instance_of::<PyDict>() || object.cast::<PyMapping>().is_ok() {
            return Ok(Self(object.to_owned()));
        }
        Err(PyTypeError::new_err(format!("expected a mapping, not {}", object.get_type().name()?)))
    }
}

impl Attributes<'_> {
    #[inline]
    pub fn read(&self, name: &str) -> PyResult<Value> {
        let found = match self.0.cast_exact::<PyDict>() {
            _ if name == ALL_ATTRIBUTES => Some(self.0.clone()),
            Ok(dict) => dict.get_item(name)?,
            Err(_) => {
                let _guard = ExitGuard::new();
                match self.0.get_item(name) {
                    Err(error) if error.is_instance_of::<PyKeyError>(self.0.py()) => None,
                    other => Some(other?),
                }
            }
        };
        found.map_or(Ok(Value::Null), |object| convert(&object, 0, &mut { ATTRIBUTE_NODES }))
    }
}

fn convert(object: &Object<'_>, depth: usize, nodes_left: &mut usize) -> PyResult<Value> {
    static UUID: Once<Py<PyAny>> = Once::new();
    *nodes_left = nodes_left.saturating_sub(1);
    if let Ok(text) = object.cast::<PyString>() {
        return Ok(text.to_string_lossy().as_ref().into());
    } else if let Ok(flag) = object.cast::<PyBool>() {
        return Ok(flag.is_true().into());
    } else if object.is_instance_of::<PyInt>() || object.is_instance_of::<PyFloat>() {
        let integer = object.cast::<PyInt>().ok().and_then(|integer| integer.extract().ok()).map(Value::Int);
        return Ok(integer.or_else(|| object.extract().ok().map(Value::number)).unwrap_or_default());
    } else if object.is_none() || depth == ATTRIBUTE_DEPTH {
        return Ok(Value::Null);
    }
    let _guard = ExitGuard::new();
    let mut inner = |item: &Object<'_>| (*nodes_left > 0).then(|| convert(item, depth + 1, nodes_left));
    let is_set = object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>();
    if is_set || object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        let items =
            object.try_iter()?.map_while(|item| item.map_or_else(|error| Some(Err(error)), |item| inner(&item)));
        items.collect::<PyResult<_>>().map(Value::List)
    } else if let Ok(mapping) = object.cast::<PyMapping>() {
        let entries = mapping.items()?.into_iter().filter_map(|entry| entry.extract::<(String, Object<'_>)>().ok());
        let entries = entries.map_while(|(key, item)| Some(inner(&item)?.map(|value| (key, value))));
        entries.collect::<PyResult<_>>().map(Value::Map)
    } else if object.is_instance_of::<PyDate>() {
        Ok(object.call_method0("isoformat")?.extract::<String>()?.into())
    } else if object.is_instance(UUID.import(object.py(), "uuid", "UUID")?)? {
        Ok(object.str()?.to_str()?.into())
    } else {
        Ok(Value::Null)
    }
}
