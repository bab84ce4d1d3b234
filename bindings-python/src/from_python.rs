//! Python objects as the core's values. The builder enforces the limits, which also stop cycles.

use dagstack_config::Value;
use dagstack_config::host::TreeBuilder;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDate, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTime, PyTuple};

use crate::errors::{NativeError, Result};
use crate::once::Once;
use crate::shutdown::ExitGuard;

/// What the tree is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Configuration values. What YAML and TOML libraries make of plain text (dates, keys such as
    /// `404`) is turned back into text, and so are paths. Among them may be `SecretRef`s, and strings that
    /// have been substituted already.
    Values,
    /// Nothing but JSON's own types.
    Json,
}

pub fn build(object: &Bound<'_, PyAny>, purpose: Purpose) -> Result<TreeBuilder> {
    let _guard = ExitGuard::new();
    let mut converter = Converter { builder: TreeBuilder::new(), purpose, takes_field_types: false };
    converter.add(object)?;
    Ok(converter.builder)
}

/// Whether `object` becomes a list or a map.
pub fn is_container(object: &Bound<'_, PyAny>) -> bool {
    is_sequence(object) || object.cast::<PyMapping>().is_ok()
}

fn is_sequence(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>()
}

struct Converter {
    builder: TreeBuilder,
    purpose: Purpose,
    /// Set inside a `Typed`.
    takes_field_types: bool,
}

impl Converter {
    fn add(&mut self, object: &Bound<'_, PyAny>) -> Result<()> {
        if let Ok(text) = object.cast::<PyString>() {
            self.add_text(text)
        } else if object.is_none() {
            Ok(self.builder.scalar(Value::Null)?)
        } else if let Ok(flag) = object.cast::<PyBool>() {
            Ok(self.builder.scalar(Value::Bool(flag.is_true()))?)
        } else if let Ok(integer) = object.cast::<PyInt>() {
            match integer.extract() {
                Ok(integer) => self.add_number(Value::Int(integer), object),
                Err(_) => Ok(self.builder.big_integer(&digits(integer)?)?),
            }
        } else if let Ok(number) = object.cast::<PyFloat>() {
            self.add_number(Value::number(number.value()), object)
        } else if is_sequence(object) {
            self.builder.open_list()?;
            for item in object.try_iter()? {
                self.add(&item?)?;
            }
            Ok(self.builder.close()?)
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            // A copy, as converting an entry can run Python code that changes the original.
            self.add_map(dict.copy()?.iter().map(Ok))
        } else if let Ok(mapping) = object.cast::<PyMapping>() {
            self.add_map(mapping.items()?.iter().map(|entry| entry.extract()))
        } else if let Some(text) = self.written_form(object)? {
            self.add_text(&text)
        } else if self.purpose == Purpose::Values && is_reference(object)? {
            self.add_reference(object)
        } else if self.purpose == Purpose::Values && is_typed(object)? {
            self.takes_field_types = true;
            self.add(&object.getattr("value")?)
        } else if let Some((simple, is_secret)) = self.simplified(object)? {
            let was_hiding = self.builder.is_hiding;
            self.builder.is_hiding |= is_secret;
            self.add(&simple)?;
            self.builder.is_hiding = was_hiding;
            Ok(())
        } else {
            Err(self.refuse(&format!("a value of type {}", object.get_type().name()?)))
        }
    }

