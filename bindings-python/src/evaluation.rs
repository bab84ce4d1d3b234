//! One evaluation of a flag. It makes an `Evaluation` only for `evaluate` or for a hook.

use std::hash::{Hash, Hasher};

use dagstack_config::host::{Decision, Flag, Versioned};
use dagstack_config::{FlagReason, Text, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::attributes::Attributes;
use crate::errors::Result;
use crate::once::Once;
use crate::records::printed;
use crate::shutdown::ExitGuard;
use crate::to_python::{Object, ToPython};

pub struct Question<'a, 'py> {
    pub py: Python<'py>,
    pub hooks: &'a [Py<PyAny>],
    pub key: &'a str,
    pub customer_id: Option<&'a str>,
    pub attributes: Option<Attributes<'py>>,
}

impl<'py> Question<'_, 'py> {
    #[inline]
    pub fn enabled(&self, flags: &Versioned, default: Option<bool>) -> Result<bool> {
        match flags.set.find(self.key) {
            Some(flag) if flag.is_plain() && self.hooks.is_empty() => {
                return Ok(flag.decide_plain(self.customer_id.unwrap_or_default()).0);
            }
            None if default.is_some() => {}
            _ => _ = flags.set.get_boolean(self.key)?,
        }
        Ok(self.value(flags, Some(default.unwrap_or(false).into_bound_py_any(self.py)?))?.is_truthy()?)
    }

    pub fn value(&self, flags: &Versioned, default: Option<Object<'py>>) -> Result<Object<'py>> {
        if let Some(flag) = flags.set.find(self.key).filter(|_| self.hooks.is_empty()) {
            return Ok(match self.decide(flag)?.variant {
                Some(at) => flag.variants()[at].value.to_python(self.py)?,
                None => default.unwrap_or_else(|| self.py.None().into_bound(self.py)),
            });
        }
        Ok(self.evaluate(flags, default)?.get().value(self.py)?)
    }

    pub fn evaluate(&self, flags: &Versioned, default: Option<Object<'py>>) -> Result<Bound<'py, Evaluation>> {
        let (key, customer_id, version) = (self.key, self.customer_id.unwrap_or_default(), flags.version);
        let (value, variant, reason, rule) = if default.is_some() && flags.set.find(key).is_none() {
            (None, None, FlagReason::UnknownFlag, None)
        } else {
            let flag = flags.set.get(key)?;
            let answer = flag.answer(key, customer_id, self.decide(flag)?, version);
            (answer.value, answer.variant, answer.reason, answer.rule)
        };
        let default = default.filter(|_| value.is_none()).map(Bound::unbind);
        let (key, customer_id) = (key.into(), customer_id.into());
        let evaluation =
            Bound::new(self.py, Evaluation { key, customer_id, value, default, variant, reason, rule, version })?;
        for hook in self.hooks {
            let _guard = ExitGuard::new();
            hook.call1(self.py, (&evaluation,))?;
        }
        Ok(evaluation)
    }

    #[inline]
    fn decide(&self, flag: &Flag) -> PyResult<Decision> {
        let customer_id = self.customer_id.unwrap_or_default();
        match &self.attributes {
            Some(attributes) => flag.decide_reading(customer_id, |name| attributes.read(name)),
            None => Ok(flag.decide(customer_id, &[])),
        }
    }
}

/// The answer for one flag and one customer.
#[pyclass(module = "dagstack.config", frozen, eq, hash)]
pub struct Evaluation {
    /// The flag's key.
    #[pyo3(get)]
    key: String,
    /// Empty if there was none.
    #[pyo3(get)]
    customer_id: String,
    value: Option<Value>,
    /// The caller's, where there is no value.
    default: Option<Py<PyAny>>,
    variant: Option<Text>,
    reason: FlagReason,
    /// The place in `rules` of the rule that matched, from 0.
    #[pyo3(get)]
    rule: Option<usize>,
    /// The version of the configuration that answered.
    #[pyo3(get)]
    version: u64,
}

impl Evaluation {
    fn identity(&self) -> impl Hash + PartialEq {
        (&self.key, &self.customer_id, &self.variant, self.reason, self.rule, self.version)
    }
}

impl PartialEq for Evaluation {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity() && self.value == other.value
    }
}

impl Hash for Evaluation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

#[pymethods]
impl Evaluation {
    /// The variant's value, or else the caller's default.
    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.default.as_ref().map_or_else(|| self.value.to_python(py), |default| Ok(default.bind(py).clone()))
    }

    /// The name of the variant. A flag that declares none has `on` and `off`.
    #[getter]
    fn variant(&self) -> Option<&str> {
        self.variant.as_deref()
    }

    /// What decided.
    #[getter]
    fn reason(&self, py: Python<'_>) -> PyResult<&'static Py<PyAny>> {
        static MEMBERS: Once<Vec<Py<PyAny>>> = Once::new();
        let members = MEMBERS.get_or_make(py, || {
            let class = py.import("dagstack.config._reasons")?.getattr("FlagReason")?;
            FlagReason::ALL
                .iter()
                .map(|reason| class.call1((reason.as_str(),)).map(Bound::unbind))
                .collect::<PyResult<_>>()
        })?;
        Ok(&members[self.reason as usize])
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let Self { value, reason, rule, version, .. } = this.get();
        // Any other value may hold a secret.
        let answer = if matches!(value, Some(Value::Bool(_))) { "value" } else { "variant" };
        let given = printed(this, &["key", "customer_id", answer])?;
        let rule = rule.map(|rule| format!(", rule={rule}")).unwrap_or_default();
        Ok(format!("Evaluation({given}, reason='{reason}'{rule}, version={version})"))
    }
}
