//! The core's values as Python objects. Every list and dictionary made here is new.

use std::time::SystemTime;

use dagstack_config::host::{self, Record, Reply, Typed};
use dagstack_config::{Error, List, SignedDuration, Text, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDelta, PyDict, PyInt, PyList, PyTuple};

use crate::arguments::Handle;
use crate::reader::Reader;
use crate::records::Explanation;
use crate::shutdown::ExitGuard;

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

impl ToPython for Reply {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let marks = || py.import("dagstack.config._marks");
        match self {
            Self::Nothing => Ok(py.None().into_bound(py)),
            Self::Value(value) => value.to_python(py),
            Self::Typed(value) => value.to_python(py),
            Self::Time(time) => time.to_python(py),
            Self::List(items) => items.to_python(py),
            Self::Map(entries) => dict(py, entries.iter().map(|(key, item)| (key.as_str(), item))),
            Self::Record(record) => record.to_python(py),
            Self::Literal(text) => marks()?.call_method1("Substituted", (text.as_str(),)),
            Self::Spelt(number, text) => marks()?.call_method1("spelt", (number.to_python(py)?, text.as_str())),
            Self::Handle(host::Handle::Reader(reader)) => Reader::fixed(reader.clone()).into_bound_py_any(py),
            Self::Handle(handle) => Handle(handle.clone()).into_bound_py_any(py),
        }
    }
}

impl ToPython for Record {
    /// An object of the class that users know it by, or else a tuple of its fields.
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let _guard = ExitGuard::new();
        let fields =
            PyTuple::new(py, self.values.iter().map(|field| field.to_python(py)).collect::<PyResult<Vec<_>>>()?)?;
        let (module, maker) = match self.name {
            "ConfigError" => ("dagstack.config.errors", "from_fields"),
            "SecretRef" => ("dagstack.config.secrets", self.name),
            "StoreError" | "FieldError" | "StoreSummary" | "StoreEntry" | "StoreRevision" | "StoreEvent"
            | "StoreInstance" => ("dagstack.config.store", self.name),
            "Rollout" => ("dagstack.config.store", self.name),
            _ => return Ok(fields.into_any()),
        };
        py.import(module)?.call_method1(maker, fields)
    }
}

/// The types that need no more than one expression.
macro_rules! converted_by {
    ($($type:ty => |$value:ident, $py:ident| $convert:expr;)*) => {$(
        impl ToPython for $type {
            #[inline]
            fn to_python<'py>(&self, $py: Python<'py>) -> PyResult<Object<'py>> {
                let $value = self;
                $convert
            }
        }
    )*};
}

converted_by! {
    bool => |flag, py| flag.into_bound_py_any(py);
    i64 => |integer, py| integer.into_bound_py_any(py);
    u32 => |integer, py| integer.into_bound_py_any(py);
    dagstack_config::ByteSize => |size, py| size.0.into_bound_py_any(py);
    f64 => |number, py| number.into_bound_py_any(py);
    String => |text, py| text.into_bound_py_any(py);
    Text => |text, py| text.as_str().into_bound_py_any(py);
    SystemTime => |time, py| time.into_bound_py_any(py);
    List => |items, py| list(py, items.iter());
    Error => |error, py| Reply::from(error).to_python(py);
    dagstack_config::Explanation => |explanation, py| Explanation(explanation.clone()).into_bound_py_any(py);
    Box<dagstack_config::Explanation> => |explanation, py| (**explanation).to_python(py);
}

impl<T: ToPython> ToPython for Option<T> {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.as_ref().map_or_else(|| Ok(py.None().into_bound(py)), |value| value.to_python(py))
    }
}

impl<T: ToPython> ToPython for Vec<T> {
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
