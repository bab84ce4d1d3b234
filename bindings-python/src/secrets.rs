//! Secret sources: the built-in ones as handles, and the user's own as the core's `SecretHost`.

use std::cell::RefCell;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dagstack_config::host::{self, SecretHost, SecretRequest, Unresolved};
use dagstack_config::{SecretSpec, SecretValue, Segment};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::environment::{Environment, with_environment};
use crate::errors::{Failure, Result, to_core};
use crate::from_python::described;
use crate::once::intern;
use crate::shutdown::{self, ExitGuard};
use crate::to_python::{Object, ToPython, layer};

/// A value, its version and its expiry.
type Found = (String, Option<String>, Option<SystemTime>);

/// A built-in secret source.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct SecretBackend(pub dagstack_config::SecretBackend);

#[pymethods]
impl SecretBackend {
    #[new]
    fn new(spec: &Object<'_>) -> Result<Self> {
        Ok(Self(dagstack_config::SecretBackend::new(described::<SecretSpec>("a secret source", spec)?)?))
    }

    #[getter]
    fn scheme(&self) -> &'static str {
        self.0.scheme()
    }

    #[getter]
    fn id(&self) -> String {
        self.0.id()
    }

    fn log_in(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.0.log_in())?)
    }

    fn resolve(&self, py: Python<'_>, path: &str) -> Result<Found> {
        Ok(found(py.detach(|| self.0.resolve(path))?))
    }

    fn layer_id(&self, path: &str, at: &str) -> Result<String> {
        let layer = self.layer(path, at);
        layer.check()?;
        Ok(layer.id())
    }
}

impl SecretBackend {
    pub fn layer(&self, path: &str, at: &str) -> host::SourceSpec {
        host::SourceSpec::from(self.0.layer(path).at(at))
    }
}

#[pyfunction]
pub fn resolve_variable(source_id: &str, path: &str, env: &Object<'_>) -> Result<Found> {
    with_environment(env, |env| host::resolve_variable(source_id, path, env)).map(found)
}

#[pyfunction]
pub fn secret_source_failed(message: &Bound<'_, PyString>) -> Py<PyBaseException> {
    let error = host::secret_source_failed(&message.to_string_lossy());
    PyErr::from(Failure::Core(error)).into_value(message.py())
}

fn found(secret: SecretValue) -> Found {
    (secret.value.into(), secret.version, secret.expires_at)
}

/// The tree, with a `SecretRef` in the place of each reference.
pub fn with_references<'py>(py: Python<'py>, unresolved: &Unresolved) -> PyResult<Object<'py>> {
    let _guard = ExitGuard::new();
    let tree = layer(py, &unresolved.tree)?;
    for written in &unresolved.references {
        let class = py.import("dagstack.config.secrets")?.getattr("SecretRef")?;
        let reference = class.call1((&written.scheme, &written.path, &written.default, &written.source_id))?;
        let mut steps = written.at.iter().map(|segment| match segment {
            Segment::Key(key) => key.to_python(py),
            Segment::Index(index) => Ok(index.into_pyobject(py)?.into_any()),
            Segment::All => unreachable!("a reference has one place"),
        });
        let Some(last) = steps.next_back() else { return Ok(reference) };
        steps.try_fold(tree.clone(), |node, step| node.get_item(step?))?.set_item(last?, reference)?;
    }
    Ok(tree)
}

/// Who answers the references of one configuration.
pub struct SecretSources {
    /// The variables of the `env` scheme.
    pub env: Py<PyAny>,
    /// The `SecretSources` of `_secret_sources.py`, if the load was given any.
    pub given: Option<Py<PyAny>>,
}

/// Serves one call of the core.
pub struct PythonSecrets<'a> {
    sources: &'a SecretSources,
    environment: Environment<'a>,
    /// The first exception that is no source's failure, such as `KeyboardInterrupt`.
    raised: RefCell<Option<PyErr>>,
}

impl<'a> PythonSecrets<'a> {
    pub fn new(sources: &'a SecretSources) -> Self {
        Self { sources, environment: Environment::new(&sources.env), raised: RefCell::default() }
    }

    pub fn into_failure(self) -> Option<PyErr> {
        self.raised.into_inner().or(self.environment.into_failure())
    }

    fn ask(&self, py: Python<'_>, requests: &[SecretRequest]) -> PyResult<Vec<dagstack_config::Result<SecretValue>>> {
        let Some(given) = &self.sources.given else { return Ok(Vec::new()) };
        let requests: Vec<_> = requests.iter().map(|request| (&request.scheme, &request.path)).collect();
        let answers = given.bind(py).call_method1(intern!(py, "resolve"), (requests,))?;
        answers.try_iter()?.map(|answer| to_answer(&answer?)).collect()
    }
}

impl SecretHost for PythonSecrets<'_> {
    fn environment(&self) -> &dyn dagstack_config::Environment {
        &self.environment
    }

    fn resolve(&self, requests: &[SecretRequest]) -> Vec<dagstack_config::Result<SecretValue>> {
        if self.raised.borrow().is_some() {
            return Vec::new();
        }
        shutdown::attach(|py| self.ask(py, requests)).unwrap_or_else(|raised| {
            self.raised.replace(Some(raised));
            Vec::new()
        })
    }
}

/// `answer` is a `ConfigError`, or a value with its version and its expiry in seconds since 1970.
fn to_answer(answer: &Object<'_>) -> PyResult<dagstack_config::Result<SecretValue>> {
    if let Ok(error) = answer.cast::<PyBaseException>() {
        return Ok(Err(to_core(error)?));
    }
    let (value, version, expiry): (Bound<'_, PyString>, Option<String>, Option<f64>) = answer.extract()?;
    // Python's own error for this would hold the secret.
    let Ok(value) = value.to_str() else {
        return Ok(Err(host::secret_source_failed("its value has a lone surrogate")));
    };
    let expiry = expiry.map(|seconds| UNIX_EPOCH + Duration::try_from_secs_f64(seconds).unwrap_or_default());
    Ok(Ok(SecretValue::new(value).version(version).expires_at(expiry)))
}
