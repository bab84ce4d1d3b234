//! The core's values as Python objects. Every list and dictionary made here is new.

use dagstack_config::host::{Typed, with_ids_as_text};
use dagstack_config::{List, SignedDuration, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyDict, PyFloat, PyInt, PyList, PyString};

pub type Object<'py> = Bound<'py, PyAny>;

pub trait ToPython {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
}

impl ToPython for Value {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Self::Null => Ok(py.None().into_bound(py)),
            Self::Bool(flag) => flag.to_python(py),
            Self::Int(integer) => integer.to_python(py),
            Self::Float(number) => number.to_python(py),
            Self::String(text) => text.to_python(py),
            Self::List(items) => items.to_python(py),
            Self::Map(entries) => dict(py, entries.iter()),
        }
    }
}

impl ToPython for Typed {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Self::Value(value) => value.to_python(py),
            Self::Number(number) => number.to_python(py),
            Self::BigInt(digits) => py.get_type::<PyInt>().call1((digits.as_str(),)),
            Self::Decimal(text) => py.import("decimal")?.call_method1("Decimal", (text.as_str(),)),
            Self::Duration(duration) => duration.to_python(py),
            Self::List(items) => list(py, items.iter()),
            Self::Map(entries) => dict(py, entries.iter().map(|(key, item)| (key.as_str(), item))),
        }
    }
}

impl<T: ToPython> ToPython for Option<&T> {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.map_or_else(|| Ok(py.None().into_bound(py)), |value| value.to_python(py))
    }
}

impl ToPython for bool {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(PyBool::new(py, *self).to_owned().into_any())
    }
}

impl ToPython for i64 {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(PyInt::new(py, *self).into_any())
    }
}

impl ToPython for f64 {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(PyFloat::new(py, *self).into_any())
    }
}

impl ToPython for dagstack_config::Text {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(PyString::new(py, self).into_any())
    }
}

impl ToPython for List {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        list(py, self.iter())
    }
}

impl ToPython for SignedDuration {
    /// A `timedelta` counts microseconds, so finer digits are dropped.
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        const MICROS_IN_SECOND: i64 = 1_000_000;
        const SECONDS_IN_DAY: i64 = 86_400;
        let micros = self.nanos() / 1_000;
        let seconds = micros / MICROS_IN_SECOND;
        // 64 bits of nanoseconds are 106,751 days, so each part fits.
        let parts = [seconds / SECONDS_IN_DAY, seconds % SECONDS_IN_DAY, micros % MICROS_IN_SECOND];
        let [days, seconds, micros] = parts.map(|part| part as i32);
        Ok(PyDelta::new(py, days, seconds, micros, true)?.into_any())
    }
}

/// A tree that may come back as a source's. A customer id such as `007` is a number that keeps its spelling.
pub fn layer<'py>(py: Python<'py>, tree: &Value) -> PyResult<Object<'py>> {
    with_ids_as_text(tree).map_or_else(|| tree.to_python(py), |as_text| Spelt(tree, &as_text).to_python(py))
}

/// A value, and the same with its ids as text.
struct Spelt<'a>(&'a Value, &'a Value);

impl ToPython for Spelt<'_> {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match *self {
            Spelt(Value::Map(map), Value::Map(texts)) => {
                let entries = map.iter().zip(texts.iter()).map(|((key, item), (_, text))| (key, Spelt(item, text)));
                dict(py, entries.collect::<Vec<_>>().iter().map(|(key, item)| (*key, item)))
            }
            Spelt(Value::List(items), Value::List(texts)) => {
                let items = items.iter().zip(texts.iter()).map(|(item, text)| Spelt(item, text));
                list(py, items.collect::<Vec<_>>().iter())
            }
            Spelt(number @ (Value::Int(_) | Value::Float(_)), Value::String(text)) => {
                py.import("dagstack.config._spelt")?.call_method1("spelt", (number.to_python(py)?, text.as_str()))
            }
            Spelt(value, _) => value.to_python(py),
        }
    }
}

fn list<'a, 'py, T: ToPython + 'a>(py: Python<'py>, items: impl Iterator<Item = &'a T>) -> PyResult<Object<'py>> {
    let list = PyList::empty(py);
    for item in items {
        list.append(item.to_python(py)?)?;
    }
    Ok(list.into_any())
}

fn dict<'a, 'py, T: ToPython + 'a>(
    py: Python<'py>,
    entries: impl Iterator<Item = (&'a str, &'a T)>,
) -> PyResult<Object<'py>> {
    let dict = PyDict::new(py);
    for (key, item) in entries {
        dict.set_item(key, item.to_python(py)?)?;
    }
    Ok(dict.into_any())
}