    /// What stands for a `timedelta`, a model or the like, and whether that is secret.
    fn simplified<'py>(&self, object: &Bound<'py, PyAny>) -> PyResult<Option<(Bound<'py, PyAny>, bool)>> {
        static FUNCTION: Once<Py<PyAny>> = Once::new();
        if !self.takes_field_types {
            return Ok(None);
        }
        FUNCTION.import(object.py(), "dagstack.config._typed", "simplified")?.call1((object,))?.extract()
    }

    fn add_map<'py>(
        &mut self,
        entries: impl Iterator<Item = PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)>>,
    ) -> Result<()> {
        self.builder.open_map()?;
        for entry in entries {
            let (key, item) = entry?;
            let key = self.key_text(&key)?;
            self.builder.key(self.utf8(&key)?)?;
            self.add(&item)?;
        }
        Ok(self.builder.close()?)
    }

    fn add_number(&mut self, number: Value, object: &Bound<'_, PyAny>) -> Result<()> {
        match spelling(object)? {
            Some(text) => Ok(self.builder.spelt_number(number, &text)?),
            None => Ok(self.builder.scalar(number)?),
        }
    }

    fn add_text(&mut self, text: &Bound<'_, PyString>) -> Result<()> {
        let content = self.utf8(text)?;
        if self.purpose == Purpose::Values && is_substituted(text)? {
            return Ok(self.builder.literal(content)?);
        }
        Ok(self.builder.scalar(content.into())?)
    }

    fn add_reference(&mut self, reference: &Bound<'_, PyAny>) -> Result<()> {
        let [scheme, path, default] = ["scheme", "path", "default"].map(|name| reference.getattr(name));
        let fields = (scheme?.extract::<String>(), path?.extract::<String>(), default?.extract::<Option<String>>());
        let (Ok(scheme), Ok(path), Ok(default)) = fields else {
            return Err(self.refuse("a SecretRef whose fields are not text"));
        };
        Ok(self.builder.secret_reference(&scheme, &path, default.as_deref())?)
    }

    fn key_text<'py>(&self, key: &Bound<'py, PyAny>) -> Result<Bound<'py, PyString>> {
        if let Ok(text) = key.cast::<PyString>() {
            return Ok(text.clone());
        }
        if self.purpose != Purpose::Json {
            if let Ok(flag) = key.cast::<PyBool>() {
                return Ok(PyString::new(key.py(), &flag.is_true().to_string()));
            } else if let Ok(integer) = key.cast::<PyInt>() {
                return Ok(PyString::new(key.py(), &digits(integer)?));
            }
        }
        // A key is never masked, so a secret cannot be one.
        if let Some((simple, false)) = self.simplified(key)? {
            return self.key_text(&simple);
        }
        match self.written_form(key)? {
            Some(text) => Ok(text),
            None => Err(self.refuse(&format!("a key of type {}", key.get_type().name()?))),
        }
    }

    /// The text of a date, a time or a path.
    fn written_form<'py>(&self, object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyString>>> {
        let method = if self.purpose == Purpose::Json {
            return Ok(None);
        } else if object.is_instance_of::<PyDate>() || object.is_instance_of::<PyTime>() {
            "isoformat"
        } else if object.get_type().hasattr("__fspath__")? {
            "__fspath__"
        } else {
            return Ok(None);
        };
        Ok(object.call_method0(method)?.cast_into().ok())
    }

    /// Python's own error for a lone surrogate would hold the whole string, which may be a secret.
    fn utf8<'a>(&self, text: &'a Bound<'_, PyString>) -> Result<&'a str> {
        text.to_str().map_err(|_| self.refuse("a string with a lone surrogate"))
    }

    fn refuse(&self, what: &str) -> NativeError {
        self.builder.refuse(what).into()
    }
}

/// By `int`'s own method, as a subclass such as an enum prints something else.
fn digits(integer: &Bound<'_, PyInt>) -> PyResult<String> {
    integer.py().get_type::<PyInt>().call_method1("__repr__", (integer,))?.extract()
}

fn is_reference(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    static CLASS: Once<Py<PyAny>> = Once::new();
    object.is_instance(CLASS.import(object.py(), "dagstack.config.secrets", "SecretRef")?)
}

fn is_typed(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    static CLASS: Once<Py<PyAny>> = Once::new();
    object.is_instance(CLASS.import(object.py(), "dagstack.config._marks", "Typed")?)
}

fn is_substituted(text: &Bound<'_, PyString>) -> PyResult<bool> {
    static CLASS: Once<Py<PyAny>> = Once::new();
    if text.is_exact_instance_of::<PyString>() {
        return Ok(false);
    }
    text.is_instance(CLASS.import(text.py(), "dagstack.config._marks", "Substituted")?)
}

fn spelling(number: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
    static CLASS: Once<Py<PyAny>> = Once::new();
    let is_plain = number.is_exact_instance_of::<PyInt>() || number.is_exact_instance_of::<PyFloat>();
    if is_plain || !number.is_instance(CLASS.import(number.py(), "dagstack.config._marks", "Spelt")?)? {
        return Ok(None);
    }
    number.getattr("spelling")?.extract()
}
