//! The calls that change a configuration. `_host.py` makes them, and passes itself to answer the core.
//!
//! Whatever can block runs without the GIL. A transaction cannot, and keeps it: winning it back from busy
//! threads would take far longer than the change.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use dagstack_config::host::{self, Edit, Event, Host, Interest, SourceIndex, SubscriptionId, Wanted};
use dagstack_config::{Error, Value};
use pyo3::exceptions::{PyBaseException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};

use crate::errors::{Failure, Result, to_core};
use crate::flags::Flags;
use crate::from_python::{Purpose, to_value};
use crate::host::PythonHost;
use crate::loader::Source;
use crate::once::intern;
use crate::reader::Reader;
use crate::records::{ChangeEvent, SourceStatus};
use crate::secrets::SecretSources;
use crate::shutdown::{self, ExitGuard};
use crate::to_python::Object;

/// The core's side of one live configuration.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct Engine {
    core: host::Engine,
    pub sources: Vec<Source>,
    pub secrets: SecretSources,
    /// Counts the states published. The version would not do: origins can change while the values stay.
    pub epoch: Arc<AtomicU64>,
}

/// What undoes some edits.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct Restore(host::Restore);

/// The moment at which a load began, so that a slow one cannot undo a later one.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct Stamp(host::Stamp);

#[pymethods]
impl Stamp {
    #[new]
    fn new() -> Self {
        Self(host::Stamp::now())
    }
}

impl Engine {
    pub fn new(core: host::Engine, sources: Vec<Source>, secrets: SecretSources) -> Self {
        Self { core, sources, secrets, epoch: Arc::default() }
    }

