//! A load in progress. Files are read, parsed and merged with the GIL released.

use std::path::PathBuf;

use dagstack_config::host::{self, SourceSpec};
use dagstack_config::{Format, Value};
use pyo3::exceptions::{PyBaseException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::engine::Engine;
use crate::environment::with_environment;
use crate::errors::{Failure, Result};
use crate::from_python::{Purpose, described, described_with, to_value};
use crate::reader::Reader;
use crate::secrets::{PythonSecrets, SecretBackend, SecretSources, with_references};
use crate::shutdown;
use crate::store::{Store, Variables};
use crate::to_python::Object;

/// What is needed to read a source again.
pub struct Source {
    pub env: Py<PyAny>,
    /// Present if Python gives the content.
    pub tree: Option<TreeSource>,
    /// The Python half of a store, which must last as long as its layer.
    pub store: Option<Py<PyAny>>,
}

pub struct TreeSource {
    pub id: String,
}

impl TreeSource {
    pub fn convert(&self, tree: &Object<'_>) -> Result<Value> {
        if let Ok(reader) = tree.cast::<Reader>() {
            return Ok(reader.get().core()?.unresolved()?.tree);
        }
        to_value(tree, Purpose::Layer).map_err(|failure| match failure {
            Failure::Core(error) => Failure::Core(error.with_source_id(&self.id)),
            raised => raised,
        })
    }
}

/// One load in progress. Layers are added lowest priority first.
#[pyclass(module = "dagstack.config._native")]
pub struct Loader {
    core: host::Loader,
    env: Py<PyAny>,
    sources: Vec<Source>,
    #[pyo3(get)]
    has_remote_source: bool,
}

impl Loader {
    fn add_spec(&mut self, py: Python<'_>, spec: &SourceSpec, env: Option<Object<'_>>) -> Result<()> {
        let env = env.map_or_else(|| self.env.clone_ref(py), Bound::unbind);
        with_environment(env.bind(py), |env| self.core.add(spec, env))?;
        self.has_remote_source |= spec.is_remote();
        self.sources.push(Source { env, tree: None, store: None });
        Ok(())
    }
}

#[pymethods]
impl Loader {
    #[new]
    #[pyo3(signature = (env, options = None, eager_secrets = false))]
    fn new(env: Object<'_>, options: Option<&Object<'_>>, eager_secrets: bool) -> Result<Self> {
        if !env.hasattr("get")? {
            return Err(PyTypeError::new_err("env must be a mapping of names to strings").into());
        }
        let options = options.map(|options| described("the load", options)).transpose()?.unwrap_or_default();
        let options = host::Options { lazy_secrets: !eager_secrets, refresh_on_read: true, ..options };
        Ok(Self {
            core: host::Loader::with_options(options),
            env: env.unbind(),
            sources: Vec::new(),
            has_remote_source: false,
        })
    }

    #[getter]
    fn source_count(&self) -> usize {
        self.sources.len()
    }

    #[pyo3(signature = (spec, env = None))]
    fn add(&mut self, spec: &Object<'_>, env: Option<Object<'_>>) -> Result<()> {
        self.add_spec(spec.py(), &described_with("a source", spec, host::source_from_options)?, env)
    }

    // A file's name need not be UTF-8, so these two cannot go through `add`.
    fn add_layers(&mut self, py: Python<'_>, path: PathBuf, dagstack_env: Option<String>) -> Result<()> {
        self.add_spec(py, &SourceSpec::Layered { path, dagstack_env, interpolate: true }, None)
    }

    #[pyo3(signature = (path, format = None, interpolate = true, env = None))]
    fn add_file(
        &mut self,
        py: Python<'_>,
        path: PathBuf,
        format: Option<&str>,
        interpolate: bool,
        env: Option<Object<'_>>,
    ) -> Result<()> {
        let format = format.map(parse_format).transpose()?;
        self.add_spec(py, &SourceSpec::File { path, format, interpolate }, env)
    }

    fn add_vault_layer(&mut self, py: Python<'_>, vault: &SecretBackend, path: &str, at: &str) -> Result<()> {
        self.add_spec(py, &vault.layer(path, at), None)
    }

    fn add_store_layer(
        &mut self,
        owner: Object<'_>,
        store: &Store,
        ids: Vec<String>,
        variables: Variables,
    ) -> Result<()> {
        self.add_spec(owner.py(), &store.layer(ids, variables), None)?;
        self.sources.last_mut().expect("it was just added").store = Some(owner.unbind());
        Ok(())
    }

    #[pyo3(signature = (id, tree, interpolate, is_watchable = false, is_memory = false))]
    fn add_tree(
        &mut self,
        id: String,
        tree: &Object<'_>,
        interpolate: bool,
        is_watchable: bool,
        is_memory: bool,
    ) -> Result<()> {
        let (py, source) = (tree.py(), TreeSource { id });
        let value = source.convert(tree)?;
        let add = if is_memory { host::Loader::add_memory } else { host::Loader::add_tree };
        with_environment(self.env.bind(py), |env| add(&mut self.core, &source.id, value, interpolate, env))?;
        if is_watchable {
            self.core.mark_watchable();
        }
        self.sources.push(Source { env: self.env.clone_ref(py), tree: Some(source), store: None });
        Ok(())
    }

    fn add_secret_source(&mut self, backend: &SecretBackend) -> Result<()> {
        Ok(self.core.add_secret_source(&backend.0)?)
    }

    fn add_own_secret_source(&mut self, scheme: &str, id: &str) -> Result<()> {
        Ok(self.core.add_own_secret_source(scheme, id)?)
    }

    fn unresolved<'py>(&mut self, py: Python<'py>) -> Result<Object<'py>> {
        let core = std::mem::take(&mut self.core);
        Ok(with_references(py, &py.detach(|| core.unresolved())?)?)
    }

    #[pyo3(signature = (secret_sources = None))]
    fn finish(&mut self, py: Python<'_>, secret_sources: Option<Py<PyAny>>) -> Result<(Engine, Vec<String>)> {
        let core = std::mem::take(&mut self.core);
        let secrets = SecretSources { env: self.env.clone_ref(py), given: secret_sources };
        let loaded = shutdown::detach(py, || -> Result<_> {
            let host = PythonSecrets::new(&secrets);
            let loaded = core.finish_with(&host);
            let mut loaded = host.into_failure().map_or_else(|| Result::Ok(loaded?), |raised| Err(raised.into()))?;
            loaded.warnings.extend(loaded.engine.write_caches());
            Ok(loaded)
        })?;
        Ok((Engine::new(loaded.engine, std::mem::take(&mut self.sources), secrets), loaded.warnings))
    }
}

#[pyfunction]
pub fn file_source_id(path: PathBuf, format: &str) -> PyResult<String> {
    Ok(SourceSpec::File { path, format: Some(parse_format(format)?), interpolate: true }.id())
}

#[pyfunction]
pub fn source_id(spec: &Object<'_>) -> Result<String> {
    let spec: SourceSpec = described_with("a source", spec, host::source_from_options)?;
    spec.check()?;
    Ok(spec.id())
}

#[pyfunction]
pub fn source_failed(id: &str, message: &Bound<'_, PyString>) -> Py<PyBaseException> {
    let error = host::Loader::source_failed(id, &message.to_string_lossy());
    PyErr::from(Failure::Core(error)).into_value(message.py())
}

fn parse_format(name: &str) -> PyResult<Format> {
    match name {
        "yaml" => Ok(Format::Yaml),
        "json" => Ok(Format::Json),
        _ => Err(PyValueError::new_err(format!("unknown file format '{name}'"))),
    }
}