    pub fn of<'py>(py: Python<'py>, host: &Py<PyAny>) -> PyResult<Bound<'py, Self>> {
        Ok(host.bind(py).getattr(intern!(py, "engine"))?.cast_into()?)
    }

    pub fn with_host<T>(
        &self,
        host: &Py<PyAny>,
        work: impl FnOnce(&host::Engine, &PythonHost<'_>) -> dagstack_config::Result<T>,
    ) -> Result<T> {
        let host = PythonHost::new(self, host);
        let outcome = work(&self.core, &host);
        host.finish(outcome)
    }

    /// Runs `work`, which may wait for a secret, without the GIL.
    pub fn blocking<T: Send>(
        &self,
        py: Python<'_>,
        host: &Py<PyAny>,
        work: impl Send + FnOnce(&host::Engine, &PythonHost<'_>) -> dagstack_config::Result<T>,
    ) -> Result<T> {
        let _guard = ExitGuard::new();
        // A child that is forked meanwhile must not wait for this thread's request.
        host.bind(py).call_method0(intern!(py, "follow_forks"))?;
        shutdown::detach(py, || self.with_host(host, work))
    }

    /// For a call that cannot fail.
    fn run(&self, host: &Py<PyAny>, work: impl FnOnce(&host::Engine, &dyn Host)) -> Result<()> {
        self.with_host(host, |core, host| {
            work(core, host);
            Ok(())
        })
    }

    fn fetch(&self, py: Python<'_>, host: &Py<PyAny>, wanted: &Wanted) -> Result<()> {
        shutdown::detach(py, || self.run(host, |_, host| wanted.fetch(host.secrets())))
    }

    fn edit(&self, host: &Py<PyAny>, edits: &[Edit]) -> Result<Restore> {
        self.with_host(host, |core, host| core.edit(edits, host)).map(Restore)
    }

    /// `content` is a tree, or the `ConfigError` that came instead.
    fn reading(&self, source: SourceIndex, content: &Object<'_>) -> PyResult<dagstack_config::Result<Value>> {
        let tree = self.sources.get(source).and_then(|source| source.tree.as_ref());
        let tree = tree.ok_or_else(|| PyValueError::new_err("the core reads this source itself"))?;
        if let Ok(error) = content.cast::<PyBaseException>() {
            let error = to_core(error)?;
            return Ok(Err(if error.source_id().is_some() { error } else { error.with_source_id(&tree.id) }));
        }
        match tree.convert(content) {
            Ok(value) => Ok(Ok(value)),
            Err(Failure::Core(error)) => Ok(Err(error)),
            Err(Failure::Python(raised)) => Err(raised),
        }
    }
}

#[pymethods]
impl Engine {
    fn reader(&self, host: Py<PyAny>) -> Reader {
        Reader::following(self.core.reader(), host, self.epoch.clone())
    }

    #[getter]
    fn env(&self) -> &Py<PyAny> {
        &self.secrets.env
    }

    #[getter]
    fn secret_sources(&self) -> Option<&Py<PyAny>> {
        self.secrets.given.as_ref()
    }

    fn view(&self) -> Reader {
        Reader::fixed(self.core.reader().view())
    }

    fn start(&self, py: Python<'_>, host: Py<PyAny>) -> Result<()> {
        shutdown::detach(py, || self.run(&host, host::Engine::start))
    }

    fn reload(&self, py: Python<'_>, host: Py<PyAny>) -> Result<()> {
        let _guard = ExitGuard::new();
        let mut batch = py.detach(|| self.core.fetch());
        let contents: Vec<(Bound<'_, Stamp>, SourceIndex, Object<'_>)> =
            host.bind(py).call_method0(intern!(py, "read_own_sources"))?.extract()?;
        for (began, source, content) in contents {
            batch.offer_since(began.get().0, source, self.reading(source, &content)?);
        }
        while let Some(wanted) = self.with_host(&host, |core, host| core.try_reload(&mut batch, host))? {
            self.fetch(py, &host, &wanted)?;
            batch.supply(wanted);
        }
        Ok(())
    }

    fn refresh_secrets(&self, py: Python<'_>, host: Py<PyAny>) -> Result<()> {
        let wanted = self.with_host(&host, |core, host| core.secrets_in_use(host))?;
        self.fetch(py, &host, &wanted)?;
        self.with_host(&host, |core, host| core.apply_secrets(wanted, host))
    }

    fn resolve_wanted(&self, py: Python<'_>, host: Py<PyAny>) -> Result<()> {
        shutdown::detach(py, || self.run(&host, host::Engine::resolve_wanted))
    }

    fn flags(&self, py: Python<'_>, host: Py<PyAny>, path: &str) -> Result<Flags> {
        Ok(Flags { core: self.blocking(py, &host, |core, host| core.flags(path, host))?, host })
    }

    fn set(&self, host: Py<PyAny>, values: Vec<(String, Object<'_>)>) -> Result<Restore> {
        let edits = values.into_iter().map(|(path, value)| match to_value(&value, Purpose::Values) {
            Ok(value) => Ok(Edit::Set(path, value)),
            Err(Failure::Core(error)) => Err(under(&path, error).into()),
            Err(raised) => Err(raised),
        });
        self.edit(&host, &edits.collect::<Result<Vec<_>>>()?)
    }

    fn unset(&self, host: Py<PyAny>, path: String) -> Result<()> {
        self.edit(&host, &[Edit::Unset(path)]).map(drop)
    }

    fn reset(&self, host: Py<PyAny>, path: String) -> Result<()> {
        self.edit(&host, &[Edit::Reset(path)]).map(drop)
    }

    fn restore(&self, host: Py<PyAny>, undo: &Restore) -> Result<()> {
        self.edit(&host, &[Edit::Restore(undo.0.clone())]).map(drop)
    }

    fn offer(&self, began: &Stamp, source: SourceIndex, content: &Object<'_>) -> PyResult<()> {
        self.core.offer_since(began.0, source, self.reading(source, content)?);
        Ok(())
    }

    fn wait(&self, py: Python<'_>) -> bool {
        py.detach(|| self.core.wait())
    }

    fn apply_watched(&self, host: Py<PyAny>) -> Result<()> {
        self.run(&host, host::Engine::apply_watched)
    }

    fn subscribe(
        &self,
        py: Python<'_>,
        host: Py<PyAny>,
        id: SubscriptionId,
        path: &str,
        is_section: bool,
    ) -> Result<Option<&'static str>> {
        let interest = if is_section { Interest::Section } else { Interest::Leaves };
        let is_active = self.blocking(py, &host, |core, host| core.subscribe(id, path, interest, host))?;
        Ok((!is_active).then_some(host::INACTIVE_REASON))
    }

    fn unsubscribe(&self, py: Python<'_>, id: SubscriptionId) {
        py.detach(|| self.core.unsubscribe(id));
    }

    fn next_event<'py>(&self, py: Python<'py>, id: SubscriptionId) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let to_tuple = |event| match event {
            Event::Leaf(leaf) => PyTuple::new(py, [ChangeEvent(*leaf)]),
            Event::Section { old, new } => PyTuple::new(py, [old, new].map(Reader::fixed)),
        };
        self.core.next_event(id).map(to_tuple).transpose()
    }

    fn status(&self) -> Vec<SourceStatus> {
        self.core.status().into_iter().map(SourceStatus).collect()
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.core.close());
    }

    fn is_closed(&self) -> bool {
        self.core.is_closed()
    }

    fn after_fork(&self, host: Py<PyAny>) -> Result<()> {
        self.run(&host, host::Engine::after_fork)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.secrets.env)?;
        visit.call(&self.secrets.given)?;
        self.sources.iter().try_for_each(|source| visit.call(&source.env).and_then(|()| visit.call(&source.store)))
    }
}

/// Gives the fault of a value the path at which it was to be set.
fn under(path: &str, error: Error) -> Error {
    let needs_dot = !path.is_empty() && !error.path().is_empty() && !error.path().starts_with('[');
    let full = [path, if needs_dot { "." } else { "" }, error.path()].concat();
    error.with_path(full)
}
